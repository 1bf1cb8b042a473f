# SPDX-License-Identifier: GPL-2.0-only
"""The boards' configs against Debian's trees. system/test_boards.py runs those that can run."""

import subprocess
import sys

import pytest

from ci.board_configs import SHIPPED
from ci.harness import SOURCE, build
from ci.harness.arch import DEFAULT_KERNEL, find_arch
from ci.harness.kernel import fetch_kernel


@pytest.mark.parametrize("board", SHIPPED, ids=lambda board: board.name)
def test_config_check_passes_and_each_file_says_where_it_has_run(board):
    tree = fetch_kernel(find_arch("arm64"), DEFAULT_KERNEL).trees / board.tree
    cells = [build() / f"configs/arm64/{name}.cell" for name in board.files]
    command = [sys.executable, SOURCE / "tools/jailhouse", "config", "check", "--dtb", tree, *cells]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    for name in board.files:
        assert board.status in (SOURCE / f"configs/arm64/{name}.c").read_text()[:200]
