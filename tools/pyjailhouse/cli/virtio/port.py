# SPDX-License-Identifier: GPL-2.0-only
"""Keeps one back end in step with what the cell's driver has chosen."""

import os
import time

from ..report import describe
from .backend import ACCESS_PLATFORM, Backend, Context, Wiring
from .memory import BadDriver
from .slot import CALL, Offer, Setup

FIRST_DELAY, LONGEST_DELAY = 0.05, 2.0
"""Seconds until a back end is started again."""


class Port:
    def __init__(
        self, context: Context, backend: Backend, is_private: bool, interrupts: bool
    ) -> None:
        self.context, self.backend, self.slot = context, backend, context.slot
        self._extra_features = ACCESS_PLATFORM * is_private
        self._interrupts = interrupts
        self._running: Setup | None = None
        self._eventfds: list[int] = []
        news = self.slot.read()
        self._broken_run = news.setup.resets if news.needs_reset else None
        self._delay, self._last_trouble = FIRST_DELAY, ""
        self._last_failure = 0.0
        self.retry_at: float | None = None

    def reconcile(self) -> None:
        news, offer = self.slot.read(), self.backend.offer()
        offer = offer._replace(features=offer.features | self._extra_features)
        is_broken = news.setup.resets == self._broken_run
        wanted = news.setup if news.is_wanted and not is_broken else None
        if self._running not in (None, wanted):
            self.stop()
        if not wanted or (self.retry_at and time.monotonic() >= self.retry_at):
            self.retry_at = None
        if wanted and not self._running and not self.retry_at:
            self._start(wanted, offer)
        self.slot.update(offer, news.changes, news.setup.resets == self._broken_run)

    def _start(self, setup: Setup, offer: Offer) -> None:
        self._running = setup
        try:
            self.context.memory.check(setup, offer, self.slot.queue_size)
            wiring = self._wire(setup)
            self.backend.start(setup._replace(features=setup.features & ~ACCESS_PLATFORM), wiring)
        except BadDriver as error:
            self._give_up(error)
        except OSError as error:
            self._try_later(describe(error))
        else:
            if self._last_trouble:
                self._log("it runs again")
                self._last_trouble = ""
            # Either may have got lost while nothing listened.
            for eventfd in self._eventfds:
                os.eventfd_write(eventfd, 1)

    def _wire(self, setup: Setup) -> Wiring:
        """New ones each time, so that a former back end can neither take nor give a signal."""

        def eventfd(queue: int) -> int:
            self._eventfds.append(fd := os.eventfd(0, os.EFD_NONBLOCK | os.EFD_CLOEXEC))
            if queue != CALL or self._interrupts:
                self.slot.connect(queue, fd)
            return fd

        return Wiring(
            {queue.number: eventfd(queue.number) for queue in setup.queues}, eventfd(CALL)
        )

    def stop(self) -> None:
        self.backend.stop()
        self._running = None
        while self._eventfds:
            os.close(self._eventfds.pop())

    def mourn(self) -> None:
        try:
            cause = self.backend.bury()
        except BadDriver as error:
            self._give_up(error)
        else:
            self._try_later(cause)

    def _give_up(self, error: BadDriver) -> None:
        if self._running:
            self._broken_run = self._running.resets
        self.stop()
        self._log(f"{error}; the device needs a reset")

    def _try_later(self, cause: str) -> None:
        self.stop()
        now = time.monotonic()
        is_repeated = now - self._last_failure < 2 * LONGEST_DELAY
        self._delay = min(2 * self._delay, LONGEST_DELAY) if is_repeated else FIRST_DELAY
        self._last_failure, self.retry_at = now, now + self._delay
        if cause != self._last_trouble:
            self._log(f"{cause}; the device pauses")
        self._last_trouble = cause

    def _log(self, text: str) -> None:
        """Without the source: the cell may be able to read its log."""
        self.slot.log(f"{self.context.device.kind} in slot {self.context.number}: {text}")
