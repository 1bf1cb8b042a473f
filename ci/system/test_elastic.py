# SPDX-License-Identifier: GPL-2.0-only
"""Two Linux cells that share a pool and a spare CPU. The tests build on each other."""

import pytest

from ci.harness import INMATES
from ci.linux_cell import PATIENCE
from ci.ports import port_for
from ci.system.cli_rig import wait_until
from ci.system.virtio_rig import LINUX, PORTS, boot_linux, enabled, exits, python, repeated

MIB = 1 << 20
BALLOON = pytest.mark.not_behind_pmp("memory is contiguous, so there is no balloon")
ELASTIC = "--memory 192M --min-memory 96M --pool 320M --spare-cpus 1"
ONLINE = "/sys/devices/system/cpu/cpu1/online"
# 96 MiB, which is more than a cell of 128 MiB has free.
FILL = f"({repeated('secret')}) >/tmp/one && cat $(seq 85 | sed 's,.*,/tmp/one,') >/tmp/x"
SEARCH = """
import mmap
from pyjailhouse.descriptor import CellConfig
from pyjailhouse.driver import Driver
with Driver() as driver:
    fd, regions = driver.open_memory(b"{0}"), CellConfig(driver.config(b"{0}")).memory_regions
ram = next(region for region in regions if region.is_pooled())
print(mmap.mmap(fd, ram.size, offset=ram.virt_start).find(b"secret-42") >= 0)
"""


@pytest.fixture(scope="module", params=PORTS)
def root(boot, request):
    with enabled(boot, cpus=5, **request.param) as root:
        root.do(f"cell run {INMATES}/hello.bin --name rt --detach")
        yield root


@pytest.fixture(scope="module")
def cells(root):
    if port_for(root.machine).is_fenced:
        return {name: boot_linux(root, name, "--memory 128M --spare-cpus 1") for name in "ab"}
    return {"a": boot_linux(root, "a", ELASTIC)}


def total(cell):
    return int(cell.run("grep MemTotal /proc/meminfo").stdout.split()[1]) * 1024


@BALLOON
def test_pages_leave_one_cell_and_arrive_zeroed_in_another(root, cells):
    a, quiet = cells["a"], exits(root, "rt")
    refused = root.error(f"{LINUX} {ELASTIC}")
    assert "shrink one of those" in refused

    a.run(f"mount -o remount,size=90% /tmp && {FILL} && rm /tmp/x").check()
    assert python(root, SEARCH.format("a")) == "True\n"
    before = total(a)
    root.do("cell memory a 128M")
    assert before - total(a) == 64 * MIB
    assert root.json("cell memory a") == {
        **{"size": 128 * MIB, "target": 128 * MIB, "minimum": 96 * MIB, "maximum": 192 * MIB},
        **{"pool": 320 * MIB, "unclaimed": 192 * MIB},
    }
    cells["b"] = boot_linux(root, "b", ELASTIC)
    assert python(root, SEARCH.format("b")) == "False\n"
    assert exits(root, "rt") == quiet


@BALLOON
def test_a_cell_grows_only_by_what_the_other_leaves(root, cells):
    a = cells["a"]
    assert "shrink one of them first" in root.error("cell memory a 192M")
    assert "ask for 96 MiB to 192 MiB" in root.error("cell memory a 64M")
    assert "is fixed" in root.error("cell memory rt 8M")
    root.do("cell memory b 128M")
    root.do("cell memory a 192M")
    a.run(f"{FILL} && rm /tmp/x").check()
    assert "Memory:        192 MiB\n" in root.output("cell show a")


def test_a_spare_is_one_cells_at_a_time_and_within_its_limit(root, cells):
    a, b, quiet = cells["a"], cells["b"], exits(root, "rt")
    a.run(f"echo 1 >{ONLINE}").check()
    assert (a.run("nproc").stdout, root.json("cell cpus a")["claimed"]) == ("2\n", [1])
    assert b.run(f"echo 1 >{ONLINE}").status
    a.run(f"echo 0 >{ONLINE}").check()
    assert root.json("cell cpus b")["free"] == [1]

    root.do("cell cpus b 0")
    assert b.run(f"echo 1 >{ONLINE}").status
    assert "from 0 to 1" in root.error("cell cpus b 2")
    root.do("cell cpus b 1")
    b.run(f"echo 1 >{ONLINE} && taskset 2 true && echo 0 >{ONLINE}").check()
    assert exits(root, "rt") == quiet


def test_the_agent_claims_under_load_and_returns_afterwards(root, cells):
    a = cells["a"]
    a.run("(jailhouse-cpu-agent -i 0.5 -p 2 & yes >/dev/null &)").check()
    wait_until(lambda: root.json("cell cpus a")["claimed"] == [1], PATIENCE)
    a.run("kill $(pidof yes)").check()
    wait_until(lambda: root.json("cell cpus a")["free"] == [1], PATIENCE)


def test_stopping_a_cell_returns_its_spare(root, cells):
    cells["b"].run(f"echo 1 >{ONLINE}").check()
    root.do("cell shutdown b")
    assert root.json("cell cpus a")["free"] == [1]


@BALLOON
def test_a_stopped_cell_keeps_its_pages_until_it_is_destroyed(root, cells):
    assert root.json("cell memory b")["size"] == 128 * MIB
    root.do("cell destroy b")
    assert root.json("cell memory a")["unclaimed"] == 128 * MIB


def test_the_last_cell_leaves_the_spare_to_linux(root, cells):
    for cell in root.json("cell list")[2:]:
        root.do(f"cell destroy {cell['id']}")
    assert root.sh("nproc").stdout == "4\n"
