# SPDX-License-Identifier: GPL-2.0-only

SUMMARY = "A vendor's recipe, as far as its names go"
PACKAGE_BEFORE_PN = "kernel-module-jailhouse pyjailhouse ${PN}-tools"
