# SPDX-License-Identifier: GPL-2.0-only
"""`cell linux`: kernels and initrds in each form, whole and broken."""

import itertools
import random
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pyjailhouse.cli import library
from pyjailhouse.cli.failure import Failure
from pyjailhouse.cli.files import Source
from pyjailhouse.cli.linux.image import kernel as kernel_module
from pyjailhouse.cli.linux.image.kernel import read_kernel
from pyjailhouse.cli.linux.initrd import check_initrd

from . import linux_samples as samples
from .linux_rig import Rig
from .linux_samples import MIB, PACKERS, cpio, elf, image, zboot

gzip = PACKERS["gzip"]
FORMS = {
    "plain": bytes,
    **PACKERS,
    "zboot gzip": lambda data: zboot(gzip(data), "gzip"),
    "zboot zstd": lambda data: zboot(samples.zstd(data), "zstd22"),
    "gzip of zboot": lambda data: gzip(zboot(samples.zstd(data), "zstd")),
}
NOISE = random.Random(1).randbytes(MIB + 7)


@pytest.fixture
def rig(jailhouse, tmp_path):
    return Rig(jailhouse, tmp_path)


def magic(offset, text):
    return (bytes(offset) + text).ljust(0x1000, b"\0")


@pytest.mark.parametrize("form", FORMS)
def test_a_kernel_that_takes_several_steps_to_unpack(form):
    plain = image(3 * MIB, 5 * MIB) + NOISE
    kernel = read_kernel(Source(FORMS[form](plain)))
    assert kernel.image.read(0, 8 * MIB) == plain
    assert (kernel.footprint, kernel.was_packed) == (5 * MIB, form != "plain")


def test_a_signature_may_follow_a_compressed_kernel():
    assert read_kernel(Source(gzip(image()) + b"signed")).image.size == len(image())


@pytest.mark.parametrize(
    ("kernel", "words"),
    [
        (image()[:0x2000], "truncated: it has 8192 bytes, and its headers call for 12288"),
        (gzip(image()[:0x2000]), "truncated: it has 8192 bytes"),
        (gzip(image())[:100], "truncated: its gzip data is unfinished after 100 bytes"),
        (gzip(image())[:-8] + bytes(8), "its gzip data is damaged"),
        (samples.zstd(image())[:4] + NOISE[:99], "its zstd data is damaged"),
        (image(flags=0xB), "big-endian"),
        (image(text_offset=5), "text_offset is 0x5"),
        (magic(0x202, b"HdrS"), "this is an x86 kernel"),
        (magic(0x24, b"\x18\x28\x6f\x01"), "this is a 32-bit Arm kernel"),
        (gzip(magic(0x38, b"RSC\x05")), "this holds a RISC-V kernel"),
        (zboot(gzip(image()), "gzip", machine=0x6264), "this kernel is for LoongArch"),
        (zboot(b"\x02\x21\x4c\x18", "lz4"), "compressed with lz4"),
        (elf(183), "this is an ELF file, not an arm64 Image; use arch/arm64/boot/Image"),
        (gzip(cpio()), "pass an initrd with --initrd"),
        (magic(0, b"\x27\x05\x19\x56"), "a U-Boot image"),
        (magic(0, b"MZ"), "unified kernel image"),
        (b"hello", "lacks the Image header"),
        (b"", "the file is empty"),
    ],
    ids=itertools.count(),
)
def test_bad_kernels(rig, kernel, words):
    rig.put(Image=kernel)
    assert rig.refusal().startswith("Image: ")
    assert words in rig.refusal()


def test_unpacking_has_a_limit(rig, monkeypatch):
    monkeypatch.setattr(kernel_module, "MOST_UNPACKED", MIB)
    rig.put(Image=gzip(image(3 * MIB)))
    assert "it unpacks to more than 1 MiB" in rig.refusal()


def test_without_libzstd_only_a_kernel_is_refused(monkeypatch):
    kernel, initrd, load = samples.zstd(image()), samples.zstd(cpio()), library.load
    monkeypatch.setattr(library, "load", lambda name, package: load(f"absent-{name}", package))
    check_initrd(Source(initrd), "arm64")
    with pytest.raises(Failure, match=r"compressed with zstd.*libzstd1"):
        read_kernel(Source(kernel))


