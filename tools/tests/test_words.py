# SPDX-License-Identifier: GPL-2.0-only
"""The words that RISC-V gets in place of a memoryview's behave as those do."""

import pytest

from pyjailhouse import words


@pytest.fixture(autouse=True, params=[False, True], ids=["memoryview", "ctypes"])
def copies_bytes(monkeypatch, request):
    monkeypatch.setattr(words, "COPIES_BYTES", request.param)


@pytest.mark.parametrize(("kind", "size"), [(words.longs, 8), (words.registers, 4)])
def test_each_is_a_word_of_the_memory(kind, size):
    memory = bytearray(3 * size)
    own, others = kind(memoryview(memory)), kind(memoryview(memory).toreadonly())
    own[0], own[1] = 0x10FFFF, 256**size - 1
    assert memory == (0x10FFFF).to_bytes(size, "little") + b"\xff" * size + bytes(size)
    assert (others[0], others[2]) == (0x10FFFF, 0)

    for target, index, value, error in (
        (own, 3, 0, IndexError),
        (own, 0, 256**size, ValueError),
        (own, 0, -1, ValueError),
        (others, 0, 0, TypeError),
    ):
        with pytest.raises(error):
            target[index] = value
    own.release()
    with pytest.raises(ValueError, match="released"):
        own[0]
