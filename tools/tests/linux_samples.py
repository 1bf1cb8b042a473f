# SPDX-License-Identifier: GPL-2.0-only
"""Kernels, initrds, trees and configs for `cell linux`, made without its help."""

import bz2
import ctypes
import gzip
import lzma
import struct
import subprocess
from dataclasses import replace

from ci import descriptors as d
from ci.harness.cpio import Cpio

MIB = d.MIB
RAM_START = 0x90000000
LINUX_RAM = d.READ | d.WRITE | d.EXECUTE | d.DMA | d.LOADABLE
LOADER_RAM = d.ram(0x7FB00000, 64 * d.KIB, flags=LINUX_RAM)
MINIMAL_TREE = "/dts-v1/; / { #address-cells = <2>; #size-cells = <2>; };"


def bank(start=RAM_START, size=64 * MIB, flags=LINUX_RAM):
    return d.Region(start, start, size, flags)


def cell(*regions, **changes):
    """With an emulated UART, and unless regions are given, RAM for the loader and for Linux."""
    base = d.Cell(name="linux", cpus=[2, 3], irqs=[146], records=[d.emulated_uart(irq=146)])
    return replace(base, regions=regions or (LOADER_RAM, bank()), **changes)


def _pe(machine, size):
    section = struct.pack("<8s4I16x", b".text", 0, 0, size - 0x200, 0x200)
    return struct.pack("<4s2H12xH2x", b"PE\0\0", machine, 1, 8) + bytes(8) + section


