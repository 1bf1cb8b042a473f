# SPDX-License-Identifier: GPL-2.0-only
"""Drawing who owns what: a row for each range, and a column for each cell."""

from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, tostring

from .. import abi
from ..check.owners import Claim, Owners, Row
from . import terminal
from .wording import bandwidth_text, budget_text, byte_size, number_list, table

MARKS = {
    Claim.NONE: " ",
    Claim.OWNS: "#",
    Claim.SHARES: "+",
    Claim.COLORED: "/",
    Claim.POOLED: "~",
    Claim.CONFLICT: "!",
}
COLOURS = {
    Claim.OWNS: "#2b6cb0",
    Claim.SHARES: "#90cdf4",
    Claim.COLORED: "#38a169",
    Claim.POOLED: "#d69e2e",
    Claim.CONFLICT: "#c53030",
}
CHARACTER, LINE, MARGIN = 8, 20, 16
"""In pixels, for a font of 13."""
KEY_WIDTH = 16
"""In characters, for each claim in the legend."""


class Line(NamedTuple):
    label: str
    size: str
    claims: tuple[Claim, ...]


def _lines(owners: Owners) -> list[Line]:
    def numbered(kind: str, rows: list[Row], size: str = "") -> list[Line]:
        """One line for all that have the same owners."""
        numbers: dict[tuple[Claim, ...], list[int]] = {}
        for span, claims in rows:
            numbers.setdefault(claims, []).extend(range(span.start, span.end))
        return [
            Line(f"{kind} {number_list(some)}", size, claims) for claims, some in numbers.items()
        ]

    return [
        *numbered("CPU", owners.cpus),
        *(Line(str(span), byte_size(span.end - span.start), c) for span, c in owners.memory),
        *(Line(f"Ports {span}", "", claims) for span, claims in owners.ports),
        *numbered("Pin" if owners.is_pc else "Interrupt", owners.interrupts),
        *numbered("Colour", owners.colors, f"of {owners.num_colors}"),
    ]


def _legend(owners: Owners) -> list[Claim]:
    is_used = {
        Claim.COLORED: bool(owners.colors),
        Claim.POOLED: any(config.pool or config.spares for config in owners.configs),
    }
    return [claim for claim in COLOURS if is_used.get(claim, True)]


def _notes(owners: Owners, names: list[str]) -> list[str]:
    """What is no range, of the cells that have any of it."""
    notes = []
    for name, config in zip(names, owners.configs, strict=False):
        usual = ("", "virtual", "direct") if owners.has_only_direct_irqs else ("", "virtual")
        has_mode = config.irq_mode not in usual and not owners.is_pc
        facts = [f"{config.irq_mode} interrupts"] * has_mode
        facts += [f"a budget of {budget_text(**vars(config.budget))}"] if config.budget else []
        facts += [f"cache ways {r.start}-{r.start + r.size - 1}" for r in config.cache_regions]
        if config.bandwidth:
            facts.append(f"a bandwidth of {bandwidth_text(**vars(config.bandwidth))}")
        facts += ["local TLB invalidation"] * bool(config.flags & abi.CELL_LOCAL_TLBI)
        facts += [f"{config.virtio.num_slots} virtio slots"] if config.virtio else []
        notes += [f"{name}: {', '.join(facts)}"] if facts else []
    return notes


def as_text(owners: Owners) -> str:
    names = [terminal.escape(name) or "-" for name in owners.names]
    rows = [["", "", *names]]
    for label, size, claims in _lines(owners):
        bars = [MARKS[claim] * len(name) for claim, name in zip(claims, names, strict=True)]
        rows.append([label, size, *bars])
    legend = "   ".join(f"{MARKS[claim]} {claim.value}" for claim in _legend(owners))
    lines = [*table(rows, "<>" + "<" * len(names)), "", legend, *_notes(owners, names)]
    return "".join(f"{line}\n" for line in lines)


def as_svg(owners: Owners) -> bytes:
    lines = _lines(owners)
    # XML has no way to carry control characters or the two non-characters.
    names = [repr(name)[1:-1] if not name.isprintable() else name for name in owners.names]
    left = MARGIN + CHARACTER * max(len(f"{line.label}  {line.size}  ") for line in lines)
    column = CHARACTER * (max(map(len, names)) + 2)
    legend, notes = _legend(owners), _notes(owners, names)
    footer = MARGIN + CHARACTER * max([KEY_WIDTH * len(legend), *map(len, notes)])
    width = max(left + column * len(names), footer) + MARGIN
    height = LINE * (len(lines) + 3 + len(notes)) + 2 * MARGIN
    svg = Element("svg", xmlns="http://www.w3.org/2000/svg", viewBox=f"0 0 {width} {height}")
    svg.set("style", "font: 13px monospace")
    SubElement(svg, "rect", width=str(width), height=str(height), fill="white")

    def text(x: int, row: int, words: str, anchor: str = "start") -> None:
        place = {"x": str(x), "y": str(MARGIN + LINE * row + 14), "text-anchor": anchor}
        SubElement(svg, "text", place).text = words

    def bar(x: int, row: int, length: int, claim: Claim, title: str) -> None:
        shape = {"x": x, "y": MARGIN + LINE * row + 1, "width": length, "height": LINE - 2}
        rect = SubElement(svg, "rect", {k: str(v) for k, v in shape.items()}, fill=COLOURS[claim])
        SubElement(rect, "title").text = title

    for n, name in enumerate(names):
        text(left + column * n + column // 2, 0, name, "middle")
    for row, (label, size, claims) in enumerate(lines, 1):
        text(MARGIN, row, label)
        text(left - CHARACTER, row, size, "end")
        for n, claim in enumerate(claims):
            if claim in COLOURS:
                bar(left + column * n + 2, row, column - 4, claim, f"{names[n]}: {claim.value}")
    for n, claim in enumerate(legend):
        x = MARGIN + KEY_WIDTH * CHARACTER * n
        bar(x, len(lines) + 2, LINE, claim, claim.value)
        text(x + LINE + CHARACTER, len(lines) + 2, claim.value)
    for row, note in enumerate(notes, len(lines) + 3):
        text(MARGIN, row, note)
    return tostring(svg, encoding="unicode").encode() + b"\n"
