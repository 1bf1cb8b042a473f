# SPDX-License-Identifier: GPL-2.0-only
"""Leaving nothing half done when the user or the system ends the command."""

import signal
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

ENDINGS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@contextmanager
def uninterrupted() -> Iterator[None]:
    before = signal.pthread_sigmask(signal.SIG_BLOCK, ENDINGS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


@contextmanager
def cleaning_up() -> Iterator[ExitStack]:
    """What the stack is given runs to its end, also after a signal."""

    def leave(number: int, _: object) -> None:
        raise SystemExit(128 + number)

    for number in ENDINGS[1:]:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, leave)
    undo = ExitStack()
    try:
        yield undo
    finally:
        with uninterrupted():
            undo.close()
