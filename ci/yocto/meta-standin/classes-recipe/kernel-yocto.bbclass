# SPDX-License-Identifier: GPL-2.0-only

PROVIDES += "virtual/kernel"
PACKAGES_DYNAMIC += "^kernel-module-.*"
