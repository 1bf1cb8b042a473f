# SPDX-License-Identifier: GPL-2.0-only
"""`jailhouse config create` and `config collect`."""

import os
from collections.abc import Sequence

from ... import driver
from ...check import check
from ...check.form import MAX_LINKS, MAX_PEERS
from ...check.spans import Span
from ...check.timing import TRUST
from .. import commands, quantities, terminal
from ..commands import CELL_NAME, CPUS, DEVICE, FOR_LINUX, FROM_ARCHIVE, FROM_DTB, LINK, MEMORY
from ..failure import Failure
from ..files import write_file
from ..grammar import Arguments, Option, UsageError
from ..wording import byte_size
from . import links, machine, output, system
from .cells import Wish, draft_cell
from .draft import CellDraft, Console, SystemDraft
from .linux_state import ENABLED, read_below
from .machine import Machine
from .stock import BLOCK, Stock
from .timing import Timing, from_options

INMATE_MEMORY = 76 << 20
LEAST_OWN, LEAST_FOR_LINUX = 512 << 10, 48 << 20
ROOT = "root"
SHAPING = (commands.SLOTS, commands.TRANSPORT, commands.PRIVATE, *commands.ELASTIC)
SAID_OTHERWISE = ("STILL_ENABLED", "SWITCHED_OFF", "NO_MONITOR", "CPUS", *TRUST)
"""The instructions for booting answer the first three, and only offline CPUs are left out.
What a cell is trusted with heads its file."""


def collect(arguments: Arguments) -> None:
    from . import archive

    machine.require_description()
    files = read_below("/", archive.FILES[driver.ARCH], archive.LARGEST)
    write_file(arguments.files[0], archive.pack(files), [])


def create(arguments: Arguments) -> None:
    options, path = arguments.options, arguments.files[0]
    if commands.COLLECTOR in options:
        from .archive import SCRIPT

        write_file(path, SCRIPT.encode(), [])
        return
    if path.endswith(".cell"):
        raise Failure(f"{path}: name the C file, {path[:-3]}; the .cell file is written beside it")
    wishes = _wishes(arguments.sequence)
    board = _machine(arguments)
    root, cells, instructions = generate(board, arguments, wishes)

    stem = path.removesuffix(".c")
    paths = [f"{stem}-{output.file_name(cell.name)}.c" for cell in cells]
    if len(set(paths)) < len(paths):
        raise Failure("two cells' names would give the same file name; name them in plain letters")
    inputs = [options.get(FROM_DTB, ""), options.get(FROM_ARCHIVE, "")]
    root.root.heading = f"The system config for {board.model}.\n\n{instructions}".rstrip()
    output.write_config(path, root, inputs)
    for cell_path, cell, wish in zip(paths, cells, wishes, strict=True):
        kind = "Linux" if wish.is_linux else "a bare-metal program or an RTOS"
        cell.heading = f"A cell for {kind}, to go with {os.path.basename(path)}."
        output.write_config(cell_path, cell, inputs)
    terminal.write(terminal.escape(instructions, keep="\n"))


def _machine(arguments: Arguments) -> Machine:
    options = arguments.options
    if FROM_DTB in options and FROM_ARCHIVE in options:
        raise UsageError("--dtb and --root each name a board; use one")
    if FROM_DTB in options:
        board = machine.from_tree(options[FROM_DTB])
    elif options.get(FROM_ARCHIVE, "/") != "/":
        board = machine.from_archive(options[FROM_ARCHIVE])
    else:
        board = machine.running()
    if board.linux.text(ENABLED) == "1":
        raise Failure(
            "with the hypervisor enabled, Linux does not show all that the board has; "
            'run "jailhouse disable" there first'
        )
    board.require_hypervisor_support(commands.PSCI in options)
    board.memory_map = [
        span
        for option, value in arguments.sequence
        if option is commands.MEMORY_MAP
        for span in quantities.ranges("--memory-map", value)
    ]
    return board


def _wishes(sequence: Sequence[tuple[Option, str]]) -> list[Wish]:
    groups: list[tuple[str, list[tuple[Option, str]]]] = []
    for option, value in sequence:
        if option is CELL_NAME:
            if value == ROOT or value in dict(groups):
                raise Failure(f'there is a cell "{value}" already; choose another name')
            groups.append((quantities.cell_name(value), []))
        elif option in (
            CPUS,
            MEMORY,
            DEVICE,
            FOR_LINUX,
            *commands.TIMING,
            *SHAPING,
            *commands.RECOVERY,
            commands.PARTNER,
        ):
            if not groups:
                raise UsageError(f"{option.spellings[-1]} comes after the --cell that it describes")
            groups[-1][1].append((option, value))
    return [Wish(*group) for group in groups]


def _links(arguments: Arguments, board: Machine, wishes: Sequence[Wish]) -> list[links.Link]:
    root, bdfs = board.root_name, board.link_bdfs()[:MAX_LINKS]
    names = {root: root, ROOT: root} | {wish.name: wish.name for wish in wishes}
    found: list[links.Link] = []
    texts = [value for option, value in arguments.sequence if option is LINK]
    if len(texts) > len(bdfs):
        raise Failure(f"there are {len(texts)} links, and {len(bdfs)} fit; let peers share one")
    for text, bdf in zip(texts, bdfs, strict=False):
        listed, colon, size = text.rpartition(":")
        if not colon or text.rpartition(",")[2] in names:
            listed, size = text, str(links.OUTPUT_SIZE)
        words = [word if word in names else word.strip() for word in listed.split(",")]
        if unknown := [word for word in words if word not in names]:
            known = ", ".join([ROOT, *(wish.name for wish in wishes)])
            raise Failure(f'--link names "{unknown[0]}", which is no cell; choose from: {known}')
        peers = [names[word] for word in words]
        if not 2 <= len(set(peers)) == len(peers) <= MAX_PEERS:
            raise Failure(
                f'--link is "{text}"; name 2 to {MAX_PEERS} different cells, as in root,a'
            )
        output_size = quantities.size("a link's size", size)
        found.append(links.Link(len(found), peers, output_size, bdf, board.link_vectors))
    return found


