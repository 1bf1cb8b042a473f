# SPDX-License-Identifier: GPL-2.0-only
"""Files of revisions 12 and 13. They are packed here from Jailhouse's documented offsets."""

import struct

import pytest

from ci import descriptors as d
from pyjailhouse.descriptor import CellConfig, DescriptorError, SystemConfig

from .conftest import Outcome

SMMU = struct.pack("<IQI12x", 3, 0x9050000, 0x20000)
TODAY = bytes(d.LINKED_SYSTEM)[:116] + SMMU + bytes(d.LINKED_SYSTEM)[144:]
ARM_12 = struct.pack("<BB5Q", 25, 3, d.GICD, 0, 0, 0, d.GICR)


def system_13():
    return b"JHSYST\x0d\0" + TODAY[8:]


def system_12(fields=ARM_12, iommu_size=28):
    iommus = bytes(iommu_size) + SMMU.ljust(iommu_size, b"\7") + bytes(6 * iommu_size)
    platform = (fields + iommus).ljust(len(ARM_12) + len(iommus), b"\0")
    return b"JHSYST\x0c\0" + TODAY[8:88] + platform + TODAY[356:]


OLD_SYSTEMS = {"13": system_13(), "12": system_12(), "12 by NXP": system_12(iommu_size=40)}


@pytest.mark.parametrize("name", OLD_SYSTEMS)
def test_the_driver_gets_todays_revision(jailhouse, kernel, tmp_path, name):
    (tmp_path / "system").write_bytes(OLD_SYSTEMS[name])
    (tmp_path / "cell").write_bytes(b"JHCELL" + OLD_SYSTEMS[name][6:8] + bytes(d.Cell())[8:])
    assert jailhouse("enable", "system") == jailhouse("cell", "create", "cell") == Outcome(0)
    assert [request.data for request in kernel.requests] == [TODAY, bytes(d.Cell())]


def test_x86_is_told_by_its_fields():
    system = SystemConfig(system_12(struct.pack("<HIB3xII", 0x608, 256, 2, 1000, 2000)))
    assert (system.arch, system.x86_pm_timer_address, system.x86_apic_mode) == ("x86", 0x608, 2)
    assert (system.x86_vtd_interrupt_limit, system.x86_tsc_khz) == (256, 1000)
    assert system.data[88:312] == TODAY[88:312]
    with_port = bytes(d.Cell(counts={"num_pio_regions": 1})) + bytes(4)
    assert CellConfig(b"JHCELL\x0d\0" + with_port[8:]).arch == "x86"


def test_a_forks_layout_is_refused():
    with_colours = system_13()[:88] + bytes(4) + system_13()[88:]
    for data in with_colours, b"JHSYST\x0d\0" + system_12()[8:]:
        with pytest.raises(DescriptorError, match="has revision 13, and is truncated or not laid"):
            SystemConfig(data)


@pytest.mark.parametrize("name", OLD_SYSTEMS)
def test_every_truncation_is_refused(name):
    for size in range(len(OLD_SYSTEMS[name])):
        with pytest.raises(DescriptorError):
            SystemConfig(OLD_SYSTEMS[name][:size])
