# SPDX-License-Identifier: GPL-2.0-only
"""Each demo, as `make demo` runs it. A demo checks what it shows."""

import pytest

from ci.harness.arch import find_arch
from ci.targets import demo

from .conftest import DEFAULTS


@pytest.mark.parametrize("name", demo.modules())
def test_demo(name, capsys):
    assert demo.run(name, find_arch(DEFAULTS["arch"])) == 0
    assert "$ jailhouse disable\n" in capsys.readouterr().out
