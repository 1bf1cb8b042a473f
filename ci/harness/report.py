# SPDX-License-Identifier: GPL-2.0-only
"""How the harness tells the user of progress and of failure."""

import signal
import sys
from collections.abc import Callable
from typing import NoReturn


class HarnessError(Exception):
    """A failure whose message names the cause and, where there is one, the fix."""


class Timeout(HarnessError):
    """Something took longer than it was allowed."""


class MachineEnded(HarnessError):
    """The machine stopped while it was still needed."""


def progress(message: str) -> None:
    print(f"ci: {message}", file=sys.stderr, flush=True)


def tail(text: str, lines: int = 40) -> str:
    return "\n".join(text.splitlines()[-lines:])


def run_main(main: Callable[[], int], failure: int = 1, timeout: int = 1) -> NoReturn:
    """Exit with a program's status. Errors become messages, and signals unwind `with` blocks."""
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda received, _: sys.exit(128 + received))
    try:
        status = main()
    except KeyboardInterrupt:
        status = 128 + signal.SIGINT
    except BrokenPipeError:
        status = 128 + signal.SIGPIPE
    except (HarnessError, OSError) as error:
        progress(str(error))
        status = timeout if isinstance(error, Timeout) else failure
    sys.exit(status)
