# SPDX-License-Identifier: GPL-2.0-only
"""`cell linux`: its layout, its requests to the driver, and the commands of -w."""

import itertools
import os
import shlex
import signal
import subprocess
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ci import descriptors as d
from pyjailhouse import abi
from pyjailhouse.cli.devicetree import board
from pyjailhouse.cli.failure import Failure
from pyjailhouse.cli.files import Source
from pyjailhouse.cli.linux.image.kernel import Kernel
from pyjailhouse.cli.linux.image.layout import lay_out
from pyjailhouse.descriptor import CellConfig

from . import linux_samples as samples
from .conftest import Outcome
from .fakes import refuse
from .linux_rig import Rig
from .linux_samples import LINUX_RAM, LOADER_RAM, MIB, RAM_START, bank, cell, image

KERNEL = RAM_START + 2 * MIB
CREATE, LOAD, START = abi.CMD_CELL_CREATE, abi.CMD_CELL_LOAD, abi.CMD_CELL_START
BOOT = "-d own -i initrd --loader loader"


@pytest.fixture
def rig(jailhouse, tmp_path):
    return Rig(jailhouse, tmp_path)


def test_without_a_driver_it_writes_the_tree_and_the_commands(rig):
    assert rig.run(f"{BOOT} -w out") == Outcome(
        0,
        "jailhouse cell create config\n"
        "jailhouse cell load linux loader -a 0x0 -s 'kernel=0x90200000 dtb=0x90000000' -a 0x1000 "
        "out -a 0x90000000 Image -a 0x90200000 initrd -a 0x90206000\n"
        "jailhouse cell start linux\n",
    )
    assert rig.tree.cells("/chosen", "linux,initrd-start") == [0, 0x90206000]
    assert rig.tree.cells("/chosen", "linux,initrd-end") == [0, 0x90206000 + len(samples.cpio())]
    assert rig.tree.cells("/memory", "reg") == [0, RAM_START, 0, 64 * MIB]


@pytest.mark.parametrize(
    ("kernel", "options", "entry", "initrd"),
    [
        (image(), "-k 3", KERNEL, KERNEL + 0xC000),
        (image(), "-k3", KERNEL, KERNEL + 0xC000),
        (image(), "--kernel=010 -a arm64", KERNEL, KERNEL + 0x21000),
        (image(), "-k 0", KERNEL, KERNEL + 0x5000),
        (image(0x3001, image_size=0), "", KERNEL + 0x80000, KERNEL + 0x88000),
        (image(image_size=MIB + 1), "", KERNEL, KERNEL + MIB + 0x1000),
        (image(text_offset=0x80000, efi=False), "", KERNEL + 0x80000, KERNEL + 0x86000),
    ],
    ids=itertools.count(),
)
def test_kernel_and_initrd(rig, kernel, options, entry, initrd):
    rig.put(Image=kernel)
    addresses = rig.addresses(options)
    assert (addresses["Image"], addresses["initrd"]) == (entry, initrd)


