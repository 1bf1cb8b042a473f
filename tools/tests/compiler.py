# SPDX-License-Identifier: GPL-2.0-only
"""Running the host's C compiler on our headers."""

import subprocess
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
INCLUDES = [f"-I{SOURCE}/hypervisor/include", f"-I{SOURCE}/driver"]


def run_c(directory: Path, headers: list[str], statements: list[str]) -> str:
    """Return what a main() of these statements prints."""
    lines = [f"#include <{header}>" for header in headers]
    lines += ["int printf(const char *, ...);", "int main(void) {", *statements, "}"]
    program = directory / "probe"
    command = ["gcc", *INCLUDES, "-xc", "-", "-o", program]
    subprocess.run(command, input="\n".join(lines), text=True, check=True)
    return subprocess.run([program], capture_output=True, text=True, check=True).stdout


def evaluate(directory: Path, headers: list[str], expressions) -> dict[str, int]:
    statements = [f'printf("%lld\\n", (long long)({text}));' for text in expressions]
    values = map(int, run_c(directory, headers, statements).split())
    return dict(zip(expressions, values, strict=True))
