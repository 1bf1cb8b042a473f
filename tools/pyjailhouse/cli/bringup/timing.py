# SPDX-License-Identifier: GPL-2.0-only
"""What a user asks for about timing: interrupts, a share of cache and memory, and translation."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from ... import abi, colors
from ...check.timing import PERIODS, least_for_linux
from ...check.ways import MAX_WAYS
from .. import pmu, quantities
from ..commands import ROOT_TIMING, TIMING
from ..failure import Failure
from ..grammar import Option
from ..wording import budget_text, number_list
from .machine import Machine

BUDGET = re.compile(r"(?P<count>[^/:]+)(?:/(?P<period>[^/:]+))?(?::(?P<event>[^/:]+))?")
COUNT = re.compile(r"([0-9]{1,12})(?:\.([0-9]{1,2}))? ?([kmg]?)")
PERIOD = re.compile(r"(?:([0-9]{1,9})(?:\.([0-9]{1,3}))? ?)?([uμm]?)s")
BYTES = re.compile(r"[0-9] ?[kmg]?i?b(?:ps|ytes?)?\b")
RATE = re.compile(r"([0-9]{1,9})(?:\.([0-9]{1,3}))? ?(%|[mg]b(?:/s|ps))")
MASK = re.compile(r"0x[0-9a-f]{1,16}")
IN_LINES = "count lines and not bytes: 1000/1ms is 64 MB/s"
USUAL_PERIOD, USUAL_EVENT = "1ms", abi.EVENT_L2D_CACHE_REFILL
MOST_EVENTS, LAST_EVENT = 0xFFFFFFFF, 0xFFFF
MOST_REFILLS = 10000
"""In a microsecond, which is 640 GB/s."""


class Colors(NamedTuple):
    mask: int
    out_of: int
    """0 for as many as the cache has."""

    @property
    def pattern(self) -> int:
        return colors.pattern_of(*self)


class Budget(NamedTuple):
    event: int
    at_most: int
    period_us: int


class Timing(NamedTuple):
    """In a system, the colours are the hypervisor's and the rest is root's."""

    irq: str = "virtual"
    colors: Colors | None = None
    budget: Budget | None = None
    local_tlbi: bool = False
    ways: tuple[int, int] | None = None
    """The first, and how many."""
    bandwidth: tuple[int, int] | None = None
    """In percent and in MB/s, of which one is 0."""
    monitor: bool = False
    g_stage: bool = False

    @property
    def flags(self) -> int:
        others = abi.CELL_LOCAL_TLBI * self.local_tlbi | abi.CELL_G_STAGE * self.g_stage
        return abi.irq_modes[self.irq] | others

    @property
    def pattern(self) -> int:
        return self.colors.pattern if self.colors else 0

    def with_choice(self, name: str, text: str) -> "Timing":
        """`name` is an option or a key, such as --irq or root-budget."""
        if name.endswith("irq"):
            new = self._replace(irq=_mode(name, text))
        elif name.endswith("colors"):
            new = self._replace(colors=_joined(name, self.colors, _colors(name, text)))
        elif name.endswith("budget"):
            if self.budget:
                raise Failure(f"{name} comes twice, and a cell can have only one; remove the other")
            new = self._replace(budget=_budget(name, text))
        elif name.endswith("ways"):
            new = self._replace(ways=_ways(name, text, self.ways))
        elif name.endswith("bandwidth"):
            new = self._replace(bandwidth=_bandwidth(name, text))
        elif name.endswith("monitor"):
            new = self._replace(monitor=True)
        elif name.endswith("g-stage"):
            new = self._replace(g_stage=True)
        else:
            new = self._replace(local_tlbi=True)
        if new.irq != "virtual" and (new.budget or new.local_tlbi):
            what = "a budget" if new.budget else "local TLB invalidation"
            raise Failure(
                f"{what} needs an interrupt of the hypervisor's own, and with {new.irq} interrupts "
                "there is none; do without it, or use virtual interrupts"
            )
        return new

    def on(self, machine: Machine) -> "Timing":
        """With the number of colours filled in, if that machine can do it all."""
        if self.g_stage:
            machine.require_g_stage()
        timing = machine.accepted(self)
        return timing._replace(colors=timing.colors and _counted(machine, timing.colors))

    def for_root(self, machine: Machine) -> "Timing":
        """As on(). Only a reset would end a budget that leaves Linux no time for commands."""
        if self.colors and not machine.colors_hypervisor:
            raise Failure(
                "on this architecture the hypervisor runs without translation, so it cannot have "
                "colours; give them only to cells"
            )
        if self.monitor:
            machine.choose_monitor()
        timing = self.on(machine)
        if budget := timing.budget:
            least = least_for_linux(budget.event, budget.period_us, machine.survey().num_cpus)
            if budget.at_most < least:
                raise Failure(
                    f"with {budget_text(*budget)}, Linux would all but stop; "
                    f"allow root at least {least}"
                )
        return timing


def from_options(options: Iterable[tuple[Option, str]], for_system: bool = False) -> Timing:
    timing = Timing()
    for option, value in options:
        if option in (ROOT_TIMING if for_system else TIMING):
            timing = timing.with_choice(option.spellings[-1], value)
    return timing


def _mode(name: str, text: str) -> str:
    mode = re.sub("[_ ]", "-", quantities.plain(text))
    if (mode := "direct" if mode == "checked" else mode) not in abi.irq_modes:
        raise Failure(f'{name} is "{text}"; choose from: {", ".join(abi.irq_modes)}')
    return mode


def _colors(name: str, text: str) -> Colors:
    listed, *counts = re.split(" ?/ ?| of ", quantities.plain(text), maxsplit=1)
    if counts and counts[0] not in (str(1 << n) for n in range(abi.MAX_COLORS.bit_length())):
        raise Failure(
            f'{name} is "{text}"; after the / give the number of all colours, a power of two up '
            f"to {abi.MAX_COLORS}, as in 0-7/32"
        )
    if MASK.fullmatch(listed) and (meant := colors.numbers(int(listed, 16))):
        as_list = "/".join([number_list(meant), *counts])
        raise Failure(f'{name} is "{text}", a mask; give colours by number: {as_list}')
    count = int(counts[0]) if counts else 0
    limit = "there are only" if count else "no cache has more than"
    numbers = quantities.numbers(name, listed, "colour", count or abi.MAX_COLORS, limit)
    return Colors(sum(1 << number for number in numbers), count)


def _joined(name: str, earlier: Colors | None, more: Colors) -> Colors:
    """A second list adds to the first, as with --cpus."""
    if earlier and earlier.out_of != more.out_of:
        raise Failure(f"{name} comes twice, and counts differently; give one list, as in 0-3,8/32")
    return more._replace(mask=more.mask | earlier.mask) if earlier else more


def _counted(machine: Machine, wanted: Colors) -> Colors:
    known = machine.num_colors()
    if not (count := wanted.out_of or known):
        raise Failure(
            "neither the driver nor the tree says how many colours the cache has; write that "
            "after the list, as in 0-7/32: it is the size of one way, in pages"
        )
    if known == 1 and (count > 1 or wanted.mask > 1):
        raise Failure("this board's cache cannot be divided into colours; do without them")
    if 0 < known < count:
        raise Failure(f"the cache has {known} colours, not {count}; count out of {known}")
    if wanted.mask >> count:
        last = wanted.mask.bit_length() - 1
        raise Failure(f"the cache has no colour {last}; choose from 0 to {count - 1}")
    return wanted._replace(out_of=count)


def _scaled(whole: str, decimals: str | None, unit: int) -> int | None:
    """None if that is no whole number."""
    value, rest = divmod(int(whole + (decimals or "")) * unit, 10 ** len(decimals or ""))
    return None if rest else value


def _ways(name: str, text: str, earlier: tuple[int, int] | None) -> tuple[int, int]:
    ways = set(quantities.numbers(name, text, "way", MAX_WAYS, "no cache has more than"))
    ways.update(range(earlier[0], sum(earlier)) if earlier else ())
    if max(ways) - min(ways) >= len(ways):
        raise Failure(f"{name} has {number_list(ways)}; give ways in a row, such as 0-3")
    return min(ways), len(ways)


def _bandwidth(name: str, text: str) -> tuple[int, int]:
    if match := RATE.fullmatch(quantities.plain(text)):
        value = _scaled(match[1], match[2], 1000 if match[3][0] == "g" else 1) or 0
        if match[3] == "%" and 0 < value <= 100:
            return value, 0
        if match[3] != "%" and abi.BANDWIDTH_STEP_MB <= value < 1 << 32:
            return 0, value
    raise Failure(
        f'{name} is "{text}"; give 1% to 100% for an Intel CPU, or for an AMD CPU a rate of '
        f"{abi.BANDWIDTH_STEP_MB}MB/s or more"
    )


def _budget(name: str, text: str) -> Budget:
    parts = BUDGET.fullmatch(quantities.plain(text).replace(" per ", "/"))
    if parts and BYTES.search(parts["count"]):
        raise Failure(f'{name} is "{text}", and a budget is of cache refills; {IN_LINES}')
    count = parts and COUNT.fullmatch(parts["count"].strip().replace("_", ""))
    period = parts and PERIOD.fullmatch((parts["period"] or USUAL_PERIOD).strip())
    if not (parts and count and period):
        raise Failure(
            f'{name} is "{text}"; give a count of events, a period with its unit, and maybe the '
            "event, as in 5000/1ms or 200k/500us:cpu_cycles"
        )
    at_most = _scaled(count[1], count[2], 1000 ** " kmg".index(count[3] or " "))
    if not at_most or at_most > MOST_EVENTS:
        raise Failure(f'{name} is "{text}"; allow a whole number of events, 1 to {MOST_EVENTS}')
    period_us = _scaled(period[1] or "1", period[2], {"": 10**6, "m": 1000}.get(period[3], 1))
    if period_us is None or period_us not in PERIODS:
        raise Failure(
            f'{name} is "{text}"; use a period of whole microseconds, from {PERIODS[0]}us to '
            f"{PERIODS[-1] // 1000}ms"
        )
    if parts["event"]:
        return Budget(_event(name, parts["event"].strip()), at_most, period_us)
    if at_most > MOST_REFILLS * period_us:
        raise Failure(f'{name} is "{text}", more refills than any cache has; {IN_LINES}')
    return Budget(USUAL_EVENT, at_most, period_us)


def _event(name: str, word: str) -> int:
    if re.fullmatch("0x[0-9a-f]{1,4}", word):
        return int(word, 16)
    known = pmu.listed_events() | pmu.KNOWN
    if (event := known.get(re.sub("[- ]", "_", word))) is None:
        raise Failure(
            f'{name} has the event "{word}"; give its number, from 0x0 to {LAST_EVENT:#x}, '
            f"or one of: {', '.join(pmu.KNOWN)}"
        )
    return event