@pytest.mark.parametrize(
    ("config", "tree"),
    [
        (cell(bank(0)), 0x2000),
        (cell(bank(), reset_address=RAM_START), RAM_START + 0x2000),
        (cell(bank(), reset_address=KERNEL), KERNEL + 0x2000),
        (cell(bank(), reset_address=RAM_START + 60 * MIB), RAM_START),
        (cell(LOADER_RAM, bank(0x40000000, 2 * MIB), bank()), RAM_START),
        (cell(LOADER_RAM, bank(0x40000000, flags=LINUX_RAM & ~d.LOADABLE), bank()), RAM_START),
        (cell(LOADER_RAM, bank(0x40000000, flags=LINUX_RAM & ~d.DMA), bank()), RAM_START),
        (cell(LOADER_RAM, bank(0x7FF00000), d.COMM), 0x80001000),
    ],
    ids=itertools.count(),
)
def test_the_first_ram_that_fits_is_used(rig, config, tree):
    rig.put(config=config)
    addresses = rig.addresses()
    assert (addresses["loader"], addresses["out"]) == (config.reset_address, tree)
    assert addresses["Image"] == (tree // (2 * MIB) + 1) * 2 * MIB


def test_the_gap_gives_way_unless_it_was_asked_for(rig):
    rig.put(config=cell(LOADER_RAM, bank(size=4 * MIB)), Image=image(MIB, MIB))
    refusal = rig.refusal("-d own -i initrd -k 1")
    assert rig.addresses()["initrd"] == KERNEL + MIB
    assert refusal == (
        f"the kernel (1.0 MiB in memory), tree ({len(rig.get('out'))} bytes) and initrd (0.1 MiB) "
        'need 4.1 MiB in one region, and the largest LOADABLE RAM of cell "linux" is '
        "0x90000000-0x903fffff (4 MiB); enlarge it in the config or with --memory, or lower -k"
    )


@pytest.mark.parametrize(
    ("config", "options", "words"),
    [
        (cell(LOADER_RAM, bank(size=2 * MIB + 0x4000)), "", "need 2.1 MiB in one region"),
        (cell(bank()), "", "config: the loader needs 8 KiB at the reset address, 0x0"),
        (cell(LOADER_RAM, d.ram(virt=RAM_START)), "", "config: the cell has no RAM"),
        (cell(cpus=[]), "", "config: the cell has no CPU"),
        (cell(architecture=d.ARM), "", "config: this config is for arm;"),
        (cell(), "-a arm", 'config: this config is for arm64, not "arm"'),
        (d.System(), "", "that of a system config"),
        (bytes(cell())[:150], "", "config: the descriptor is truncated"),
        (cell(), "-k -1", '-k is "-1"'),
        (cell(), "-k 1.5", '-k is "1.5"'),
        (cell(), f"-c {'x' * 2048}", "has 2048 bytes, and Linux takes 2047"),
        (cell(), "-i absent", "absent: cannot open it"),
        (cell(), "--board-dtb board", "leave out --dtb"),
        (cell(LOADER_RAM, bank(1 << 36, 1 << 36)), "-i initrd -k 3000000", "window of 32 GiB"),
    ],
    ids=itertools.count(),
)
def test_refusals(rig, config, options, words):
    rig.put(config=config)
    assert words in rig.refusal(f"-d own {options}")


@given(
    st.lists(st.tuples(st.integers(0, 1 << 15), st.integers(17, 1 << 15)), min_size=1, max_size=3),
    st.integers(0, 1 << 15),
    st.tuples(*(st.integers(1, 1 << bits) for bits in (21, 24, 24))),
    st.integers(0, 1 << 24),
    st.sampled_from([0, 0x80000]),
    st.none() | st.integers(0, 4),
)
def test_any_layout_obeys_the_boot_protocol(pages, reset, sizes, initrd, text_offset, factor):
    regions = [bank(start * d.PAGE, size * d.PAGE) for start, size in pages]
    config = CellConfig(bytes(cell(*regions, d.COMM, reset_address=reset * d.PAGE)))
    tree, file_size, bss = sizes
    source = Source(b"")
    source.size = file_size
    kernel = Kernel(source, text_offset, file_size + bss, False)
    try:
        layout = lay_out(config, tree, kernel, initrd, factor)
    except Failure as error:
        # The loader may cut a region in two, and alignment wastes up to 2 MiB.
        ample = tree + 3 * MIB + (1 + (factor or 0)) * (file_size + d.PAGE) + bss + initrd
        assert regions[-1].size < 2 * ample
        assert "enlarge it" in str(error)
        return
    parts = [(layout.tree, tree + d.PAGE), (layout.kernel, kernel.footprint)]
    parts += [(layout.initrd, initrd)] if initrd else []
    assert any(
        all(0 <= start - region.virt_start <= region.size - size for start, size in parts)
        for region in regions
    )
    for (start, size), (after, _) in itertools.pairwise(sorted([*parts, (reset * d.PAGE, 0x2000)])):
        assert start + size <= after
    assert (layout.tree % 8, layout.kernel % (2 * MIB)) == (0, text_offset)


def test_a_packed_kernel_is_written_out_for_cell_load(rig):
    rig.put(Image=samples.PACKERS["gzip"](image()))
    assert rig.addresses()["out.Image"] == KERNEL
    assert rig.get("out.Image") == image()


@pytest.mark.parametrize("name", ["7", "-x", "a b; $(c) 'd'", "\x1b[2J\n", "gr\xfc\xdf"])
def test_the_commands_name_any_cell(rig, name):
    rig.put(config=cell(name=name))
    commands = rig.run(f"{BOOT} -w out").stdout
    assert "\x1b" not in commands
    script = f"jailhouse() {{ printf '%s\\0' \"$@\"; }}\n{commands.splitlines()[2]}"
    words = subprocess.check_output(["bash", "-c", script]).decode().split("\0")[:-1]
    assert words == ["cell", "start", *["--name"] * (name in ("7", "-x")), name]


def test_it_writes_over_no_input(rig):
    assert "Image: this is one of the inputs" in rig.run("-d own -w Image").error
    assert rig.get("Image") == image()
    assert "absent/out: cannot write it" in rig.run("-d own -w absent/out").error


@pytest.fixture
def driver(kernel, monkeypatch):
    """One in which a cell that is created exists, as cell 1, and which fails where it is told."""
    change, query, command = kernel._change, kernel._query, kernel.command
    kernel.failures = {}

    def on_change(op, *details):
        if op in kernel.failures:
            raise kernel.failures[op]
        change(op, *details)
        if op == CREATE:
            kernel.add(1, cell())

    def on_query(op, *details):
        return (bytes(d.LINKED_SYSTEM), 0) if op == abi.CMD_SYSTEM_CONFIG else query(op, *details)

    def on_command(argument):
        command(argument)
        op, flags, _, *rest = abi.Command.unpack_from(argument)
        if op == CREATE:
            argument[: abi.Command.size] = abi.Command.pack(op, flags, 1, *rest)

    kernel._change, kernel._query, kernel.command = on_change, on_query, on_command
    return kernel


def operations(driver):
    return [(request.op, request.cell) for request in driver.requests]


def test_it_creates_loads_and_starts(rig, driver):
    assert rig.run(f"{BOOT} --dump-dtb dump --force") == Outcome(0)
    assert operations(driver) == [(CREATE, 0), (LOAD, 1), (START, 1)]
    assert {request.flags for request in driver.requests} == {abi.CMD_FORCE}
    on_reset = d.recovery(on_reset=d.RESTART, limit=5, backoff_ms=100)
    assert driver.requests[0].data == bytes(replace(cell(), records=[*cell().records, on_reset]))
    assert driver.requests[1].data == [
        (0, b"loader"),
        (0x1000, b"kernel=0x90200000 dtb=0x90000000\0"),
        (RAM_START, rig.get("dump")),
        (KERNEL, image()),
        (KERNEL + 0x6000, samples.cpio()),
    ]


def test_the_commands_of_w_make_the_same_requests(rig, driver):
    assert rig.run(BOOT) == Outcome(0)
    expected = driver.requests[1].data
    for line in rig.run(f"{BOOT} -w out").stdout.splitlines()[1:]:
        assert rig.jailhouse(*shlex.split(line)[1:]) == Outcome(0)
    assert driver.requests[-2].data == expected


def test_a_generated_tree_gets_fresh_seeds_that_no_file_has(rig, driver, monkeypatch):
    monkeypatch.setattr(board, "RUNNING_TREE", "board")
    monkeypatch.setattr(board, "RUNNING_CPUS", "cpus")
    seeds = set()
    for _ in range(2):
        assert rig.run("--loader loader --dump-dtb out") == Outcome(0)
        assert rig.tree.names("/chosen") == {"stdout-path"}
        rig.put(out=dict(driver.requests[-2].data)[RAM_START])
        seeds |= {tuple(rig.tree.cells("/chosen", name)) for name in ("kaslr-seed", "rng-seed")}
    assert sorted(map(len, seeds)) == [2, 2, 8, 8]


def test_an_existing_cell_is_reused(rig, driver):
    driver.add(5, replace(cell(), id=5))
    assert rig.run(BOOT) == Outcome(0)
    assert operations(driver) == [(LOAD, 5), (START, 5)]


def test_an_existing_cell_keeps_its_own_config(rig, driver):
    driver.add(5, cell(LOADER_RAM, bank(0xA0000000)))
    assert 'warning: cell "linux" exists with another config' in rig.run(BOOT).stderr
    assert dict(driver.requests[0].data)[0xA0200000] == image()


@pytest.mark.parametrize("step", [LOAD, START])
@pytest.mark.parametrize("existed", [False, True])
def test_a_failure_destroys_only_a_cell_that_it_created(rig, driver, step, existed):
    if existed:
        driver.add(1, cell())
    driver.failures[step] = refuse("NO_SUCH_NAME", cell=b"x")
    assert 'no cell named "x"' in rig.run(BOOT).error
    assert ((abi.CMD_CELL_DESTROY, 1) in operations(driver)) == (not existed)


def test_ctrl_c_during_create_leaves_no_cell(rig, driver):
    change = driver._change

    def interrupted(op, *details):
        change(op, *details)
        if op == CREATE:
            signal.raise_signal(signal.SIGINT)

    driver._change = interrupted
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        rig.run(BOOT)
    signal.signal(signal.SIGINT, previous)
    assert operations(driver) == [(CREATE, 0), (abi.CMD_CELL_DESTROY, 1)]


def test_swapped_arguments_and_a_pipe_for_w(rig):
    assert "this is a kernel;" in rig.jailhouse("cell", "linux", "Image", "config").error
    reader, writer = os.pipe()
    with open(writer, "wb") as pipe:
        pipe.write(samples.cpio())
    assert "save it to a file" in rig.refusal(f"-d own -i /dev/fd/{reader}")
    os.close(reader)


def test_ctrl_c_destroys_it_too(rig, driver):
    driver.failures[LOAD] = KeyboardInterrupt()
    with pytest.raises(KeyboardInterrupt):
        rig.run(BOOT)
    assert operations(driver) == [(CREATE, 0), (abi.CMD_CELL_DESTROY, 1)]


@pytest.mark.parametrize(
    ("files", "options", "words"),
    [
        ({"Image": image()[:-1]}, BOOT, "Image: it is truncated"),
        ({"initrd": samples.cpio()[:-20]}, BOOT, "initrd: it is truncated"),
        ({"config": cell(name="qemu-arm64")}, BOOT, "root"),
        ({"loader": bytes(0x2001)}, BOOT, "loader: it has 8193 bytes"),
        ({}, "-d own", "cannot find linux-loader.bin"),
        ({}, f"{BOOT} --dump-dtb .", ".: cannot write it"),
    ],
    ids=itertools.count(),
)
def test_a_refusal_comes_before_any_change(rig, driver, monkeypatch, files, options, words):
    monkeypatch.setattr("pyjailhouse.cli.places.LIBEXEC", ())
    rig.put(**files)
    assert words in rig.run(options).error
    assert driver.requests == []
