# SPDX-License-Identifier: GPL-2.0-only
"""make lint and make format."""

import subprocess
from collections.abc import Sequence
from pathlib import Path

from ci.harness import SOURCE, progress

from . import environment
from .tally import Tally

DIRECTORIES = (".ci", "ci", "configs", "driver", "hypervisor", "inmates", "opensbi", "tools")
TEST_DIRECTORIES = {"tests", "system"}
LANGUAGES = {".c": "c", ".h": "c", ".py": "python", ".sh": "shell"}


def _language(file: Path) -> str | None:
    # A build in the tree generates the last two.
    if file.is_symlink() or file.name.endswith(".mod.c") or ".objects" in file.parts:
        return None
    if file.suffix:
        return LANGUAGES.get(file.suffix)
    with file.open("rb") as text:
        first_line = text.readline(100).rstrip()
    if not first_line.startswith(b"#!"):
        return None
    return "python" if b"python" in first_line else "shell" if first_line.endswith(b"sh") else None


def _sources(language: str) -> list[Path]:
    files = (file for name in DIRECTORIES for file in (SOURCE / name).rglob("*") if file.is_file())
    return sorted(file.relative_to(SOURCE) for file in files if _language(file) == language)


def _run_all(commands: Sequence[tuple[str, Sequence[Path]]]) -> Tally:
    variables = environment.prepared()
    tally = Tally()
    for command, files in commands:
        if files:
            progress(f"{command} ({len(files)} files)")
            status = subprocess.call([*command.split(), *files], cwd=SOURCE, env=variables)
            tally += Tally(passed=int(status == 0)).given(status)
    return tally


def check() -> Tally:
    python = _sources("python")
    typed = [file for file in python if not TEST_DIRECTORIES.intersection(file.parts)]
    return _run_all(
        [
            ("ruff check --quiet", python),
            ("ruff format --quiet --diff", python),
            ("mypy --strict --scripts-are-modules --no-error-summary", typed),
            ("clang-format --dry-run --Werror", _sources("c")),
            ("shellcheck", _sources("shell")),
        ]
    )


def fix() -> int:
    python = _sources("python")
    tally = _run_all(
        [
            ("ruff check --quiet --fix-only", python),
            ("ruff format --quiet", python),
            ("clang-format -i", _sources("c")),
        ]
    )
    return int(tally.failed > 0)
