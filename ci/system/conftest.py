# SPDX-License-Identifier: GPL-2.0-only
"""Machines for the system tests."""

import os
from contextlib import ExitStack

import pytest

from ci.harness import Machine
from ci.harness.arch import DEFAULT_ARCH
from ci.system.gic_rig import GICV2, GICV3
from ci.system.puppet import Stage

DEFAULTS = {"arch": os.environ.get("ARCH", DEFAULT_ARCH), "timeout": 3600}


@pytest.fixture(scope="session")
def machines():
    """The session's machines, by their options."""
    return {}


@pytest.fixture(scope="session")
def boot(machines):
    """`boot(**options)` returns the session's Machine with those options, booted if need be.

    Leave it as you found it, or close it. Call it again in each test or module: a machine that
    has ended is replaced.
    """
    with ExitStack() as stack:

        def boot(**options) -> Machine:
            machine = Machine(**{**DEFAULTS, **options})
            key = repr(machine)
            if key not in machines or machines[key].exit:
                machines[key] = stack.enter_context(machine)
            return machines[key]

        yield boot


@pytest.fixture(scope="module", autouse=True)
def close_costly_machines(machines):
    """Under icount an idle machine races through time, and takes a core from the other tests.

    One with an IOMMU is seldom wanted again, and holds a GiB or so.
    """
    yield
    for machine in machines.values():
        if machine.icount or "iommu" in machine.machine:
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
