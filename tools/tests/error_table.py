# SPDX-License-Identifier: GPL-2.0-only
"""Rewrites the table in Documentation/errors.md: ci/run python3 -m tests.error_table"""

import re
from pathlib import Path

from pyjailhouse import diag

DOCUMENT = Path(__file__).resolve().parents[2] / "Documentation/errors.md"
MARKER = "<!-- The rest is generated from diag-codes.h. -->\n"
PLACEHOLDERS = {"item": "I", "cell": "NAME", "#x": "0x…", "arch": "ARCH", "errno": "REASON"}


def _markdown(*columns: str) -> str:
    def placeholder(match: re.Match[str]) -> str:
        return f"*{PLACEHOLDERS.get(match[1].rpartition(':')[2], 'N')}*"

    literal = " | ".join(re.sub(r"[*|<\\]", r"\\\g<0>", column) for column in columns)
    return re.sub(r"\{(.*?)\}", placeholder, literal)


def updated() -> str:
    rows = [
        f"| {e.number} | `{e.name}` | {e.errno_name} | {_markdown(e.message, e.fix)} |"
        for e in diag.read_table()
    ]
    head = DOCUMENT.read_text(encoding="utf-8").partition(MARKER)[0]
    titles = ["", "| Code | Name | errno | Message | Fix |", "|---|---|---|---|---|"]
    return head + MARKER + "".join(f"{line}\n" for line in (*titles, *rows))


if __name__ == "__main__":
    DOCUMENT.write_text(updated(), encoding="utf-8")
