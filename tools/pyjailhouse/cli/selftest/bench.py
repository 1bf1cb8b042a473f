# SPDX-License-Identifier: GPL-2.0-only
"""A cell that the self-test's inmates run in, one after the other."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

from ...check.spans import Span, without
from ...diag import Refusal
from ...driver import Fault
from .. import faults
from ..bringup.cells import Wish
from ..bringup.launch import CMDLINE_OFFSET
from ..bringup.live import Live, exclusively
from ..bringup.timing import Timing
from ..failure import About, Failure
from ..files import find_installed, open_source
from ..report import describe
from ..signals import cleaning_up, uninterrupted
from ..wording import state_name

MEMORY = 2 << 20
PATIENCE = 20.0
"""Seconds for an inmate, beyond what it is asked to take."""


class Skip(Exception):
    """This board cannot do that, for the reason given."""


class Trial(NamedTuple):
    text: str
    fault: Fault | None

    def __str__(self) -> str:
        if self.fault:
            return faults.describe(self.fault)
        return self.text.strip().rpartition("\n")[2] or "the cell printed nothing"


def read_inmate(name: str) -> bytes:
    if not (path := find_installed(name)):
        raise Failure(f'cannot find {name}; run "make install"')
    with About(path):
        return open_source(path, MEMORY).read(0, MEMORY)


class Bench:
    def __init__(
        self, live: Live, cpus: list[int], undo: ExitStack, timing: Timing, memory: int = MEMORY
    ) -> None:
        self.live, self.driver = live, live.driver
        self._undo = undo.enter_context(ExitStack())
        with exclusively():
            self._wish = Wish(live.unused_name("selftest"))
            self._wish.cpus, self._wish.memory, self._wish.timing = cpus, memory, timing
            self.draft = live.draft(self._wish)
            self.renew()

    @property
    def cell_id(self) -> int:
        return self._cell.id

    @property
    def scratch(self) -> Span:
        """RAM that the inmates leave alone."""
        first = self.draft.regions[0].seen
        scratch = Span(first.start + first.size // 2, first.end)
        # Behind PMP, its last page is the comm region.
        return without([scratch], (region.seen for region in self.draft.regions[1:]))[0]

    def destroy(self) -> None:
        with uninterrupted():
            self._undo.close()

    def renew(self) -> None:
        """Destroy the cell, and make another of the same resources."""
        self.destroy()
        self._cell = self.live.create(self._wish, self.draft.config(), self._undo)

    def state(self) -> str:
        return state_name(self.driver.info(self._cell.id).state)

    def stop(self) -> None:
        self.driver.load(self._cell.id, [])

    def run(self, image: bytes, cmdline: str, last_line: str, seconds: float = 0) -> Trial:
        """Until it prints a line that begins so, or faults."""
        cell, start = self._cell.id, self.draft.reset_address
        words = os.fsencode(cmdline) + b"\0"
        self.driver.load(cell, [(start, image), (start + CMDLINE_OFFSET, words)])
        before = self.driver.info(cell)
        self.driver.start(cell)
        deadline, text, position = time.monotonic() + seconds + PATIENCE, "", before.log_written
        while time.monotonic() < deadline:
            now = self.driver.info(cell)
            if now.num_faults > before.num_faults:
                return Trial(text, now.last_fault)
            start, data = self.driver.read_log(cell, position)
            text, position = text + data.decode(errors="replace"), start + len(data)
            if any(line.startswith(last_line) for line in text.split("\n")[:-1]):
                break
            time.sleep(0.01 + seconds / 20)
        return Trial(text.replace("\r", ""), None)


@contextmanager
def optional_bench(
    live: Live, cpus: list[int], timing: Timing, memory: int = MEMORY
) -> Iterator[Bench]:
    """Raises Skip if the board, the firmware or what is free does not allow it."""
    with cleaning_up() as undo:
        try:
            bench = Bench(live, cpus, undo, timing, memory)
        except (Failure, Refusal) as error:
            cause = re.sub(r'^cell "selftest[-0-9]*": ', "", describe(error))
            raise Skip(cause.rpartition("; ")[0] or cause) from None
        yield bench
