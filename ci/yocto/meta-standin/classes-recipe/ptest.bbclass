# SPDX-License-Identifier: GPL-2.0-only

PTEST_PATH = "${libdir}/${BPN}/ptest"
PACKAGES =+ "${PN}-ptest"
FILES:${PN}-ptest += "${PTEST_PATH}"
RDEPENDS:${PN}-ptest += "${PN}"

do_install_ptest_base() {
    install -D -t ${D}${PTEST_PATH} ${STANDIN_UNPACKDIR}/run-ptest
}
addtask install_ptest_base after do_install
