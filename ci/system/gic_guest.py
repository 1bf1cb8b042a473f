# SPDX-License-Identifier: GPL-2.0-only
"""Runs in root, and uses the GIC through /dev/mem. Usage: gic_guest.py ACTION [NUMBER...]"""

import mmap
import os
import sys

GICD, GICR, FRAME = 0x08000000, 0x080A0000, 0x10000
IGROUPR, ISENABLER, ICENABLER, ISPENDR, ICPENDR, ISACTIVER, ICACTIVER = range(0x80, 0x400, 0x80)
IPRIORITYR, ITARGETSR, ICFGR, SGIR, IROUTER = 0x400, 0x800, 0xC00, 0xF00, 0x6000
ONES = 0xFFFFFFFF


class Frame:
    def __init__(self, address):
        memory = os.open("/dev/mem", os.O_RDWR | os.O_SYNC)
        self.bytes = memoryview(mmap.mmap(memory, FRAME, offset=address))
        self.words = self.bytes.cast("I")

    def __getitem__(self, offset):
        return self.words[offset // 4]

    def __setitem__(self, offset, value):
        self.words[offset // 4] = value

    def get_bit(self, array, irq):
        return self[array + irq // 8] >> irq % 32 & 1

    def put_bit(self, array, irq):
        self[array + irq // 8] = 1 << irq % 32


gicd = Frame(GICD)
is_v2 = gicd[0xFE8] >> 4 == 2


def edge_bit(irq):
    return 2 << irq % 16 * 2


def settings(*irqs):
    for irq in irqs:
        edge = bool(gicd[ICFGR + irq // 4] & edge_bit(irq))
        priority = gicd.bytes[IPRIORITYR + irq]
        # On this board, a CPU's number is its affinity and that of its interface.
        route = gicd.bytes[ITARGETSR + irq].bit_length() - 1 if is_v2 else gicd[IROUTER + irq * 8]
        print(f"{irq}: enabled={gicd.get_bit(ISENABLER, irq)} {edge=} {priority=} {route=}")


def states(*irqs):
    print(*(gicd.get_bit(ISPENDR, irq) + 2 * gicd.get_bit(ISACTIVER, irq) for irq in irqs))


def hold(*irqs):
    """Give disabled interrupts the states 0, 1 (pending), 2 (active) and 3 (both) in turn."""
    for number, irq in enumerate(irqs):
        gicd.put_bit(ISPENDR if number & 1 else ICPENDR, irq)
        gicd.put_bit(ISACTIVER if number & 2 else ICACTIVER, irq)


def clear(*irqs):
    for irq in irqs:
        hold(irq)


def route(irq, cpu):
    if is_v2:
        gicd.bytes[ITARGETSR + irq] = 1 << cpu
    else:
        gicd[IROUTER + irq * 8] = cpu


def switch(irq, on):
    gicd.put_bit(ISENABLER if on else ICENABLER, irq)


def intrude(cpu, *irqs):
    """Write to all that belongs to that CPU and those interrupts, and print what reads as set."""
    for irq in irqs:
        for array in range(ISENABLER, IPRIORITYR, 0x80):
            if gicd.get_bit(array, irq):
                print(f"bit {irq} at {array:#x}")
            gicd.put_bit(array, irq)
        gicd.bytes[IPRIORITYR + irq] = 0x20
        gicd[ICFGR + irq // 4] |= edge_bit(irq)
        route(irq, 0)
    if is_v2:
        for sgi in range(16):
            gicd[SGIR] = 0x10000 << cpu | sgi
        return
    control, private = (Frame(GICR + (2 * cpu + n) * FRAME) for n in range(2))
    for offset in range(0, 0x1000, 4):
        if private[offset]:
            print(f"SGI frame at {offset:#x}")
        control[offset] = private[offset] = ONES


globals()[sys.argv[1]](*map(int, sys.argv[2:]))
