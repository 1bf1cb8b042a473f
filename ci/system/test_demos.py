# SPDX-License-Identifier: GPL-2.0-only
"""Each demo, as `make demo` runs it. A demo checks what it shows."""

import pytest

from ci.harness.arch import ARCHES
from ci.targets import demo

COVERED = ("dma", "elastic", "imx8mp", "virtio", "watchdog", "zcu102")
"""On arm64, other tests take the same steps as these."""
REAL_TIME = ("budgets", "driver-fault", "migration", "standby")
MARKS = {
    **{("arm64", name): [pytest.mark.long] for name in COVERED},
    **{(arch, name): [pytest.mark.long] for arch in ARCHES for name in REAL_TIME},
    ("x86", "dma"): [pytest.mark.long],
    **{("x86", name): [pytest.mark.once] for name in ("ivshmem", "linux", "virtio", "watchdog")},
    **{
        ("riscv", name): [pytest.mark.once]
        for name in ("dma", "ivshmem", "linux", "pmp", "u-boot", "watchdog")
    },
    **{("riscv", name): [pytest.mark.long] for name in ("elastic", "virtio")},
}
DEMOS = [
    pytest.param(
        arch,
        name,
        id=f"{arch.name}-{name}",
        marks=[getattr(pytest.mark, arch.name), *MARKS.get((arch.name, name), [])],
    )
    for arch in ARCHES.values()
    for name in demo.names(arch)
    if name != "vt-x"  # which only runs other tests
]


@pytest.mark.parametrize(("arch", "name"), DEMOS)
def test_demo(arch, name, capsys):
    assert demo.run(name, arch) == 0
    assert "$ jailhouse disable\n" in capsys.readouterr().out
