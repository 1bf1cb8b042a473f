# SPDX-License-Identifier: GPL-2.0-only
"""SiP and trusted-OS calls.

QEMU answers each of them with NOT_SUPPORTED, as the hypervisor does one that it denies. So a
debugger plays the board's firmware: it notes the arguments at the hypervisor's SMC instruction, and
supplies the results behind it.
"""

import re
import struct
from dataclasses import replace
from pathlib import Path

import pytest

from ci import descriptors as d
from ci.bench.measure import build_module
from ci.harness import build, host

from .cli_rig import DIRECTORY, ENABLE, Shell
from .debugger import Debugger

SIP, TRUSTED_OS, YIELDING = 0xC2000010, 0xBF00FF01, 0x32010004
ALLOWED = [d.smc_allow(SIP, SIP + 1), d.smc_allow(YIELDING, YIELDING)]
NOT_SUPPORTED, SVE_HINT = 2**64 - 1, 0x10000
ARGUMENTS = [0xA5 << 56 | n for n in range(1, 18)]
RESULTS = [0x5A << 56 | 0x100 + n for n in range(18)]
DENIED = [NOT_SUPPORTED, *ARGUMENTS]
BLOCK, SHARED = 0x1000, 0x74000000
PATIENCE = 120

PAIRS = [f"x{n}, x{n + 1}, [x19, {8 * n}]" for n in range(0, 18, 2)]
LOAD, STORE = ("\n".join(f"{op} {pair}" for pair in PAIRS) for op in ("ldp", "stp"))

# Makes the calls whose registers are at BLOCK, up to a function of 0, and stores them in SHARED.
CALLER = f"""
    mov  x20, {BLOCK}
    mov  x21, {SHARED}
1:  mov  x19, x20
    {LOAD}
    cbz  x0, 2f
    smc  0
    mov  x19, x21
    {STORE}
    add  x20, x20, 144
    add  x21, x21, 144
    b    1b
2:  ldr  w0, =0x84000008
    smc  0
"""

# The same in AArch32, with r0 to r12 and in the same layout.
NARROW_CALLER = f"""
    .arch armv8-a
    mov  sp, #{BLOCK}
    mov  lr, #{SHARED}
1:  .irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12
    ldr  r\\n, [sp, #8 * \\n]
    .endr
    cmp  r0, #0
    ldreq r0, =0x84000008
    smc  #0
    .irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12
    str  r\\n, [lr, #8 * \\n]
    .endr
    add  sp, sp, #144
    add  lr, lr, #144
    b    1b
"""

READ_SHARED = f"""
import mmap, os
words = memoryview(mmap.mmap(os.open("/dev/mem", os.O_RDWR | os.O_SYNC), 4096, offset={SHARED}))
print(*words.cast("Q"))
"""


def low_halves(registers):
    return [value % 2**32 for value in registers]


def assemble(tools, source, directory):
    host.require({f"{tools}-as": f"binutils-{tools}"})
    (directory / "caller.s").write_text(source)
    host.run([f"{tools}-as", "caller.s", "-o", "caller.o"], directory)
    host.run([f"{tools}-objcopy", "-O", "binary", "caller.o", "caller.bin"], directory)
    return (directory / "caller.bin").read_bytes()


