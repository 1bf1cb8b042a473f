# SPDX-License-Identifier: GPL-2.0-only
"""Who has what, once all the cells exist."""

import enum
from collections.abc import Iterable, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from ..descriptor import CellConfig, SystemConfig
from .findings import Subject
from .spans import Span, Spans


class Claim(enum.Enum):
    NONE = "nothing"
    OWNS = "owns"
    SHARES = "shares"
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
        self.cpus = _numbered([subject.config.cpus for subject in subjects])
        self.interrupts = _numbered([subject.irqs for subject in subjects])

        bus = [] if system.pci_is_virtual else [root.ecam]
        kept = [root.hypervisor, *root.gic]
        spans = [*bus, *kept, *(span for each in subjects for span in each.physical.values())]
        owned = [Spans([*bus, *root.physical.values()]), *(c.owned for c in others), Spans(kept)]
        self.memory = _rows(spans, owned, [Spans([]), *(c.shared for c in others), Spans([])])


def _numbered(lists: Sequence[Iterable[int]]) -> list[Row]:
    spans = [[Span(number, number + 1) for number in numbers] for numbers in (*lists, ())]
    nothing = [Spans([])] * len(spans)
    return _rows([span for some in spans for span in some], list(map(Spans, spans)), nothing)


def _rows(spans: Sequence[Span], owned: Sequence[Spans], shared: Sequence[Spans]) -> list[Row]:
    def claims(piece: Span) -> tuple[Claim, ...]:
        owns, shares = ([bool(some.find(piece)) for some in kind] for kind in (owned, shared))
        # Root gives way to any other owner.
        owns[0] &= not any(owns[1:])
        claimants = sum(own or share for own, share in zip(owns, shares, strict=True))
        owner = Claim.CONFLICT if claimants > 1 and not owns[0] else Claim.OWNS
        return tuple(
            owner if own else Claim.SHARES if share else Claim.NONE
            for own, share in zip(owns, shares, strict=True)
        )

    bounds = sorted({bound for span in spans for bound in (span.start, span.end)})
    rows = []
    for found, group in groupby((Span(*ends) for ends in pairwise(bounds)), claims):
        pieces = list(group)
        if set(found) != {Claim.NONE}:
            rows.append(Row(Span(pieces[0].start, pieces[-1].end), found))
    return rows
