# SPDX-License-Identifier: GPL-2.0-only
"""Linux with no hypervisor."""

from collections.abc import Iterator
from contextlib import contextmanager

from .subject import Host, Subject, machine_under_test
from .workloads import Clock


@contextmanager
def boot(clock: Clock) -> Iterator[Subject]:
    with machine_under_test(clock, with_guest=False) as machine:
        yield Subject(Host(machine), lambda: Host(machine))
