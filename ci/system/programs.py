# SPDX-License-Identifier: GPL-2.0-only
"""Cells of a few instructions, for each port. Only a cell's first CPU runs them."""

import functools
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from ci.harness.arch import find_arch
from ci.ports import PORTS

ORDER, TEXT = 0x800, 0x1000
FAULT_PC, FAULT_ADDRESS = 0x100, 0x7A000000
STATE, MESSAGE, REPLY = 8, 12, 16
LOCKED, DENIED = 1, 2


@functools.cache
def assemble(source: str, arch: str = "arm64") -> bytes:
    triplet = find_arch(arch).triplet
    with tempfile.TemporaryDirectory() as directory:
        for command in (
            ["as", "-o", "code.o"],
            ["ld", "-Ttext=0", "-e0", "-o", "code.elf", "code.o"],
            ["objcopy", "-Obinary", "-j.text", "code.elf", "code"],
        ):
            command[0] = f"{triplet}-{command[0]}"
            subprocess.run(command, input=source + "\n", text=True, cwd=directory, check=True)
        return Path(directory, "code").read_bytes()


@dataclass(frozen=True)
class Programs:
    """A port supplies these macros. Most use a pointer, which `point` sets.

    begin; idle; jump LABEL; point ADDRESS; point_at LABEL
    point_into OFFSET                 of the cell's RAM
    point_comm OFFSET
    store VALUE; await_word           of 32 bits; the second waits until it is not 0
    putc VALUE; puts
    if_byte VALUE, LABEL              jumps if that is the one pointed at
    unless_zero END, LABEL            jumps unless all up to that offset is 0
    """

    arch: str
    macros: str

    def _make(self, source: str) -> bytes:
        return assemble(f"{self.macros}\nstart: begin\n{source}", self.arch)

    def idler(self) -> bytes:
        return self._make("idle")

    def printer(self, text: str) -> bytes:
        return self._make("point_at text; puts; idle; text:") + text.encode() + b"\0"

    def state_writer(self, state: int) -> bytes:
        return self._make(f"point_comm {STATE}; store {state}; idle")

    def stray(self) -> bytes:
        return self._make(f"point {FAULT_ADDRESS}; await_word")

    def answerer(self, reply: int, gate: int = 0) -> bytes:
        """Prints "?" for each message, then replies; with a gate, once that word is not 0."""
        wait = f"point {gate}; await_word" if gate else ""
        return self._make(_answer(reply, f"putc {ord('?')}; {wait}"))

    def zero_checker(self, start: int, end: int) -> bytes:
        """Prints "0" if all those bytes are, and else "1"."""
        return self._make(f"""
            point_into {start}; unless_zero {end}, found; putc {ord("0")}; idle
            found: putc {ord("1")}; idle""")

    def parrot(self) -> bytes:
        """Prints the string at TEXT. By the letter at ORDER, it then faults, vetoes or locks."""
        return self._make(f"""
            point_into {TEXT}; puts
            point_into {ORDER}
            if_byte {ord("f")}, stray; if_byte {ord("v")}, answer; if_byte {ord("l")}, lock
            idle
            stray: point {FAULT_ADDRESS}; jump fault
            lock: point_comm {STATE}; store {LOCKED}; idle
            .org {FAULT_PC}
            fault: store 0
            {_answer(DENIED)}""")


def _answer(reply: int, first: str = "") -> str:
    return f"""
        answer: point_comm {MESSAGE}; await_word
        {first}
        point_comm {MESSAGE}; store 0; point_comm {REPLY}; store {reply}
        jump answer"""


def _translated(arch: str) -> str:
    return rf"""
.macro point_into offset
    point \offset
.endm
.macro point_comm offset
    point {PORTS[arch].comm.virt_start}+\offset
.endm
"""


