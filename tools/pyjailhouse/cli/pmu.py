# SPDX-License-Identifier: GPL-2.0-only
"""The events that a budget can count, by the names that perf has for them."""

import glob
import os
from contextlib import suppress

from .. import abi

EVENT_FILES = "/sys/bus/event_source/devices/armv[89]*/events"
KNOWN = {name.lower(): number for name, number in abi.flags("EVENT_").items()}


def listed_events() -> dict[str, int]:
    """Those that this machine counts; none if its Linux does not drive the PMU."""
    found = {}
    for path in glob.glob(f"{EVENT_FILES}/*"):
        with suppress(OSError, ValueError), open(path, encoding="ascii") as file:
            found[os.path.basename(path)] = int(file.read().removeprefix("event="), 16)
    return found


def absent_events() -> set[int]:
    """Linux has no name for some, so only the known ones can be missed."""
    listed = listed_events()
    return set(KNOWN.values()).difference(listed.values()) if listed else set()
