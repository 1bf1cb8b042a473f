# SPDX-License-Identifier: GPL-2.0-only
"""An invented RISC-V board, with either kind of interrupt controller, and a kernel for it."""

import struct

from .linux_samples import MIB

EXTENSIONS = "i m a f d c h zicbom zihpm zkr shgatpa smaia ssaia sscofpmf sstc svpbmt xacme"
PLIC, APLIC, IMSIC = 0x0C000000, 0x0D000000, 0x28000000


def _hart(number):
    listed = ", ".join(f'"{name}"' for name in EXTENSIONS.split())
    return f"""
        cpu{number}: cpu@{number} {{
            device_type = "cpu";
            compatible = "acme,core", "riscv";
            reg = <{number}>;
            riscv,isa-base = "rv64i";
            riscv,isa-extensions = {listed};
            mmu-type = "riscv,sv48";
            hart{number}: interrupt-controller {{
                compatible = "riscv,cpu-intc";
                interrupt-controller;
                #interrupt-cells = <1>;
            }};
        }};"""


def _board(controllers, trigger, host):
    """Hart 0 only monitors, so Linux's CPUs 0 to 3 are the harts 1 to 4."""
    return f"""/dts-v1/;
/ {{
    model = "Acme Comet";
    compatible = "acme,comet";
    #address-cells = <2>;
    #size-cells = <2>;
    aliases {{ serial0 = &uart0; serial1 = &uart1; }};
    chosen {{ stdout-path = "serial0"; }};
    memory@80000000 {{ device_type = "memory"; reg = <0 0x80000000 0 0x40000000>; }};
    cpus {{
        #address-cells = <1>;
        #size-cells = <0>;
        timebase-frequency = <1000000>;
        {"".join(map(_hart, range(5)))}
    }};
    soc: soc {{
        compatible = "simple-bus";
        #address-cells = <1>;
        #size-cells = <1>;
        ranges = <0 0 0 0x80000000>;
        interrupt-parent = <&chip>;
        timer@2000000 {{ compatible = "sifive,clint0"; reg = <0x2000000 0x10000>; }};
        {controllers}
        iommu: iommu@3010000 {{
            compatible = "riscv,iommu";
            reg = <0x3010000 0x1000>;
            #iommu-cells = <1>;
        }};
        uart0: serial@10000000 {{
            compatible = "ns16550a";
            reg = <0x10000000 0x100>;
            interrupts = <10 {trigger}>;
        }};
        uart1: serial@10010000 {{
            compatible = "ns16550a";
            reg = <0x10010000 0x100>;
            interrupts = <11 {trigger}>;
        }};
        mac: ethernet@10020000 {{
            compatible = "acme,mac";
            reg = <0x10020000 0x1000>;
            interrupts = <140 {trigger}>;
            iommus = <&iommu 7>;
        }};
        pci@30000000 {{
            compatible = "pci-host-ecam-generic";
            device_type = "pci";
            reg = <0x30000000 0x1000000>;
            #address-cells = <3>;
            #size-cells = <2>;
            #interrupt-cells = <1>;
            ranges = <0x02000000 0 0x40000000 0x40000000 0 0x10000000>;
            interrupt-map-mask = <0 0 0 0>;
            interrupt-map = <0 0 0 0 &chip 139 {trigger}>;
            {host}
        }};
    }};
}};
&cpu0 {{ status = "disabled"; }};
"""


BOARDS = {
    "plic": _board(
        """chip: interrupt-controller@c000000 {
            compatible = "sifive,plic-1.0.0";
            reg = <0xc000000 0x400000>;
            riscv,ndev = <141>;
            interrupt-controller;
            #interrupt-cells = <1>;
            #address-cells = <0>;
            interrupts-extended = <&hart0 11>, <&hart1 11 &hart1 9>, <&hart2 11 &hart2 9>,
                <&hart3 11 &hart3 9>, <&hart4 11 &hart4 9>;
        };""",
        "",
        "",
    ),
    "aia": _board(
        """interrupt-controller@c000000 {
            compatible = "riscv,aplic";
            reg = <0xc000000 0x8000>;
            riscv,children = <&chip>;
        };
        chip: interrupt-controller@d000000 {
            compatible = "riscv,aplic";
            reg = <0xd000000 0x8000>;
            riscv,num-sources = <141>;
            msi-parent = <&imsic>;
            interrupt-controller;
            #interrupt-cells = <2>;
            #address-cells = <0>;
        };
        imsic: interrupt-controller@28000000 {
            compatible = "riscv,imsics";
            reg = <0x28000000 0x8000>, <0x29000000 0x8000>;
            riscv,num-ids = <255>;
            riscv,guest-index-bits = <2>;
            riscv,hart-index-bits = <1>;
            riscv,group-index-bits = <1>;
            interrupt-controller;
            #interrupt-cells = <0>;
            msi-controller;
            interrupts-extended = <&hart1 9 &hart2 9 &hart3 9 &hart4 9>;
        };""",
        "4",
        "msi-parent = <&imsic>;",
    ),
}


def image(size=0x3000, image_size=3 * MIB):
    header = struct.pack("<8x3Q24x4s4x", 2 * MIB, image_size, 0, b"RSC\x05")
    return header.ljust(size, b"\x13")