_ARM64 = r"""
.macro begin
.endm
.macro idle
1:  wfi; b 1b
.endm
.macro jump label
    b \label
.endm
.macro point address
    movz x19, #(\address) >> 16, lsl #16; movk x19, #(\address) & 0xffff
.endm
.macro point_at label
    adr x19, \label
.endm
.macro store value
    .if \value
    mov w20, #\value; dmb sy; str w20, [x19]
    .else
    str wzr, [x19]
    .endif
.endm
.macro await_word
1:  yield; ldr w20, [x19]; cbz w20, 1b
.endm
.macro putc value
    mov x0, #8; mov x1, #\value; hvc #0x4a48
.endm
.macro puts
1:  ldrb w1, [x19], #1; cbz w1, 2f
    mov x0, #8; hvc #0x4a48; b 1b
2:
.endm
.macro if_byte value, label
    ldrb w20, [x19]; cmp w20, #\value; b.eq \label
.endm
.macro unless_zero end, label
1:  ldr x20, [x19], #8; cbnz x20, \label
    cmp x19, #\end; b.lo 1b
.endm
"""

# In 32-bit protected mode, on QEMU's CPU, which is an AMD.
_X86 = r"""
.macro begin
    .code16
    mov $0x40000082, %eax; xor %ecx, %ecx; cpuid; mov %eax, %ebx
    mov $0x802, %ecx; rdmsr; cmp %eax, %ebx; je 2f
1:  hlt; jmp 1b
gdt: .word 23; .long gdt - start; .word 0
    .quad 0x00cf9b000000ffff, 0x00cf93000000ffff
2:  lgdtl gdt - start
    mov $0x11, %eax; mov %eax, %cr0
    ljmp $8, $3f - start
    .code32
3:  mov $16, %eax; mov %eax, %ds
.endm
.macro idle
1:  hlt; jmp 1b
.endm
.macro jump label
    jmp \label
.endm
.macro point address
    mov $(\address), %ebx
.endm
.macro point_at label
    mov $\label - start, %ebx
.endm
.macro store value
    movl $\value, (%ebx)
.endm
.macro await_word
1:  pause; cmpl $0, (%ebx); je 1b
.endm
.macro putc value
    mov $8, %eax; mov $\value, %edi; vmmcall
.endm
.macro puts
1:  movzbl (%ebx), %edi; inc %ebx; test %edi, %edi; jz 2f
    mov $8, %eax; vmmcall; jmp 1b
2:
.endm
.macro if_byte value, label
    cmpb $\value, (%ebx); je \label
.endm
.macro unless_zero end, label
1:  cmpl $0, (%ebx); jne \label
    add $4, %ebx; cmp $\end, %ebx; jb 1b
.endm
"""

# Without relaxation, it stays position-independent.
_RISCV = r"""
.option norelax
.macro begin
.endm
.macro idle
1:  wfi; j 1b
.endm
.macro jump label
    j \label
.endm
.macro point address
    li s1, \address
.endm
.macro point_into offset
    lla s1, start + \offset
.endm
.macro point_comm offset
    addi s1, a2, \offset
.endm
.macro point_at label
    lla s1, \label
.endm
.macro store value
    .if \value
    li s2, \value; fence; sw s2, (s1)
    .else
    sw zero, (s1)
    .endif
.endm
.macro await_word
1:  lw s2, (s1); beqz s2, 1b
.endm
.macro hypercall number
    li a7, 0x084a4843; li a6, \number; ecall
.endm
.macro putc value
    li a0, \value; hypercall 8
.endm
.macro puts
1:  lbu a0, (s1); addi s1, s1, 1; beqz a0, 2f
    hypercall 8; j 1b
2:
.endm
.macro if_byte value, label
    lbu s2, (s1); li s3, \value; beq s2, s3, \label
.endm
.macro unless_zero end, label
    lla s3, start + \end
1:  ld s2, (s1); addi s1, s1, 8; bnez s2, \label
    bltu s1, s3, 1b
.endm
"""

PROGRAMS = {
    name: Programs(name, macros)
    for name, macros in (
        ("arm64", _ARM64 + _translated("arm64")),
        ("x86", _X86 + _translated("x86")),
        ("riscv", _RISCV),
    )
}
