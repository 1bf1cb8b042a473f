# SPDX-License-Identifier: GPL-2.0-only
"""The Debian packages, on a system that has never had the product, under its systemd."""

import os
import re

import pytest

from ci import packages
from ci.harness import SOURCE, Exit, Machine
from ci.harness.arch import find_arch

from .puppet import wait_until

DESCRIPTION = """\
[system]
auto = true

[[cell]]
name = "first"
image = "/usr/share/jailhouse/inmates/hello.bin"

[[cell]]
name = "second"
image = "/root/pump/pump.elf"
"""


@pytest.fixture(
    scope="module",
    params=[
        "arm64",
        pytest.param("x86", marks=[pytest.mark.x86, pytest.mark.long]),
        pytest.param("riscv", marks=[pytest.mark.riscv, pytest.mark.long]),
    ],
)
def arch(request):
    return find_arch(request.param)


@pytest.fixture(scope="module")
def debs(arch, tmp_path_factory):
    return packages.build(arch, tmp_path_factory.mktemp("debs") / "all")


@pytest.mark.thorough
def test_names_and_versions(arch, debs):
    version = (SOURCE / "VERSION").read_text().strip()
    suffix = {"arm64": "", "x86": "-x86", "riscv": "-riscv"}[arch.name]
    assert {deb.stem for deb in debs} == {
        f"cellblock_{version}_{arch.debian}",
        *(f"cellblock-{name}_{version}_all" for name in ("dkms", "tools")),
        *(f"cellblock-{name}{suffix}_{version}_all" for name in ("examples", "sdk")),
        *[f"cellblock-opensbi_{version}_all"] * (arch.name == "riscv"),
    }


@pytest.mark.long
def test_another_build_gives_the_same_packages(arch, debs, tmp_path):
    again = packages.build(arch, tmp_path / "again")
    assert [deb.read_bytes() for deb in again] == [deb.read_bytes() for deb in debs]


def out(machine, command, timeout=300):
    return machine.run(command, timeout).check().stdout


@pytest.mark.long
def test_from_the_installation_to_the_purge(arch, debs, tmp_path):
    options = {"arch": arch.name, "debian": tmp_path / "disk", "timeout": 3000}
    # The compiler runs in the emulator, and more CPUs than the host's only slow it.
    with Machine(**options, share=debs[0].parent, cpus=min(os.cpu_count(), 8)) as machine:
        out(machine, "dpkg --install *.deb", 2400)
        assert out(machine, "dkms status").endswith(": installed\n")
        out(machine, "modinfo jailhouse uio_ivshmem")
        out(machine, "cd /root && jailhouse inmate new pump && make -C pump")
        machine.put("/etc/jailhouse/pump.toml", DESCRIPTION)
        machine.start("systemctl poweroff")
        assert machine.wait_exit(300) is Exit.POWER_OFF

    with Machine(**options, append="systemd.journald.forward_to_console=1") as machine:
        assert out(machine, "systemctl is-system-running --wait") == "running\n"
        assert out(machine, "jailhouse cell console first") == "Hello from a cell!\r\n"
        wait_until(lambda: "pump: tick 1" in out(machine, "jailhouse cell console second"))

        machine.put("/etc/jailhouse/pump.toml", DESCRIPTION.replace("name", "nmae", 1))
        assert machine.run("systemctl reload jailhouse", 300).status != 0
        machine.put("/etc/jailhouse/pump.toml", f'{DESCRIPTION}cmdline = "period-ms=500"\n')
        out(machine, "systemctl reload jailhouse")

        # An upgrade leaves the cells running.
        machine.put("/tmp/new.deb", next(deb for deb in debs if deb.name.startswith("cellblock_")))
        out(machine, "touch -d 2000-01-01 /lib/systemd/system/jailhouse.service")
        out(machine, "systemctl daemon-reload && dpkg --install /tmp/new.deb")
        out(machine, "systemctl is-active jailhouse")
        assert out(machine, "systemctl show -P NeedDaemonReload jailhouse") == "no\n"
        machine.start("systemctl poweroff")
        assert machine.wait_exit(300) is Exit.POWER_OFF
        said = re.findall(r"jailhouse\[\d+\]: (.*?)\r?\n", machine.kernel_log.replace('"', ""))

    assert said == [
        *("enable the hypervisor", "create cell first", "create cell second"),
        *("start cell first", "start cell second"),
        "jailhouse: /etc/jailhouse/pump.toml:5: nmae is no key here; did you mean name?",
        *("start cell second", "destroy cell second", "destroy cell first"),
        "disable the hypervisor",
    ]

    with Machine(**options) as machine:
        assert out(machine, "systemctl is-system-running --wait") == "running\n"
        out(machine, f"dpkg --purge {' '.join(deb.name.partition('_')[0] for deb in debs)}")
        assert out(machine, "cat /sys/devices/jailhouse/enabled") == "0\n"
        places = (
            "/usr/lib/modules /usr/lib/firmware /usr/*bin /usr/libexec /etc /usr/src/cellblock*"
        )
        left = machine.run(f"find {places} -name '*jailhouse*' -o -name 'uio_ivshmem*'").stdout
        assert left == "/etc/jailhouse\n"