class Board:
    def __init__(self, shell: Shell, debugger: Debugger) -> None:
        symbols = host.run(["aarch64-linux-gnu-nm", build() / "hypervisor/jailhouse.elf"])
        self._smc = int(re.search(r"(\w+) T smc_exchange_call\n", symbols)[1], 16)
        self.shell, self._debugger = shell, debugger
        debugger.stop_at(self._smc)
        debugger.resume()

    def _go_on(self, stopped, then):
        self._debugger.stop_at(stopped, on=False)
        self._debugger.stop_at(then)
        self._debugger.resume()

    def answer(self, expected, arguments=ARGUMENTS):
        """The next calls to reach the firmware are these."""
        for function in expected:
            assert self._debugger.await_stop()[:18] == [function, *arguments]
            self._go_on(self._smc, self._smc + 4)
            assert self._debugger.await_stop()[0] == NOT_SUPPORTED
            self._debugger.set_registers(RESULTS)
            self._go_on(self._smc + 4, self._smc)

    def counters(self, name):
        counters = self.shell.json(f"cell stats {name}")["counters"]
        return counters["vmexits_smccc"], counters["vmexits_smc_denied"]

    def call_from_cell(self, records, functions, expected, narrow=False):
        """Return the registers after each call."""
        shell = self.shell
        blocks = [struct.pack("<18Q", function, *ARGUMENTS) for function in (*functions, 0)]
        shell.put("blocks", b"".join(blocks))
        cell = d.Cell(regions=[d.ram(), d.shared(SHARED)], records=records)
        shell.create(replace(cell, flags=cell.flags | d.AARCH32) if narrow else cell)
        shell.do(f"cell load inmate-demo {'narrow' if narrow else 'wide'}.bin blocks -a {BLOCK}")
        starting = shell.machine.start("jailhouse cell start inmate-demo")
        self.answer(expected, low_halves(ARGUMENTS[:7]) + [0] * 10 if narrow else ARGUMENTS)
        starting.wait().check()
        shell.wait_for_state(1, "shut down")
        words = list(map(int, shell.sh("python3 shared.py").check().stdout.split()))
        return [words[18 * n : 18 * n + 18] for n in range(len(functions))]

    def call_from_root(self, function, passes):
        parameters = ",".join(map(str, [function, *ARGUMENTS]))
        process = self.shell.machine.start(
            f"insmod {DIRECTORY}/root_smc.ko x={parameters} && "
            "cat /sys/module/root_smc/parameters/x && rmmod root_smc"
        )
        self.answer([function] * passes)
        return list(map(int, process.wait().check().stdout.split(",")))


@pytest.fixture(scope="module")
def board(boot, tmp_path_factory):
    directory = tmp_path_factory.mktemp("smc")
    machine = boot(qemu=f"-gdb unix:{directory}/gdb,server=on,wait=off")
    shell = Shell(machine)
    shell.put("wide.bin", assemble("aarch64-linux-gnu", CALLER, directory))
    shell.put("narrow.bin", assemble("arm-linux-gnueabihf", NARROW_CALLER, directory))
    shell.put("shared.py", READ_SHARED.encode())
    shell.put("root_smc.ko", build_module(machine.arch, Path(__file__).with_name("root_smc")))
    debugger = Debugger(directory / "gdb", PATIENCE)
    yield Board(shell, debugger)
    machine.close()
    debugger.close()


@pytest.fixture
def enabled(board):
    with board.shell.restoring() as shell:
        shell.do(ENABLE)
        yield board


def test_a_cells_calls_are_denied_and_counted(enabled):
    assert enabled.call_from_cell(None, [SIP, TRUSTED_OS, YIELDING], []) == [DENIED] * 3
    assert enabled.counters("inmate-demo") == (0, 3)


def test_those_that_it_lists_pass_with_all_registers(enabled):
    denied = [SIP - 1, SIP + 2, SIP & ~0x40000000, TRUSTED_OS, YIELDING & ~SVE_HINT]
    allowed = [SIP, SIP + 1 | SVE_HINT | 0x84 << 32, YIELDING]
    found = enabled.call_from_cell(ALLOWED, denied + allowed, [SIP, SIP + 1, YIELDING])
    assert found == [DENIED] * len(denied) + [RESULTS] * len(allowed)
    assert enabled.counters("inmate-demo") == (len(allowed), len(denied))


def test_in_aarch32_only_32_bit_calls_pass_and_with_eight_registers(enabled):
    found = enabled.call_from_cell(ALLOWED, [SIP, TRUSTED_OS, YIELDING], [YIELDING], narrow=True)
    expected = [DENIED[:13], DENIED[:13], RESULTS[:8] + ARGUMENTS[7:12]]
    assert [low_halves(call[:13]) for call in found] == list(map(low_halves, expected))


def test_roots_pass_unless_they_are_for_the_standard_services(enabled):
    for function in SIP, TRUSTED_OS:
        assert enabled.call_from_root(function, passes=True) == RESULTS
    for function in 0xC4000005, 0x84000050, 0x80000002, 0x95C1BA60:
        assert enabled.call_from_root(function, passes=False) == DENIED
    assert enabled.counters(0)[1] == 0


def test_a_list_limits_root_too(board):
    board.shell.put("system.cell", d.System(root=replace(d.ROOT, records=ALLOWED)))
    with board.shell.restoring() as shell:
        shell.do("enable system.cell")
        assert board.call_from_root(TRUSTED_OS, passes=False) == DENIED
        assert board.call_from_root(SIP, passes=True) == RESULTS
        assert board.counters(0)[1] == 1
