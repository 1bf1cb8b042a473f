# SPDX-License-Identifier: GPL-2.0-only
"""Stages on the RISC-V boards."""

import pytest

from .rig import AIA_BOARD, BOARDS, PLIC_BOARD, PMP_BOARD, HartStage


@pytest.fixture(params=BOARDS)
def options(request):
    """Of the machine. A test has others by a parameter of this name."""
    return request.param


@pytest.fixture
def stage(boot, options):
    with HartStage(boot(**options)) as stage:
        yield stage


@pytest.fixture(params=[PLIC_BOARD, PMP_BOARD], ids=["h", "pmp"])
def plic(boot, request):
    with HartStage(boot(**request.param)) as stage:
        yield stage


@pytest.fixture
def aia(boot):
    with HartStage(boot(**AIA_BOARD)) as stage:
        yield stage
