# SPDX-License-Identifier: GPL-2.0-only

DESCRIPTION = "Cellblock slips under a running Linux, and gives CPUs, memory and devices to \
               cells that run bare-metal code, an RTOS or another Linux. It has Jailhouse's \
               interfaces."
SECTION = "kernel"
LICENSE = "BSD-2-Clause & GPL-2.0-only"
LIC_FILES_CHKSUM = "file://COPYING;md5=456cde3cb595c59eb03d21d85253cae2"
CVE_PRODUCT = "cellblock"

# By default, the checkout that this layer lies in.
CELLBLOCK_SRC ??= "${@os.path.realpath(d.getVar('FILE_DIRNAME') + '/../../../../..')}"
# nooelint: oelint.vars.bbvars.FILESPATH
FILESPATH .= ":${CELLBLOCK_SRC}"

# Part by part, since a build directory may lie in the checkout.
SRC_URI = "\
    file://COPYING;subdir=${BP} \
    file://Makefile;subdir=${BP} \
    file://VERSION;subdir=${BP} \
    file://configs;subdir=${BP} \
    file://driver;subdir=${BP} \
    file://hypervisor;subdir=${BP} \
    file://inmates;subdir=${BP} \
    file://tools/build;subdir=${BP} \
    file://tools/device;subdir=${BP} \
    file://tools/jailhouse;subdir=${BP} \
    file://tools/jailhouse-cpu-agent;subdir=${BP} \
    file://tools/jailhouse.service;subdir=${BP} \
    file://tools/manuals;subdir=${BP} \
    file://tools/pyjailhouse;subdir=${BP} \
"

inherit cellblock_base python3native

EXTRA_OEMAKE += "\
    V=1 \
    ARCH=${JH_ARCH} \
    PYTHON3=${PYTHON} \
    DESTDIR=${D} \
    prefix=${prefix} \
    sbindir=${sbindir} \
    libdir=${libdir} \
    libexecdir=${libexecdir} \
    datadir=${datadir} \
    mandir=${mandir} \
    completionsdir=${datadir}/bash-completion/completions \
    pythondir=${PYTHON_SITEPACKAGES_DIR} \
"
