# SPDX-License-Identifier: GPL-2.0-only
"""The `jailhouse` command. commands.py defines it; each subcommand is imported when it runs."""

import os
import sys


def main(libexecdir: str = "") -> int:
    try:
        # Importing takes long enough for a Ctrl-C to land in it.
        from . import places
        from .dispatch import implied_words, run

        places.LIBEXEC[:0] = filter(os.path.isabs, [libexecdir])
        return run([*implied_words(os.path.basename(sys.argv[0])), *sys.argv[1:]])
    except KeyboardInterrupt:
        return _die_of("SIGINT")
    except BrokenPipeError:
        return _die_of("SIGPIPE")


def _die_of(name: str) -> int:
    """End as a C program would: a shell goes by that to stop a loop, or to keep quiet."""
    import signal

    signal.signal(signal.Signals[name], signal.SIG_DFL)
    os.kill(os.getpid(), signal.Signals[name])
    return 1
