# SPDX-License-Identifier: GPL-2.0-only
"""`jailhouse hardware check`: what this machine lacks, and how to fix it."""

import os
import textwrap
from collections.abc import Iterator

from .. import terminal
from ..commands import JSON
from ..grammar import Arguments
from .common import MISSING, OK, SKIPPED, Verdict

STYLES = {OK: terminal.GREEN, MISSING: terminal.RED}
FEATURE_WIDTH = 32


def verdicts() -> Iterator[tuple[str, Verdict]]:
    processor = os.uname().machine
    if processor in ("aarch64", "armv8l"):
        from . import arm

        yield "Architecture arm64", Verdict()
        yield from arm.verdicts()
    elif processor == "x86_64":
        from . import pc

        yield "Architecture x86-64", Verdict()
        yield from pc.verdicts()
    elif processor == "riscv64":
        from . import riscv

        yield "Architecture riscv64", Verdict()
        yield from riscv.verdicts()
    else:
        advice = f"this machine is {processor}; run this on arm64, x86-64 or riscv64, or in ci/vm"
        yield "Architecture", Verdict(MISSING, advice)


def check(arguments: Arguments) -> None:
    found = list(verdicts())
    kinds = {verdict.availability for _, verdict in found}
    status = 2 if MISSING in kinds else 1 if SKIPPED in kinds else 0
    if JSON in arguments.options:
        features = [
            {"feature": name, "availability": kind, "advice": advice or None}
            for name, (kind, advice) in found
        ]
        terminal.write_json(
            {"result": ("passed", "incomplete", "failed")[status], "features": features}
        )
    else:
        terminal.write("".join(f"{line}\n" for line in _table(found, status)))
    if status:
        raise SystemExit(status)


def _table(found: list[tuple[str, Verdict]], status: int) -> Iterator[str]:
    yield f"{'Feature':{FEATURE_WIDTH}}Availability"
    for name, (kind, advice) in found:
        yield f"{name:{FEATURE_WIDTH}}{terminal.paint(kind, STYLES.get(kind, terminal.YELLOW))}"
        lines = textwrap.wrap(terminal.escape(advice), 76, break_on_hyphens=False)
        yield from (f"    {line}" for line in lines)
    yield ""
    yield "Check FAILED!" if status == 2 else "Check passed!"
    if status == 1:
        yield "But some checks were skipped, so enable may still be refused."
