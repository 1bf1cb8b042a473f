# SPDX-License-Identifier: GPL-2.0-only

PACKAGES = "${PN}"
deltask do_unpack do_configure do_compile do_install
