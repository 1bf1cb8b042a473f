# SPDX-License-Identifier: GPL-2.0-only
"""`jailhouse cell run`, and `cell linux` without a config."""

import os
from collections.abc import Callable, Sequence

from ... import abi
from ... import driver as this_machine
from ...check import check
from ...check.dma import UNPROTECTED
from ...descriptor import CellConfig
from ...driver import CellInfo, Driver
from .. import faults, formats, load, quantities, serving, terminal
from ..commands import DETACH, INMATE_CMDLINE, LINK_ADDRESS, NEW_NAME, RESTARTING, SAVE
from ..console import copy_log, current
from ..failure import About, Failure
from ..files import ELF_MAGIC, Source, open_source
from ..grammar import Arguments, Image
from ..lifecycle import flags
from ..placement import Piece
from ..signals import cleaning_up
from ..timing_advice import warn_of_colors
from ..wording import byte_size, number_list, state_name
from . import output
from .cells import PROGRAM_MEMORY, Wish
from .draft import CellDraft
from .live import Live, exclusively
from .recovery import ON_RESET
from .stock import BLOCK, PAGE

CMDLINE_OFFSET, LONGEST_CMDLINE = 0x1000, 1023
KERNELS = {
    formats.ARM64_KERNEL: "arm64",
    formats.ZBOOT_KERNEL: "arm64",
    formats.X86_KERNEL: "x86",
    formats.ARM_KERNEL: "arm",
    formats.RISCV_KERNEL: "riscv",
}


def run(arguments: Arguments) -> None:
    path, options = arguments.files[0], arguments.options
    wish = wish_from(arguments)
    images = [Image(path, is_string=False)]
    with About(path):
        sources = [open_source(path, load.PIPE_LIMIT)]
        if LINK_ADDRESS in options:
            images[0].address = quantities.address("--address", options[LINK_ADDRESS])
        fit(wish, sources[0], images[0].address)
    if INMATE_CMDLINE in options:
        images.append(Image(options[INMATE_CMDLINE], is_string=True))
        sources.append(cmdline_source(images[1].text))

    stem = os.path.basename(path).partition(".")[0]
    name = stem if stem[:1].isalpha() else "cell"

    def plan(config: CellConfig) -> list[Piece]:
        for cmdline in images[1:]:
            cmdline.address = config.cpu_reset_address + CMDLINE_OFFSET
        return load.plan(config, images, sources)

    launch(arguments, wish, name, plan)


def cmdline_source(text: str) -> Source:
    if (source := Source(os.fsencode(text) + b"\0")).size > LONGEST_CMDLINE + 1:
        raise Failure(f"an inmate takes a command line of {LONGEST_CMDLINE} bytes; shorten it")
    return source


def wish_from(arguments: Arguments) -> Wish:
    name = arguments.options.get(NEW_NAME)
    wish = Wish("" if name is None else quantities.cell_name(name), arguments.sequence)
    wish.recovery = wish.recovery.with_default(ON_RESET)
    return wish


def _not_a_program(kind: str) -> Failure:
    if kind == formats.CONFIG:
        return Failure(f'this is {kind}; pass it to "jailhouse cell create"')
    if kind not in KERNELS:
        return Failure(f"this is {kind}; pass a flat binary or an ELF file")
    arch = this_machine.ARCH
    if KERNELS[kind] == arch or (kind == formats.ZBOOT_KERNEL and arch == "riscv"):
        return Failure(f'this is {kind}; boot it with "jailhouse cell linux"')
    return Failure(f"this is {kind}, and this machine is {arch}; pass a program for {arch}")


def fit(wish: Wish, source: Source, address: int | None) -> None:
    """Make the cell suit the program."""
    kind = formats.identify(source)
    if kind and kind != formats.ELF:
        raise _not_a_program(kind)
    start = wish.entry = address or 0
    end = start + source.size
    if source.read(0, len(ELF_MAGIC)) == ELF_MAGIC:
        from ..elf import Executable

        program = Executable(source)
        start = min(segment.physical for segment in program.segments)
        end = max(segment.physical + segment.size for segment in program.segments)
        wish.entry, wish.is_aarch32 = program.entry, program.arch == "arm"
    if end > 1 << 48:
        raise Failure(f"it reaches to {end:#x}, beyond any machine's addresses; link it lower")
    wish.base = start - start % PAGE
    needed = end - wish.base + -end % PAGE
    if wish.memory and wish.memory < needed:
        raise Failure(f"it needs {byte_size(needed)} from {wish.base:#x} on; raise --memory")
    # A flat image does not say how much it needs after its end.
    wish.least = needed + -needed % BLOCK + BLOCK
    if not wish.memory and wish.least > PROGRAM_MEMORY:
        wish.memory = wish.least