def image(size=0x3000, image_size=0x5000, text_offset=0, flags=0xA, efi=True):
    start, fields = b"MZ" if efi else b"", (text_offset, image_size, flags)
    header = struct.pack("<8s3Q24x4sI", start, *fields, b"ARM\x64", 64 * efi)
    header += _pe(0xAA64, size) if efi else b""
    return (header + bytes(range(251)) * (size // 251 + 1))[:size]


def zboot(payload, name, machine=0xAA64):
    size = 0x200 + len(payload) + 0x100
    header = struct.pack("<8s2I8x32sII", b"MZ\0\0zimg", 0x200, len(payload), name.encode(), 0, 64)
    return ((header + _pe(machine, size)).ljust(0x200, b"\0") + payload).ljust(size, b"\xee")


def zstd(data):
    packed, libzstd = ctypes.create_string_buffer(len(data) + 4096), ctypes.CDLL("libzstd.so.1")
    sizes = ctypes.c_size_t(len(packed)), ctypes.c_size_t(len(data))
    size = libzstd.ZSTD_compress(packed, sizes[0], data, sizes[1], 1)
    assert size > 0
    return packed.raw[:size]


PACKERS = {
    "gzip": lambda data: gzip.compress(data, 1, mtime=0),
    "zstd": zstd,
    "xz": lambda data: lzma.compress(data, preset=0, check=lzma.CHECK_CRC32),
    "lzma": lambda data: lzma.compress(data, lzma.FORMAT_ALONE, preset=0),
    "bzip2": lambda data: bz2.compress(data, 1),
}


def elf(machine):
    return b"\x7fELF".ljust(18, b"\0") + struct.pack("<H", machine) + bytes(range(200))


def cpio(files=None):
    archive = Cpio()
    for name, data in (files or {"init": b"#!/bin/sh\n", "bin/sh": elf(183)}).items():
        archive.file(name, data)
    return bytes(archive)


def dtb(source, *options):
    command = ["dtc", "-q", *options]
    return subprocess.run(command, input=source.encode(), stdout=subprocess.PIPE, check=True).stdout


class TreeFile:
    """A .dtb file as dtc's tools see it."""

    def __init__(self, path):
        self.path = path

    def _get(self, *words):
        result = subprocess.run(["fdtget", self.path, *words], capture_output=True)
        return None if result.returncode else result.stdout.decode(errors="surrogateescape")[:-1]

    def children(self, node="/"):
        return self._get("-l", node).split()

    def names(self, node):
        return set(self._get("-p", node).split())

    def text(self, node, name):
        return self._get("-ts", node, name)

    def cells(self, node, name):
        words = self._get("-tx", node, name)
        return None if words is None else [int(word, 16) for word in words.split()]

    def source(self):
        """dtc must have nothing to warn about, but that /memory has no unit address."""
        command = ["dtc", "-Wno-unit_address_vs_reg", "-Idtb", "-Odts", self.path]
        result = subprocess.run(command, capture_output=True, text=True, check=True)
        assert result.stderr == ""
        return result.stdout


BOARD = """/dts-v1/;
/ {
    compatible = "vendor,board";
    #address-cells = <2>;
    #size-cells = <2>;
    interrupt-parent = <&gic>;
    aliases { serial3 = &uart1; };
    chosen { stdout-path = "serial3:9600n8"; bootargs = "root's own"; };
    memory@40000000 { device_type = "memory"; reg = <0 0x40000000 0 0x80000000>; };
    cpus {
        #address-cells = <2>;
        #size-cells = <0>;
        cpu-map { };
        cpu@0 { device_type = "cpu"; compatible = "arm,cortex-a53"; reg = <0 0>; };
        cpu@1 { device_type = "cpu"; compatible = "arm,cortex-a53"; reg = <0 1>; status = "fail"; };
        cpu@2 { device_type = "cpu"; compatible = "arm,cortex-a53"; reg = <0 2>; };
        cpu@100 {
            device_type = "cpu";
            compatible = "arm,cortex-a72";
            reg = <0 0x100>;
            enable-method = "spin-table";
            clocks = <&ccm 1>;
        };
        cpu@100000101 { device_type = "cpu"; compatible = "arm,cortex-a72"; reg = <1 0x101>; };
    };
    timer {
        compatible = "arm,armv8-timer";
        interrupts = <1 13 8 0>, <1 14 8 0>, <1 11 8 0>, <1 10 8 0>;
        fsl,erratum-a008585;
    };
    pmu { compatible = "arm,cortex-a53-pmu"; interrupts = <1 7 8 0>; };
    osc: osc { compatible = "fixed-clock"; #clock-cells = <0>; clock-frequency = <48000000>; };
    half: half {
        compatible = "fixed-factor-clock";
        #clock-cells = <0>;
        clocks = <&osc>;
        clock-div = <2>;
        clock-mult = <1>;
    };
    soc {
        compatible = "simple-bus";
        #address-cells = <1>;
        #size-cells = <1>;
        ranges = <0 0 0x8000000 0x8000000>;
        dma-coherent;
        gic: gic@0 {
            compatible = "arm,gic-v3";
            reg = <0 0x10000>, <0xa0000 0xf60000>, <0x10000 0x2000>;
            interrupt-controller;
            #interrupt-cells = <4>;
            interrupts = <1 9 4 0>;
            #address-cells = <1>;
            #size-cells = <1>;
            ranges;
            its@80000 { compatible = "arm,gic-v3-its"; reg = <0x80000 0x20000>; };
        };
        bus@2000000 {
            compatible = "vendor,bus", "simple-bus";
            reg = <0x2000000 0x100000>;
            #address-cells = <1>;
            #size-cells = <1>;
            ranges = <0x100000 0x2000000 0x100000>;
            ccm: ccm@100000 {
                compatible = "vendor,ccm";
                reg = <0x100000 0x1000>;
                #clock-cells = <1>;
                pins: pins { };
            };
            uart1: serial@101000 {
                compatible = "ns16550a";
                reg = <0x101000 0x100>;
                interrupts = <0 10 4 0>;
                clocks = <&half>;
                pinctrl-names = "default";
                pinctrl-0 = <&pins>;
            };
            spi@102000 { compatible = "vendor,spi"; reg = <0x102000 0x100>; status = "disabled"; };
            serial@102000 {
                compatible = "ns16550a";
                reg = <0x102000 0x100>;
                interrupts = <0 11 4 0>;
            };
            gpio: gpio@103000 {
                compatible = "vendor,gpio";
                reg = <0x103000 0x1000>;
                interrupts = <0 12 4 0>;
                interrupt-controller;
                #interrupt-cells = <2>;
                #address-cells = <0>;
            };
            i2c@104000 {
                compatible = "vendor,i2c";
                reg = <0x104000 0x1000>;
                interrupts-extended = <&gic 0 13 4 0>;
                clocks = <&ccm 7>;
                clock-names = "bus";
                status = "disabled";
                #address-cells = <1>;
                #size-cells = <0>;
                sensor@48 {
                    compatible = "vendor,sensor";
                    reg = <0x48>;
                    interrupt-parent = <&gpio>;
                    interrupts = <5 2>;
                };
            };
            can@105000 {
                compatible = "vendor,can";
                reg = <0x105000 0x200>;
                interrupts = <0 14 4 0>;
            };
            can@105200 {
                compatible = "vendor,can";
                reg = <0x105200 0x200>;
                interrupts = <0 15 4 0>;
            };
        };
    };
};
"""
