# SPDX-License-Identifier: GPL-2.0-only
"""What `cell show` says of restarts, the watchdog, the partner and the lock."""

import os

from .. import abi, sysfs
from ..descriptor import CellConfig, Recovery, Watchdog
from ..driver import CellInfo
from . import terminal
from .wording import json_name

CAUSES = ("fault", "watchdog", "reset", "power_off")


def _actions(policy: Recovery) -> dict[str, list[str]]:
    known = abi.flags("DO_")
    return {
        cause: [name.lower() for name, bit in known.items() if vars(policy)[f"on_{cause}"] & bit]
        for cause in CAUSES
    }


def _policy(policy: Recovery) -> str:
    causes: dict[str, list[str]] = {}
    for cause, actions in _actions(policy).items():
        if actions:
            causes.setdefault(" and ".join(actions), []).append(cause)
    parts = [f"{action} on {', '.join(which)}" for action, which in causes.items()]
    if policy.actions & abi.DO_RESTART and policy.limit:
        parts.append(f"at most {policy.limit} in a row")
    return "; ".join(parts).replace("_", " ")


def _watchdog(watchdog: Watchdog) -> str:
    text = f"{watchdog.timeout_ms} ms" if watchdog.timeout_ms else "as the cell sets it"
    return text + f", SBSA at {watchdog.address:#x}" * bool(watchdog.address)


def facts(cell: CellInfo, config: CellConfig) -> dict[str, str]:
    found = {}
    if config.recovery:
        found["Policy"] = _policy(config.recovery)
        is_restarting = cell.status & abi.STATUS_RESTARTING
        found["Restarts"] = f"{cell.num_restarts}{', and one under way' * bool(is_restarting)}"
    if config.watchdog:
        found["Watchdog"] = _watchdog(config.watchdog)
    if config.partner:
        role = "stands by" if cell.status & abi.STATUS_STANDS_BY else "is active"
        role += ", and starts on a failover" * bool(cell.status & abi.STATUS_READY)
        exists = any(other.name == os.fsencode(config.partner.name) for other in sysfs.cells())
        name = terminal.escape(config.partner.name) + ", which does not exist" * (not exists)
        found["Partner"] = f"{name}; this cell {role}"
    if cell.status & abi.STATUS_SEALED:
        found["Locked"] = "yes"
    return found


def to_json(cell: CellInfo, config: CellConfig) -> dict[str, object]:
    policy, partner = config.recovery, config.partner
    return {
        "policy": policy
        and {**vars(policy), **{f"on_{k}": v for k, v in _actions(policy).items()}},
        "num_restarts": cell.num_restarts,
        "watchdog": config.watchdog and vars(config.watchdog),
        "partner": partner and {"name": json_name(os.fsencode(partner.name)), "irq": partner.irq},
        "status": [name.lower() for name, bit in abi.flags("STATUS_").items() if cell.status & bit],
    }