def launch(
    arguments: Arguments, wish: Wish, name: str, plan: Callable[[CellConfig], Sequence[Piece]]
) -> None:
    """`name` is the default. `plan` says what to load, and may still refuse."""
    options = arguments.options
    with Driver() as driver, cleaning_up() as undo:
        with exclusively():
            live = Live(driver)
            if wish.name and live.unused_name(wish.name) != wish.name:
                raise Failure(
                    f'a cell named "{wish.name}" already exists; destroy it, or choose another name'
                )
            wish.name = wish.name or live.unused_name(name)
            if live.system.riscv_pmp_entries and not options.keys() & RESTARTING:
                # Unless it is asked for, the copy for a restart is not worth two entries of PMP.
                wish.recovery = wish.recovery._replace(restart="")
            draft = live.draft(wish)
            config = draft.config()
            pieces = plan(config)
            _warn_about_devices(live, wish, config)
            _warn_about_colors(live, config)
            if SAVE in options:
                draft.heading = (
                    f"A cell for {os.path.basename(arguments.files[0])} on {live.machine.model}."
                )
                output.save(options[SAVE], draft.name, draft)
            serving.check(driver, wish.service, config)
            cell = live.create(wish, config, undo, flags(arguments))
        serving.start(cell, wish.service)
        load.copy(driver, cell.id, pieces, flags(arguments))
        driver.start(cell.id, flags(arguments))
        if DETACH in options:
            undo.pop_all()
        else:
            _follow(driver, cell, draft, wish.is_linux)


def _warn_about_devices(live: Live, wish: Wish, config: CellConfig) -> None:
    """An access to a device that has no clock or power may hang the board."""
    if not wish.devices:
        return
    hardware = live.machine.survey()._replace(parameters=live.machine.parameters)
    paths = set(map(live.machine.device_name, wish.nodes))
    for device in hardware.devices:
        is_gated = device.has_gated_clock or device.has_power_domain
        if device.path in paths and device.enabled and is_gated:
            terminal.warn(
                f"Linux's driver may have switched off {device.path}, or do so as it is unbound; "
                "disable it in root's tree, and have the boot loader switch it on"
            )
    for finding in check(live.system, [config], hardware):
        if finding.rule in ("SWITCHED_OFF", UNPROTECTED):
            terminal.warn(finding.text)


def _warn_about_colors(live: Live, config: CellConfig) -> None:
    if config.colors:
        cells = [*live.cells(), config]
        warn_of_colors(check(live.system, cells), cells, len(cells) - 1)


def _follow(driver: Driver, cell: CellInfo, draft: CellDraft, is_linux: bool) -> None:
    memory = sum(region.span.size for region in draft.regions if region.flags & abi.MEM_LOADABLE)
    is_emulated = draft.uart and draft.console.address == draft.uart[0]
    terminal.complain(
        f'cell "{draft.name}" runs on CPU {number_list(draft.cpus)} with {byte_size(memory)}'
        f"{'' if is_emulated else f', and prints on {draft.console.note}'}; Ctrl-C destroys it",
        terminal.GREEN,
    )
    if is_linux:
        hint = f"to type into it, use --detach and then: jailhouse cell console {cell.id} --attach"
        terminal.complain(hint, terminal.GREEN)
    last = cell

    def runs() -> bool:
        nonlocal last
        last = current(driver, cell) or cell
        return state_name(last.state).startswith("running")

    copy_log(driver, cell, follow=runs)
    if state_name(last.state) in ("failed", "Comm ABI mismatch") or last.failed_cpus:
        frames = faults.locate(last, draft.config())
        cause = faults.describe(last.last_fault, frames) if last.num_faults else "it says so itself"
        if last.num_restarts:
            cause = cause if last.num_faults else "it kept ending its runs"
            cause += f"; after {last.num_restarts} restarts it is not restarted again"
        raise Failure(f'cell "{draft.name}" has failed: {cause}')
