# SPDX-License-Identifier: GPL-2.0-only
"""Who has what, once all the cells exist."""

import enum
from collections.abc import Iterable, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from ..descriptor import CellConfig, SystemConfig
from . import ports
from .findings import Subject
from .spans import Span, Spans, without


class Claim(enum.Enum):
    NONE = "nothing"
    OWNS = "owns"
    SHARES = "shares"
    COLORED = "its colours"
    POOLED = "a pool"
    CONFLICT = "conflict"


class Row(NamedTuple):
    span: Span
    claims: tuple[Claim, ...]
    """Root's, each cell's, and the hypervisor's."""


class Owners:
    def __init__(self, system: SystemConfig, cells: Sequence[CellConfig]) -> None:
        subjects = [
            Subject(n, each, system, []) for n, each in enumerate([system.root_cell, *cells])
        ]
        root, *others = subjects
        self.names = [*(subject.config.name for subject in subjects), "hypervisor"]
        self.cpus = _numbered(
            [subject.config.own_cpus for subject in subjects], [cell.spares for cell in others]
        )
        # What partners both list is shown as the first's.
        firsts = {c: o for c in others for o in others[: c.index - 1] if c.is_partner_of(o)}
        lent = {cell: cell.pairable_irqs & first.pairable_irqs for cell, first in firsts.items()}
        self.interrupts = _numbered([s.irqs.keys() - lent.get(s, ()) for s in subjects])

        for cell, first in firsts.items():
            paired = {span[:2] for span in first.ports}
            cell.ports = [span for span in cell.ports if span[:2] not in paired]
        served = ports.common(system) if root.is_pc else []
        listed = [*(without(subject.ports, served) for subject in subjects), served]
        self.ports = _rows(
            [span for some in listed for span in some],
            list(map(Spans, listed)),
            [Spans([])] * len(listed),
            [],
        )

        bus = [] if system.pci_is_virtual else [root.ecam]
        kept = [root.hypervisor, *root.controllers, *root.iommus]
        spans = [*bus, *kept, *(span for each in subjects for span in each.physical.values())]
        spans += filter(None, (cell.snapshot for cell in others))
        spans += (span for cell in others for span in cell.function_spans)
        owned = [Spans([*bus, *root.physical.values()]), *(c.owned for c in others), Spans(kept)]
        for cell, first in firsts.items():
            owned[cell.index] = cell.owned_without(
                cell.pairable & first.pairable | {span[:2] for span in first.function_spans}
            )
        shared = [Spans([]), *(c.shared for c in others), Spans([])]
        pools = [Spans([cell.pool] if cell.pool else []) for cell in others]
        self.memory = _rows(spans, owned, shared, pools, others)
        self.is_pc, self.has_only_direct_irqs = root.is_pc, system.has_only_direct_irqs
        self.configs = [subject.config for subject in subjects]
        self.num_colors, self.colors = _colors(subjects)


def _colors(subjects: Sequence[Subject]) -> tuple[int, list[Row]]:
    """Root uses all, as does whatever has none. One owns those that no other names."""
    root, *others = (subject.config.colors for subject in subjects)
    count = max((each.count for each in (root, *others) if each and each.pattern), default=0)
    patterns = [0, *(each.pattern if each else 0 for each in (*others, root))]
    rows = []
    for color in range(count):
        has = [pattern >> color & 1 for pattern in patterns]
        holder = Claim.OWNS if sum(has) == 1 else Claim.SHARES
        claims = (
            Claim.SHARES if not pattern else holder if bit else Claim.NONE
            for pattern, bit in zip(patterns, has, strict=True)
        )
        rows.append(Row(Span(color, color + 1), tuple(claims)))
    return count, rows


def _numbered(lists: Sequence[Iterable[int]], spares: Sequence[Iterable[int]] = ()) -> list[Row]:
    own, pooled = (
        [[Span(number, number + 1) for number in numbers] for numbers in kind]
        for kind in ((*lists, ()), spares)
    )
    spans = [span for some in (*own, *pooled) for span in some]
    return _rows(spans, list(map(Spans, own)), [Spans([])] * len(own), list(map(Spans, pooled)))


def _rows(
    spans: Sequence[Span],
    owned: Sequence[Spans],
    shared: Sequence[Spans],
    pools: Sequence[Spans],
    cells: Sequence[Subject] = (),
) -> list[Row]:
    """`pools` and `cells` begin with the first cell after root."""

    def claims(piece: Span) -> tuple[Claim, ...]:
        owns, shares = ([bool(some.find(piece)) for some in kind] for kind in (owned, shared))
        patterns = {cell.index: cell.pattern for cell in cells if cell.colored.find(piece)}
        drawing = [index for index, pool in enumerate(pools, 1) if pool.find(piece)]
        # Root gives way to any other owner.
        owns[0] &= not any(owns[1:]) and not patterns and not drawing
        plain = sum(own or share for own, share in zip(owns, shares, strict=True))
        claimants = plain + len(patterns) + len(drawing)
        owner = Claim.CONFLICT if claimants > 1 and not owns[0] else Claim.OWNS
        found = [
            owner if own else Claim.SHARES if share else Claim.NONE
            for own, share in zip(owns, shares, strict=True)
        ]
        for index, pattern in patterns.items():
            clashes = sum(bool(pattern & other) for other in patterns.values()) > 1
            found[index] = Claim.CONFLICT if plain or clashes or drawing else Claim.COLORED
        for index in drawing:
            found[index] = Claim.CONFLICT if plain or patterns else Claim.POOLED
        return tuple(found)

    bounds = sorted({bound for span in spans for bound in (span.start, span.end)})
    rows = []
    for found, group in groupby((Span(*ends) for ends in pairwise(bounds)), claims):
        pieces = list(group)
        if set(found) != {Claim.NONE}:
            rows.append(Row(Span(pieces[0].start, pieces[-1].end), found))
    return rows
