# SPDX-License-Identifier: GPL-2.0-only
"""The tables of the interrupt modes side by side, and of an exit repeated."""

from collections.abc import Iterator

from . import paths
from .measure import Measurements

MODES_HEADING = "In each interrupt mode"
REPEATS_HEADING = "A hypercall, repeated"
LINES_INTO_THE_HANDLER = ("timer-awake", "spi")


def mode_records(found: Measurements) -> list[dict[str, str]]:
    return [
        {
            "Path": path.title,
            "No hypervisor": str(found.bare[path.name].median) if path.name in found.bare else "",
            **{
                mode[0].upper() + mode[1:]: str(counts[path.name].median)
                for mode, counts in found.modes.items()
            },
        }
        for path in paths.DIRECT
    ]


def problems(found: Measurements) -> Iterator[str]:
    for mode, counts in found.modes.items():
        for name in () if mode == "virtual" else LINES_INTO_THE_HANDLER:
            if counts[name].median != found.bare[name].median or "virq" in counts[name].exits:
                yield f"{MODES_HEADING}: {mode}: {name} is not as with no hypervisor"


def repeat_costs(found: Measurements) -> dict[int, float]:
    """What the hypervisor adds to each, by the length of the run."""
    runs = {int(name.removeprefix("repeat-")): name for name in found.cell if "repeat-" in name}
    return {n: (found.cell[name].median - found.bare[name].median) / n for n, name in runs.items()}


def repeat_records(found: Measurements) -> list[dict[str, str]]:
    costs = list(repeat_costs(found).items())[::3]
    return [{"Repeats": "Added to each", **{f"{n:,}": f"{cost:.1f}" for n, cost in costs}}]