@given(st.sampled_from(list(FORMS)), st.integers(0x200, 0x4000), st.data())
def test_a_whole_kernel_is_taken_and_any_part_of_one_refused(form, size, data):
    plain = image(size, data.draw(st.integers(1, 1 << 30)))
    file = FORMS[form](plain)
    assert read_kernel(Source(file)).image.read(0, size + 1) == plain
    with pytest.raises(Failure, match="; "):
        read_kernel(Source(file[: data.draw(st.integers(1, len(file) - 1))]))


def damaged(file, changes):
    data = bytearray(file)
    for position, value in changes:
        data[position % len(data)] = value
    return Source(bytes(data))


CHANGES = st.lists(st.tuples(st.integers(0, 0x280), st.integers(0, 255)), min_size=1, max_size=6)


@given(st.sampled_from(list(FORMS)), CHANGES)
def test_a_damaged_kernel_is_refused_or_has_a_usable_header(form, changes):
    with suppress(Failure):
        kernel = read_kernel(damaged(FORMS[form](image()), changes))
        assert kernel.image.read(0x38, 4) == b"ARM\x64"
        assert kernel.footprint >= kernel.image.size
        assert kernel.text_offset % 0x1000 == 0


FOREIGN = cpio({"init": b"#!/bin/sh\n", "usr/bin/busybox": elf(62), "lib/firmware/x": elf(40)})


@pytest.mark.parametrize(
    "initrd",
    [
        *(pack(cpio({"big": NOISE, "init": elf(183)})) for pack in PACKERS.values()),
        cpio({"kernel/acpi": b"x"}) + bytes(500) + samples.zstd(cpio()) + gzip(cpio()) + cpio(),
        cpio({"bin/sh": elf(40)}),
        FOREIGN + cpio(),
        FOREIGN + b"\x02\x21\x4c\x18 lz4, which may hold the real programs",
        cpio({"lib/firmware/dsp": elf(94)}),
        gzip(cpio()) + b"key = value\n#BOOTCONFIG\n",
        gzip(magic(0x438, b"\x53\xef")),
        b"hsqs" + NOISE,
    ],
    ids=itertools.count(),
)
def test_good_initrds(rig, initrd):
    rig.put(initrd=initrd)
    assert "initrd" in rig.addresses()


@pytest.mark.parametrize(
    ("initrd", "words"),
    [
        (FOREIGN, "its programs, such as usr/bin/busybox, are for x86-64"),
        (cpio({"a": b"b"}) + samples.zstd(FOREIGN), "are for x86-64"),
        (gzip(cpio({"./init": elf(243)})), "such as init, are for RISC-V"),
        (cpio({"a": NOISE})[:5000], "ends after 5000 bytes, in an entry that runs to 1048695"),
        (cpio() + PACKERS["xz"](cpio())[:-3], "its xz data is unfinished"),
        (cpio()[:54] + b"zz" + cpio()[56:], "a cpio archive in it is damaged at byte 0"),
        (image(), "this is an arm64 kernel, not an initrd"),
        (b"\x27\x05\x19\x56".ljust(64) + gzip(cpio()), "U-Boot header"),
    ],
    ids=itertools.count(),
)
def test_bad_initrds(rig, initrd, words):
    rig.put(initrd=initrd)
    assert rig.refusal().startswith("initrd: ")
    assert words in rig.refusal()


@given(st.sampled_from(list(PACKERS)), st.data())
def test_any_part_of_a_compressed_initrd_is_refused(name, data):
    file = PACKERS[name](cpio())
    with pytest.raises(Failure, match="truncated"):
        check_initrd(Source(file[: data.draw(st.integers(6, len(file) - 1))]), "arm64")


@given(st.sampled_from([bytes, *PACKERS.values()]), CHANGES)
def test_a_damaged_initrd_passes_or_gets_a_fix(pack, changes):
    try:
        check_initrd(damaged(pack(cpio()), changes), "arm64")
    except Failure as error:
        assert "; " in str(error)
