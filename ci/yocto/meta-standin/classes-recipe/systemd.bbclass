# SPDX-License-Identifier: GPL-2.0-only

python settle_units() {
    units = d.expand("${D}${systemd_system_unitdir}")
    if not bb.utils.contains("DISTRO_FEATURES", "systemd", True, False, d):
        bb.utils.remove(os.path.dirname(units), recurse=True)
    elif not os.path.exists(os.path.join(units, d.getVar(d.expand("SYSTEMD_SERVICE:${PN}")))):
        bb.fatal("SYSTEMD_SERVICE names no unit")
}
do_install[postfuncs] += "settle_units"

FILES:${PN}:append = " ${systemd_system_unitdir}/${@d.getVar(d.expand('SYSTEMD_SERVICE:${PN}'))}"
