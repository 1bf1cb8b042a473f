# SPDX-License-Identifier: GPL-2.0-only
"""What a user asks for about failures: restarts, a watchdog and a partner."""

from collections.abc import Sequence
from typing import NamedTuple

from ... import abi
from ...descriptor import CellConfig, pack_record
from .. import quantities
from ..commands import PARTNER, RESTART, RESTART_DELAY, RESTART_LIMIT, WATCHDOG
from ..failure import Failure
from ..grammar import Option

RESTARTS_AFTER = {
    "never": (),
    "on-reset": ("on_reset",),
    "on-failure": ("on_reset", "on_fault", "on_watchdog"),
    "always": ("on_reset", "on_fault", "on_watchdog", "on_power_off"),
}
ON_RESET = "on-reset"
LIMIT, DELAY_MS = 5, 100
LINUX_BOOT_MS = 60_000
BY_GUEST = "guest"


class Wishes(NamedTuple):
    """What is left open is None or empty."""

    restart: str = ""
    limit: int | None = None
    delay_ms: int | None = None
    timeout_ms: int | None = None
    """0 for a watchdog that the guest starts."""
    first_ms: int = 0
    partner: str = ""

    def with_default(self, restart: str) -> "Wishes":
        return self._replace(restart=self.restart or restart)

    def check(self) -> None:
        if (self.limit, self.delay_ms) != (None, None) and not RESTARTS_AFTER.get(self.restart):
            raise Failure(
                "a limit and a delay are for a cell that restarts; add --restart on-failure, say"
            )

    def policy(self, has_partner: bool) -> bytes:
        """The record, unless it would say nothing."""
        self.check()
        causes = RESTARTS_AFTER.get(self.restart, ())
        actions = {cause: abi.DO_RESTART * (cause in causes) for cause in RESTARTS_AFTER["always"]}
        if has_partner:
            actions = {cause: action | abi.DO_FAIL_OVER for cause, action in actions.items()}
        if not any(actions.values()):
            return b""
        return pack_record(
            abi.RECORD_RECOVERY,
            *(actions[f"on_{cause}"] for cause in ("fault", "watchdog", "reset", "power_off")),
            LIMIT if self.limit is None else self.limit,
            DELAY_MS if self.delay_ms is None else self.delay_ms,
            0,
        )

    def watchdog(self, address: int, is_linux: bool) -> bytes:
        first = self.first_ms or LINUX_BOOT_MS * bool(is_linux and self.timeout_ms)
        return pack_record(abi.RECORD_WATCHDOG, address, self.timeout_ms or 0, first)

    def applied_to(
        self, config: CellConfig, default: str = "", is_linux: bool = False
    ) -> CellConfig:
        """A policy in the config goes before `default`, and an option before both."""
        wishes = self if config.recovery else self.with_default(default)
        records: dict[int, bytes] = {}
        wishes.check()
        if wishes.restart:
            records[abi.RECORD_RECOVERY] = wishes.policy(config.partner is not None)
        if wishes.restart == "never":
            records[abi.RECORD_SNAPSHOT] = b""
        if self.timeout_ms is not None:
            address = config.watchdog.address if config.watchdog else 0
            if not address and (is_linux or not self.timeout_ms):
                raise Failure(
                    "this watchdog needs an address; give the config a JAILHOUSE_WATCHDOG() record"
                )
            records[abi.RECORD_WATCHDOG] = self.watchdog(address, is_linux)
        return config.with_records(records) if records else config


def _watchdog(name: str, text: str) -> tuple[int, int]:
    timeout, slash, first = quantities.plain(text).partition("/")
    if timeout == BY_GUEST and not slash:
        return 0, 0
    if slash and (timeout == BY_GUEST or not first):
        raise Failure(
            f'{name} is "{text}"; give 50ms, 2s/30s or {BY_GUEST}, each time with its unit'
        )
    return (
        quantities.milliseconds(name, timeout, 1),
        quantities.milliseconds(name, first, 1) if slash else 0,
    )


def from_options(options: Sequence[tuple[Option, str]], prefix: str = "--") -> Wishes:
    """`prefix` makes an option's name of a key."""
    wishes = Wishes()
    for option, value in options:
        name = prefix + option.spellings[-1].removeprefix("--")
        if option is RESTART:
            if (policy := quantities.plain(value)) not in RESTARTS_AFTER:
                raise Failure(f'{name} is "{value}"; choose from: {", ".join(RESTARTS_AFTER)}')
            wishes = wishes._replace(restart=policy)
        elif option is RESTART_LIMIT:
            wishes = wishes._replace(limit=quantities.count(name, value, 0, 1_000_000))
        elif option is RESTART_DELAY:
            wishes = wishes._replace(delay_ms=quantities.milliseconds(name, value, 0))
        elif option is WATCHDOG:
            timeout, first = _watchdog(name, value)
            wishes = wishes._replace(timeout_ms=timeout, first_ms=first)
        elif option is PARTNER:
            wishes = wishes._replace(partner=quantities.cell_name(value))
    return wishes
