# SPDX-License-Identifier: GPL-2.0-only
"""Subcommands that are programs of their own, named jailhouse-GROUP-SUBCOMMAND."""

import os

from . import places
from .failure import Failure


def run_if_found(words: list[str]) -> None:
    """Become the program for these words. Return only if there is none."""
    if len(words) < 2 or any("/" in word or word.startswith("-") for word in words[:2]):
        return
    for directory in (places.own_directory(), *places.helper_directories(), *os.get_exec_path()):
        path = os.path.join(directory, f"jailhouse-{words[0]}-{words[1]}")
        if os.path.isfile(path) and os.access(path, os.X_OK):
            import signal

            # Python ignores these two, and the program would inherit that.
            signal.signal(signal.SIGPIPE, signal.SIG_DFL)
            signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
            try:
                os.execv(path, [path, *words[2:]])
            except OSError as error:
                raise Failure(f"cannot run {path} ({error.strerror}); check its #! line") from None
