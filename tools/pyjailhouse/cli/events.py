# SPDX-License-Identifier: GPL-2.0-only
"""`jailhouse events`."""

import json
from datetime import datetime, timezone

from .. import abi
from ..driver import Driver, Event
from . import faults, terminal
from .commands import FOLLOW, JSON
from .console import POLL_MILLISECONDS
from .grammar import Arguments
from .wording import json_name

TEXTS = {
    abi.EV_FAILED: ("has failed", terminal.RED),
    abi.EV_WATCHDOG: ("was stopped by its watchdog", terminal.RED),
    abi.EV_RESET: ("has asked for a reset", ""),
    abi.EV_POWER_OFF: ("has powered itself off", ""),
    abi.EV_RESTARTED: ("was restarted ({} in a row)", terminal.GREEN),
    abi.EV_GAVE_UP: ("is not restarted again, after {} in a row", terminal.RED),
    abi.EV_HANDED_OVER: ("has handed its devices to cell {}", terminal.YELLOW),
    abi.EV_TOOK_OVER: ("has taken over from cell {}", terminal.GREEN),
    abi.EV_NO_STANDBY: ("keeps its devices, since no partner stands by", terminal.RED),
    abi.EV_STARTED: ("was started", ""),
    abi.EV_STOPPED: ("was stopped", ""),
    abi.EV_LOCKED: ("is locked", ""),
    abi.EV_UNLOCKED: ("has agreed to be unlocked", ""),
    abi.EV_CREATED: ("was created", ""),
    abi.EV_DESTROYED: ("was destroyed", ""),
    abi.EV_LOST: ("had {} more events than could be kept", terminal.YELLOW),
}
KINDS = {number: name.lower() for name, number in abi.flags("EV_").items()}


def _time(event: Event) -> datetime:
    return datetime.fromtimestamp(event.time_us / 1e6, timezone.utc).astimezone()


def _text(event: Event) -> tuple[str, str]:
    """With its style."""
    if event.kind == abi.EV_FAULT:
        return f"fault: {faults.describe(event.fault)}", terminal.RED
    text, style = TEXTS.get(event.kind, (f"unknown event {event.kind}", ""))
    return text.format(event.value), style


def to_line(event: Event) -> str:
    name = terminal.escape(terminal.decode(event.name))
    moment = _time(event).strftime("%Y-%m-%d %H:%M:%S.%f")[:-3]
    return f"{moment}  {name}: {terminal.paint(*_text(event))}\n"


def to_json(event: Event) -> dict[str, object]:
    has_value = "{}" in TEXTS.get(event.kind, ("", ""))[0]
    return {
        "time": _time(event).isoformat(timespec="microseconds"),
        "id": event.cell,
        "name": json_name(event.name),
        "event": KINDS.get(event.kind, "unknown"),
        "value": event.value if has_value else None,
        "fault": faults.to_json(event.fault) if event.kind == abi.EV_FAULT else None,
        "text": _text(event)[0],
    }


def events(arguments: Arguments) -> None:
    as_json = JSON in arguments.options
    with Driver() as driver:
        start, batch = driver.events(0)
        if FOLLOW not in arguments.options:
            if as_json:
                terminal.write_json([to_json(event) for event in batch])
            else:
                terminal.write("".join(map(to_line, batch)))
            return
        while True:
            for event in batch:
                terminal.write(f"{json.dumps(to_json(event))}\n" if as_json else to_line(event))
            terminal.pause(POLL_MILLISECONDS)
            position = start + len(batch)
            start, batch = driver.events(position)
            if start > position:
                terminal.warn(f"{start - position} events were gone before they could be read")
