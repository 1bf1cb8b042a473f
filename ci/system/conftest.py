# SPDX-License-Identifier: GPL-2.0-only
"""Machines for the system tests."""

import time
from contextlib import ExitStack
from pathlib import Path

import pytest

from ci.harness import Machine
from ci.harness.arch import ARCHES, DEFAULT_ARCH
from ci.ports import KINDS
from ci.system.gic_rig import GICV2, GICV3
from ci.system.puppet import Stage

HERE = Path(__file__).parent
DEFAULTS = {"arch": DEFAULT_ARCH, "timeout": 3600, "warm": True}
"""While a test runs, "arch" and "board" are those of its port."""
OLD_AGE = DEFAULTS["timeout"] / 2
"""Seconds after which a machine is not kept for the next file, lest it time out in a test."""
KEPT_MACHINES = 6
"""By each worker, from one file to the next. Each holds a GiB or so."""


def port_of(item) -> str:
    """That of a test's mark, else the one that its file or directory is named after, else arm64."""
    marked = [port for port in ARCHES if item.get_closest_marker(port)]
    named = [port for port in ARCHES if port in str(item.path.relative_to(HERE))]
    return [*marked, *named, DEFAULT_ARCH][0]


def parameter_of(item, name: str):
    return item.callspec.params.get(name) if hasattr(item, "callspec") else None


def applies(item) -> bool:
    port = parameter_of(item, "port")
    listed = [mark.args[0] for mark in item.iter_markers("only")]
    names = listed and {port_of(item), port and port.kind}
    return all(names & ({each} if isinstance(each, str) else set(each)) for each in listed)


def is_fenced(item) -> bool:
    port = item.path.is_relative_to(HERE) and parameter_of(item, "port")
    return bool((port and port.is_fenced) or item.get_closest_marker("pmp"))


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    items[:] = [item for item in items if applies(item)]
    for item in items:
        if item.path.is_relative_to(HERE):
            item.add_marker(port_of(item))
        if is_fenced(item):
            item.add_marker("pmp")
            for mark in list(item.iter_markers("not_behind_pmp")):
                item.add_marker(pytest.mark.skip(f"behind PMP: {mark.args[0]}"))


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    DEFAULTS["arch"] = port_of(item)
    DEFAULTS["board"] = "virt-pmp" if is_fenced(item) else ""


def marks_of(name: str) -> list[pytest.MarkDecorator]:
    """In a `make test` of all ports, RISC-V has time only for tests of its own."""
    return [getattr(pytest.mark, name), *[pytest.mark.once] * (name == "riscv")]


@pytest.fixture(
    scope="module",
    params=[pytest.param(port, marks=marks_of(port.name)) for port in KINDS],
    ids=lambda port: port.kind,
)
def port(request):
    """Runs a test on each port. A module's fixture that boots a machine must ask for it too."""
    return request.param


@pytest.fixture(scope="session")
def machines():
    """The session's machines, by their options. The one that was asked for last comes last."""
    return {}


@pytest.fixture(scope="session")
def boot_times():
    """By the same keys."""
    return {}


@pytest.fixture(scope="session")
def boot(machines, boot_times):
    """`boot(**options)` returns the session's Machine with those options, booted if need be.

    Leave it as you found it, or close it. Call it again in each test or module: a machine that
    has ended is replaced.
    """
    with ExitStack() as stack:

        def boot(**options) -> Machine:
            machine = Machine(**{**DEFAULTS, **options})
            key = repr(machine)
            if key not in machines or machines[key].exit:
                boot_times[key] = time.monotonic()
                machines[key] = stack.enter_context(machine)
            machines[key] = machines.pop(key)
            return machines[key]

        yield boot


@pytest.fixture(scope="module", autouse=True)
def close_costly_machines(machines, boot_times):
    """Under icount or in Bochs, an idle machine races through time and takes a core.

    One with an IOMMU is seldom wanted again.
    """
    yield
    for key, machine in machines.items():
        is_old = time.monotonic() - boot_times[key] > OLD_AGE
        if is_old or machine.icount or machine.board == "bochs" or "iommu" in machine.machine:
            machine.close()
    for machine in [each for each in machines.values() if not each.exit][:-KEPT_MACHINES]:
        machine.close()


@pytest.fixture
def debugged(boot, tmp_path_factory):
    """A machine that a debugger can attach to, and the socket for that."""
    socket = tmp_path_factory.getbasetemp() / "gdb"
    return boot(qemu=f"-gdb unix:{socket},server=on,wait=off"), socket


@pytest.fixture
def stage(boot):
    """The default machine with the hypervisor enabled, for puppet cells."""
    with Stage(boot()) as stage:
        yield stage


@pytest.fixture(scope="module", params=[GICV3, GICV2], ids=str)
def gic(request):
    """Runs a test on each version of the GIC."""
    return request.param