def _in_blocks(size: int) -> int:
    return size + -size % BLOCK


def _needed(board: Machine, wishes: Sequence[Wish]) -> int:
    """The RAM that the cells take. Those with different colours share theirs."""
    trial, top, plain = Stock([], [Span(0, 1 << 62)], [], ""), 1 << 62, 0
    for wish in wishes:
        plain += _in_blocks(wish.window_size) + _in_blocks(board.extra_ram(wish))
        if pattern := wish.timing_on(board).pattern:
            trial.take_colors(wish.size, pattern, wish.name)
        elif wish.sharing.minimum:
            trial.take_pool(wish.sharing.pool, wish.size, wish.shares_ram, wish.name)
        else:
            plain += _in_blocks(wish.size)
    pools = sum(_in_blocks(pool.size) for pool in trial.pools.values())
    return plain + pools + _in_blocks(top - trial.ram[0].end)


def _own_size(board: Machine, arguments: Arguments, wishes: Sequence[Wish], timing: Timing) -> int:
    own = board.hypervisor_size(sum(wish.size for wish in wishes if wish.timing.colors))
    if commands.MEM_HV in arguments.options:
        own = quantities.size("--mem-hv", arguments.options[commands.MEM_HV])
        if own < LEAST_OWN:
            raise Failure(
                f"--mem-hv is {byte_size(own)}, too little for any board; give 1M or more"
            )
    return system.with_colors(own, timing)


def _ram(
    board: Machine, arguments: Arguments, own: int, needed: int
) -> tuple[Span, list[Span], Span | None]:
    """Return the hypervisor's RAM, the cells', and what has yet to be set aside."""
    options = arguments.options
    quarter = sum(bank.size for bank in board.installed_ram()) // 4
    for_cells = max(needed, min(INMATE_MEMORY, quarter))
    if commands.MEM_INMATES in options:
        for_cells = quantities.size("--mem-inmates", options[commands.MEM_INMATES])
        if for_cells < needed:
            raise Failure(f"the cells and links need {byte_size(needed)}; raise --mem-inmates")
        needed = for_cells

    stock, reserve = Stock([], board.set_aside(warn=True), [], ""), None
    if stock.largest_ram() < _in_blocks(own) + needed:
        reserve = board.propose(_in_blocks(own) + _in_blocks(for_cells))
        stock.ram = [reserve]
    return stock.take_ram(own, "the hypervisor", board.hypervisor_is_on_top), stock.ram, reserve


def _question(board: Machine, wishes: Sequence[Wish]) -> None:
    """What the checker would not find, or would not say in the user's terms."""
    owners: dict[str, Wish] = {}
    for wish in wishes:
        if wish.is_linux and wish.size < LEAST_FOR_LINUX:
            terminal.warn(
                f'cell "{wish.name}" has {byte_size(wish.size)}, in which only a very small '
                "kernel boots; raise --memory"
            )
        for name in wish.nodes:
            if (owner := owners.setdefault(board.device_name(name), wish)) is not wish:
                raise Failure(
                    f'cells "{owner.name}" and "{wish.name}" both have {name}; choose one'
                )
            if board.is_console(name):
                terminal.warn(
                    f"{name} is the machine's console, and Linux faults if it still prints there; "
                    "name another UART, or move Linux's console"
                )


def generate(
    board: Machine, arguments: Arguments, wishes: Sequence[Wish]
) -> tuple[SystemDraft, list[CellDraft], str]:
    """Return the configs, which have passed the checker, and how to boot with them."""
    _question(board, wishes)
    wanted = _links(arguments, board, wishes)
    timing = from_options(arguments.sequence, for_system=True).for_root(board)
    own = _own_size(board, arguments, wishes, timing)
    needed = _needed(board, wishes) + _in_blocks(sum(link.size for link in wanted))
    hypervisor, for_cells, reserve = _ram(board, arguments, own, needed)
    stock = Stock(board.cpus(), for_cells, [], "raise --mem-inmates")
    placed = [
        link._replace(start=stock.take_ram(link.size, link.title, from_top=True).start)
        for link in wanted
    ]

    root = board.draft_system(timing, hypervisor, stock.ram, [link.span for link in placed])
    if (console := arguments.options.get(commands.CONSOLE)) is not None:
        root.console = Console() if console == "none" else board.console_named(console)
    config = root.config()
    stock.irqs = board.spare_irqs(config)
    stock.keep_root_irq(board.calling_irqs(config))
    for link in placed:
        if root.root.name in link.peers:
            links.add_end(root.root, link, link.start)
    links.add_interrupts(root.root, stock)

    config = root.config()
    stock.reserve_cpus([cpu for wish in wishes for cpu in wish.named_cpus])
    cells = [
        draft_cell(board, config, stock, wish, [link for link in placed if wish.name in link.peers])
        for wish in wishes
    ]
    findings = check(config, [cell.config() for cell in cells], board.survey())
    for finding in sorted(findings, key=lambda finding: not finding.is_error):
        text = f'cell "{[root.root, *cells][finding.config].name}": {finding.text}'
        if finding.is_error:
            raise Failure(text)
        if finding.rule not in SAID_OTHERWISE:
            terminal.warn(text)
    return root, cells, board.instructions(reserve, [n for wish in wishes for n in wish.nodes])
