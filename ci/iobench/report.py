# SPDX-License-Identifier: GPL-2.0-only
"""The readings as a table, and against their targets."""

from typing import NamedTuple

from ci.bench.results import table

from .jobs import BARE_ROUND_TRIP, JOBS, TCP_ROUND_TRIP, VSOCK_ROUND_TRIP

LEAST_VSOCK_GAIN = 2


class Reading(NamedTuple):
    megabytes_per_second: float
    microseconds: float
    exits_per_request: float

    @property
    def speed(self) -> float:
        return self.megabytes_per_second or 1 / self.microseconds


Results = dict[str, dict[str, Reading]]
"""By system and job."""


def _pairs(results: Results) -> list[tuple[str, Reading, Reading]]:
    ours, theirs = results.get("cell", {}), results.get("kvm", {})
    titles = [job.title for job in JOBS if job.title in ours and job.title in theirs]
    return [(title, ours[title], theirs[title]) for title in titles]


def misses(results: Results) -> list[str]:
    return [
        f"{title}, at {ours.speed / theirs.speed:.2%} of KVM's speed"
        for title, ours, theirs in _pairs(results)
        if ours.speed < theirs.speed
    ]


def _vsock_verdict(results: Results) -> list[str]:
    def gain(system: str, row: str) -> float:
        readings = results.get(system, {})
        has_both = {TCP_ROUND_TRIP, row} <= readings.keys()
        return readings[row].speed / readings[TCP_ROUND_TRIP].speed if has_both else 0

    lines = []
    if ours := gain("cell", VSOCK_ROUND_TRIP):
        verdict = "holds" if ours >= LEAST_VSOCK_GAIN else "**missed**"
        lines.append(
            f"- vsock {LEAST_VSOCK_GAIN} times as fast as TCP: {verdict}, with {ours:.2f}."
        )
    if lines and (theirs := gain("kvm", VSOCK_ROUND_TRIP)):
        lines.append(f"  Under KVM it is {theirs:.2f}.")
    if lines and (bare := gain("cell", BARE_ROUND_TRIP)):
        delay = results["cell"][BARE_ROUND_TRIP].microseconds
        lines.append(f"  A bare-metal cell answers root in {delay:.1f} µs, which is {bare:.2f}.")
    return lines


def text(results: Results) -> str:
    def both(ours: float, theirs: float, decimals: int) -> str:
        return f"{ours:,.{decimals}f} / {theirs:,.{decimals}f}" if ours or theirs else ""

    records = [
        {
            "Cell / KVM guest": title,
            "MB/s": both(ours.megabytes_per_second, theirs.megabytes_per_second, 0),
            "Delay, µs": both(ours.microseconds, theirs.microseconds, 1),
            "Exits per request": both(ours.exits_per_request, theirs.exits_per_request, 2),
            "Speed against KVM": f"{ours.speed / theirs.speed:.0%}",
        }
        for title, ours, theirs in _pairs(results)
    ]
    verdict = f"**missed** in {'; '.join(missed)}" if (missed := misses(results)) else "holds"
    lines = [table(records), f"- No row slower than KVM's: {verdict}."] if records else []
    return "\n".join([*lines, *_vsock_verdict(results)]) + "\n"
