# SPDX-License-Identifier: GPL-2.0-only
"""A device of the board that a user names, and what a cell needs to have it."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from ....check.form import WIDTHS
from ....check.spans import Span, Spans, merged, without
from ... import terminal
from ...devicetree.board import Board
from ...devicetree.tree import Node
from ...failure import Failure
from ..draft import REGISTERS, Region
from ..stock import PAGE

if TYPE_CHECKING:
    from .machine import BoardMachine

TREE_DIRECTORIES = ("/proc/device-tree", "/sys/firmware/devicetree/base")


def find_device(board: Board, typed: str) -> Node:
    """By its path, alias or label; by its name, with or without the address; or by Linux's."""
    text = typed.strip()
    for directory in TREE_DIRECTORIES:
        text = text.removeprefix(directory)
    text = text.removeprefix("&").rstrip("/")
    label = "".join((board.root.child("__symbols__") or Node("")).strings(text))
    if text and (node := board.find(text) or board.find(label)):
        return _usable(board, node)

    names: dict[str, list[Node]] = {}
    for node in board.devices():
        if spans := board.spans(node):
            stem = node.name.partition("@")[0]
            for name in {node.name, stem, f"{spans[0].start:x}.{stem}", f"{spans[0].start:#x}"}:
                names.setdefault(name.lower(), []).append(node)
    nodes = names.get(text.lower().removeprefix("/"), [])
    if len(nodes) == 1:
        return nodes[0]
    if nodes:
        listed = ", ".join(node.path for node in nodes[:6]) + ", ..." * (len(nodes) > 6)
        raise Failure(f'{len(nodes)} devices are called "{typed}"; choose from {listed}')
    if re.fullmatch(r"[0-9a-fA-F., ]+:[0-9a-fA-F:., ]+", text):
        raise Failure(
            f'"{typed}" is no PCI address; give one as "lspci -D" does, such as 0000:00:02.0'
        )
    close = difflib.get_close_matches(text.rpartition("/")[2].lower()[:64], sorted(names), n=1)
    aliases = sorted((board.root.child("aliases") or Node("")).properties)[:24]
    hint = "give its path or alias there" + f" ({', '.join(aliases)})" * bool(aliases)
    if close:
        hint = f"did you mean {names[close[0]][0].path}?"
    raise Failure(f'the board\'s tree has no device "{typed}"; {hint}')


def _usable(board: Board, node: Node) -> Node:
    if node not in board.devices():
        core = "the GIC" if board.arch == "arm64" else "an interrupt controller"
        raise Failure(f"{node.path} is RAM or {core}, which cells get otherwise; name a device")
    if not board.spans(node):
        owner = next((each for each in node.lineage() if board.spans(each)), None)
        fix = f"name its controller, {owner.path}" if owner else "name a device that has"
        raise Failure(f"{node.path} has no registers in the CPUs' address space; {fix}")
    return node


def _strangers(board: Board, device: Node) -> Iterator[Node]:
    """Not its parts, its buses, or other descriptions of the same registers."""
    first = board.spans(device)[0].start
    for node in board.devices():
        is_kin = device in node.lineage() or node in device.lineage()
        if not is_kin and first not in [span.start for span in board.spans(node)[:1]]:
            yield node


def regions(machine: BoardMachine, chosen: Sequence[Node]) -> Iterator[Region]:
    """Whole pages, which take no exits, unless another device has registers in them."""
    claims = [(span, node) for node in chosen for span in _claim(machine.board, node)]
    pages = merged(span for span, _ in claims if span == span.widened(PAGE))
    for span in sorted([*pages, *without((span for span, _ in claims), pages)]):
        paths = ", ".join(dict.fromkeys(node.path for part, node in claims if span.overlaps(part)))
        if span == span.widened(PAGE):
            yield Region(span, span.start, REGISTERS, paths)
        else:
            yield Region(span, span.start, REGISTERS | WIDTHS, f"{paths}, which shares a page")


def _claim(board: Board, device: Node) -> Iterator[Span]:
    if board.pci_windows(device):
        raise Failure(
            f"{device.path} is a PCI host, which only root can have; "
            "name a device behind it, as lspci -D does"
        )
    # A system controller goes on using the registers around its parts. A plain bus has none.
    parents = [node for node in device.lineage() if not node.is_compatible("simple-bus")]
    neighbours = [node for node in (*_strangers(board, device), *parents) if node is not device]
    others = Spans(span for node in neighbours for span in board.spans(node))
    for span in merged(span for node in device.walk() for span in board.spans(node)):
        wide = span.widened(PAGE)
        margins = (Span(wide.start, span.start), Span(span.end, wide.end))
        yield span if any(map(others.find, margins)) else wide


def _stays_with_root(node: Node, chosen: Sequence[Node]) -> bool:
    return node.is_available() and not any(each in chosen for each in node.lineage())


def warn_of_rivals(board: Board, device: Node, chosen: Sequence[Node]) -> None:
    """Such as the I2C side of a serial engine that the cell gets as a UART."""
    own = Spans(span for node in device.walk() for span in board.spans(node))
    for node in board.devices():
        is_driven = "compatible" in node.properties and not node.is_compatible("simple-bus")
        is_rival = is_driven and node not in device.lineage() and _stays_with_root(node, chosen)
        if is_rival and any(map(own.find, board.spans(node))):
            terminal.warn(
                f"{device.path} has registers of {node.path}, and Linux faults if it drives "
                "that; name it with --device too, or disable it in root's tree"
            )


def interrupts(machine: BoardMachine, device: Node, chosen: Sequence[Node]) -> dict[int, str]:
    """`chosen` are all the devices that the cell gets."""
    board = machine.board
    parts = list(device.walk())
    irqs = {irq: node.path for node in parts for irq in board.irqs(node) if irq in board.irq_range}
    for node in _strangers(board, device):
        for irq in irqs.keys() & board.irqs(node) if _stays_with_root(node, chosen) else ():
            terminal.warn(
                f"{device.path} shares interrupt {irq} with {node.path}, so it stays with root; "
                "poll the device, or disable the other in root's tree"
            )
            del irqs[irq]
    for controller, _ in board.interrupts(device):
        if controller is not board.controller and not any(
            n in chosen for n in controller.lineage()
        ):
            terminal.warn(
                f"the interrupt of {device.path} goes through {controller.path}, which stays "
                f"with root; poll the device, or add its {machine.irq_noun} to the cell's config"
            )
            break
    return irqs
