# SPDX-License-Identifier: GPL-2.0-only
"""The firmware's RISC-V decoder, under sanitizers, against the disassembler of binutils.

SEED in the environment chooses other instructions of 32 bits.
"""

import os
import random
import re
import struct
import subprocess

import pytest

from ci.harness import SOURCE, host
from ci.harness.arch import find_arch

pytestmark = pytest.mark.riscv

ARCH = find_arch("riscv")
SIZES = {"b": 1, "h": 2, "w": 4, "d": 8}
ACCESS = re.compile(r"(?:c\.)?([ls])([bhwd])(u?)(?:sp)?\s+x(\d+),-?\d+\(x\d+\)")
SHORT = [word for word in range(0x10000) if word & 3 != 3]
NARROW = {word for word in SHORT if word & 0xE003 == 0x8000}
"""Where Zcb has its loads and stores."""


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    host.require_toolchain(ARCH)
    program = tmp_path_factory.mktemp("decoder") / "rig"
    flags = ["-O1", "-no-pie", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    flags += ["-Wall", "-Wextra", "-Werror", "-Ihypervisor", "-Ihypervisor/include"]
    source = "ci/tests/riscv_decode_rig.c"
    subprocess.run(["gcc", *flags, source, "-o", program], cwd=SOURCE, check=True)
    return program


def assemble(path, isa, words):
    source = "".join(f".insn {word:#x}\n" for word in words)
    command = [f"{ARCH.triplet}-as", f"-march={isa}", "-o", path]
    return subprocess.run(command, input=source, text=True, capture_output=True)


def meaning(text):
    """Size, register, whether it writes and whether it extends the sign; or None."""
    if not (match := ACCESS.match(text)):
        return None
    kind, width, is_unsigned, register = match.groups()
    return SIZES[width], int(register), kind == "s", kind == "l" and not is_unsigned


def compare(rig, isa, words, following=0):
    """Returns what those mean that are loads or stores. `following` is behind a short one."""
    path = rig.with_name("words.o")
    assert assemble(path, isa, words).stderr == ""
    command = [f"{ARCH.triplet}-objdump", "-dz", "-Mno-aliases,numeric", path]
    rows = re.findall(r"(?m)^ *\w+:\t(\w+) +\t(.*)", subprocess.check_output(command, text=True))
    assert [int(word, 16) for word, _ in rows[: len(words)]] == words

    questions = struct.pack(f"<{len(words)}I", *(following << 16 | word for word in words))
    run = subprocess.run([rig], input=questions, stdout=subprocess.PIPE, timeout=60, check=True)
    answers = [answer if answer[0] else None for answer in struct.iter_unpack("<2B2?", run.stdout)]
    for (word, text), answer in zip(rows[: len(words)], answers, strict=True):
        assert answer == meaning(text), f"{word} {text}"
    return set(filter(None, answers))


def test_every_instruction_of_16_bits_but_zcbs(rig):
    found = compare(rig, "rv64gc", [word for word in SHORT if word not in NARROW], 0xFFFF)
    assert len(found) == 2 * (31 + 32)  # no load has x0


def test_those_of_zcb(rig):
    if assemble(rig.with_name("probe.o"), "rv64gc_zcb", []).returncode:
        pytest.skip("binutils knows Zcb from version 2.41 on")
    assert len(compare(rig, "rv64gc_zcb", sorted(NARROW), 0xFFFF)) == 5 * 8


def test_instructions_of_32_bits(rig):
    chance = random.Random(os.environ.get("SEED", ""))
    # With all of bits 2 to 4 set, one would be longer.
    opcodes = [opcode for opcode in range(3, 128, 4) if opcode & 0x1C != 0x1C]
    opcodes += [0x03, 0x23] * 8
    words = [chance.getrandbits(25) << 7 | chance.choice(opcodes) for _ in range(40000)]
    assert len(compare(rig, "rv64gc", words)) == (7 + 4) * 32
