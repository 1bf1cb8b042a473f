# SPDX-License-Identifier: GPL-2.0-only
"""An invented board, and `config create` on it."""

import functools
import shlex

from pyjailhouse.descriptor import CellConfig, SystemConfig

from .linux_samples import dtb

compiled = functools.cache(dtb)

BOARD = """/dts-v1/;
/memreserve/ 0xbff00000 0x100000;
/ {
    model = "Acme Rocket";
    compatible = "acme,rocket", "acme,chip";
    #address-cells = <2>;
    #size-cells = <2>;
    interrupt-parent = <&gic>;
    aliases { serial0 = &uart0; serial1 = &uart1; };
    chosen { stdout-path = "serial0:115200n8"; };
    ram: memory@80000000 { device_type = "memory"; reg = <0 0x80000000 0 0x40000000>; };
    reserved: reserved-memory {
        #address-cells = <2>;
        #size-cells = <2>;
        ranges;
        tee@be000000 { reg = <0 0xbe000000 0 0x1f00000>; no-map; };
        dsp@70000000 { reg = <0 0x70000000 0 0x100000>; no-map; };
    };
    psci: psci { compatible = "arm,psci-1.0"; method = "smc"; };
    cpus {
        #address-cells = <1>;
        #size-cells = <0>;
        cpu0: cpu@0 { device_type = "cpu"; reg = <0>; enable-method = "psci"; };
        cpu@1 { device_type = "cpu"; reg = <1>; enable-method = "psci"; };
        cpu@2 { device_type = "cpu"; reg = <2>; enable-method = "psci"; };
        cpu@3 { device_type = "cpu"; reg = <3>; enable-method = "psci"; };
    };
    timer { compatible = "arm,armv8-timer"; interrupts = <1 13 8 1 14 8 1 11 8 1 10 8>; };
    gic: gic@2000000 {
        compatible = "arm,gic-v3";
        reg = <0 0x2000000 0 0x10000>, <0 0x2100000 0 0x100000>;
        interrupts = <1 8 4>;
        interrupt-controller;
        #interrupt-cells = <3>;
        #address-cells = <0>;
    };
    soc: soc {
        compatible = "simple-bus";
        #address-cells = <1>;
        #size-cells = <1>;
        ranges = <0 0 0x30000000 0x1000000>;
        ccm: clocks@0 { compatible = "acme,ccm"; reg = <0 0x100>; #clock-cells = <1>; };
        uart0: serial@10000 {
            compatible = "snps,dw-apb-uart";
            reg = <0x10000 0x100>;
            reg-shift = <2>;
            interrupts = <0 10 4>;
        };
        uart1: serial@20000 {
            compatible = "fsl,imx6q-uart";
            reg = <0x20000 0x100>;
            interrupts = <0 11 4>;
            clocks = <&ccm 1>;
        };
        gpio: gpio@30000 {
            compatible = "acme,gpio";
            reg = <0x30000 0x100>;
            interrupts = <0 40 4>;
            interrupt-controller;
            #interrupt-cells = <2>;
        };
        pwm@30100 { compatible = "acme,pwm"; reg = <0x30100 0x20>; interrupts = <0 40 4>; };
        adc@40000 {
            compatible = "acme,adc";
            reg = <0x40000 0x1000>;
            interrupts-extended = <&gpio 3 1>;
        };
        sram@50000 { compatible = "mmio-sram"; reg = <0x50000 0x8000>; };
        i2c@60000 {
            compatible = "acme,i2c";
            reg = <0x60000 0x1000>;
            #address-cells = <1>;
            #size-cells = <0>;
            rtc@51 { compatible = "acme,rtc"; reg = <0x51>; };
        };
        board@800000 {
            compatible = "simple-bus";
            #address-cells = <2>;
            #size-cells = <1>;
            ranges = <3 0 0x800000 0x100000>;
            #interrupt-cells = <1>;
            interrupt-map-mask = <0 0 63>;
            interrupt-map = <0 0 1 &gic 0 38 4>, <0 0 2 &gic 0 39 4>;
            can@3,4000 {
                compatible = "acme,can";
                reg = <3 0x4000 0x1000>;
                interrupts = <2>;
                status = "disabled";
            };
        };
    };
    pcie@50000000 {
        compatible = "pci-host-ecam-generic";
        device_type = "pci";
        reg = <0 0x50000000 0 0x1000000>;
        #address-cells = <3>;
        #size-cells = <2>;
        ranges = <0x02000000 0 0 0 0x58000000 0 0x1000000>, <0x43000000 1 0 9 0 1 0>;
    };
};
"""


class Rig:
    def __init__(self, jailhouse, directory, board=BOARD):
        self.jailhouse, self.directory, self.board = jailhouse, directory, board

    def run(self, options="", *more, change=""):
        """`change` is source that follows the board's."""
        (self.directory / "board.dtb").write_bytes(compiled(self.board + change, "-@"))
        for earlier in self.directory.glob("out*"):
            earlier.unlink()
        words = ["--dtb", "board.dtb", "out.c", *shlex.split(options), *more]
        return self.jailhouse("config", "create", *words)

    def create(self, options="", *more, change=""):
        """Return the instructions."""
        outcome = self.run(options, *more, change=change)
        assert (outcome.status, outcome.stderr) == (0, "")
        return outcome.stdout

    def refusal(self, options="", *more, change=""):
        error = self.run(options, *more, change=change).error
        assert "; " in error
        assert not list(self.directory.glob("out*"))
        return error

    @property
    def system(self):
        return SystemConfig((self.directory / "out.cell").read_bytes())

    def cell(self, name):
        return CellConfig((self.directory / f"out-{name}.cell").read_bytes())


def regions(config):
    return {region.phys_start: (region.size, region.flags) for region in config.memory_regions}


def irqs(config):
    return [pin for chip in config.irqchips for pin in chip.pins()]
