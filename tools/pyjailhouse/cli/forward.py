# SPDX-License-Identifier: GPL-2.0-only
"""`jailhouse cell forward`: TCP connections, passed on to a cell's vsock ports."""

import errno
import os
import re
import select
import socket
import threading
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from typing import NamedTuple

from ..driver import CellInfo, Driver
from . import quantities, terminal
from .commands import IN_BACKGROUND
from .console import current
from .failure import Failure
from .grammar import Arguments
from .virtio import state

LOOPBACK = "127.0.0.1"
RULE = re.compile(r"(?:(\[[^\]]+\]|[^:\[\]]+):)?([0-9]{1,10}):([0-9]{1,10})")
LAST_TCP_PORT, LAST_VSOCK_PORT = 0xFFFF, 0xFFFFFFFE
MOST_CONNECTIONS = 256
CHUNK = 0x10000
POLL_SECONDS = 0.25
"""How often to see whether the cell still exists."""


class Rule(NamedTuple):
    address: str
    tcp_port: int
    vsock_port: int

    @property
    def where(self) -> str:
        return f"{f'[{self.address}]' if ':' in self.address else self.address}:{self.tcp_port}"


def parse_rule(text: str) -> Rule:
    if not (match := RULE.fullmatch(quantities.plain(text))):
        raise Failure(
            f'"{text}" names no two ports; write TCP_PORT:VSOCK_PORT, as in 2222:22, '
            "or ADDRESS:TCP_PORT:VSOCK_PORT"
        )
    rule = Rule((match[1] or LOOPBACK).strip("[]"), int(match[2]), int(match[3]))
    if rule.tcp_port > LAST_TCP_PORT:
        raise Failure(f'"{text}" has no TCP port; use up to {LAST_TCP_PORT}, or 0 for any free one')
    if rule.vsock_port > LAST_VSOCK_PORT:
        raise Failure(f'"{text}" has no vsock port; use up to {LAST_VSOCK_PORT}')
    return rule._replace(address=LOOPBACK) if rule.address == "localhost" else rule


def listen(rule: Rule) -> socket.socket:
    """Addresses are numbers, so that no name server decides who can reach the cell."""
    family = socket.AF_INET6 if ":" in rule.address else socket.AF_INET
    try:
        socket.inet_pton(family, rule.address)
    except (OSError, ValueError):
        raise Failure(
            f'"{rule.address}" is no IP address; give one of this machine\'s, 0.0.0.0 or [::]'
        ) from None
    try:
        return socket.create_server((rule.address, rule.tcp_port), family=family)
    except OSError as error:
        is_loopback = rule.address in (LOOPBACK, "::1")
        absent = (
            'run "ip link set lo up"' if is_loopback else "give one of this machine's addresses"
        )
        fixes = {errno.EADDRINUSE: "choose another port", errno.EADDRNOTAVAIL: absent}
        number = error.errno or errno.EIO
        fix = fixes.get(number, "choose another address or port")
        raise Failure(f"cannot listen on {rule.where} ({os.strerror(number)}); {fix}") from None


def _pump(source: socket.socket, sink: socket.socket) -> None:
    """The end of one direction leaves the other open. An error ends both."""
    try:
        while data := source.recv(CHUNK):
            sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)
    except OSError:
        for end in (source, sink):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)


def relay(one: socket.socket, other: socket.socket) -> None:
    back = threading.Thread(target=_pump, args=(other, one), daemon=True)
    back.start()
    _pump(one, other)
    back.join()


class Forwarder:
    def __init__(self, cid: int) -> None:
        self._cid = cid
        self._places = threading.Semaphore(MOST_CONNECTIONS)

    def accept(self, listener: socket.socket, port: int) -> None:
        try:
            client = listener.accept()[0]
        except (BlockingIOError, ConnectionError):
            return
        if self._places.acquire(blocking=False):
            threading.Thread(target=self._connect, args=(client, port), daemon=True).start()
        else:
            terminal.warn(f"{MOST_CONNECTIONS} connections are open, so one more is refused")
            client.close()

    def _connect(self, client: socket.socket, port: int) -> None:
        try:
            with client, socket.socket(socket.AF_VSOCK) as cell:
                client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                cell.connect((self._cid, port))
                relay(client, cell)
        except ConnectionResetError:
            terminal.warn(f"nothing in the cell listens on vsock port {port}")
        except OSError as error:
            terminal.warn(
                f"vsock port {port} does not answer ({error.strerror}); see whether the cell runs "
                "and has its vsock driver"
            )
        finally:
            self._places.release()


def _address_of(cell: CellInfo) -> int:
    service, title = state.recorded(cell), f'cell "{terminal.decode(cell.name)}"'
    if not service or not service.cid:
        raise Failure(f"{title} has no vsock device; start it with --vsock CID")
    return service.cid


def _leave_terminal() -> None:
    if os.fork():
        os._exit(0)
    os.setsid()
    os.chdir("/")
    null = os.open(os.devnull, os.O_RDWR)
    for fd in range(3):
        os.dup2(null, fd)


def _serve(
    driver: Driver, cell: CellInfo, cid: int, ports: Sequence[tuple[socket.socket, int]]
) -> None:
    forwarder = Forwarder(cid)
    while True:
        ready = select.select([listener for listener, _ in ports], [], [], POLL_SECONDS)[0]
        # Asked after waking: by now, another cell could have that address.
        if not current(driver, cell):
            return
        for listener, port in ports:
            if listener in ready:
                forwarder.accept(listener, port)


def forward(arguments: Arguments) -> None:
    rules = [parse_rule(word) for word in arguments.files]
    with Driver() as driver, ExitStack() as stack:
        cell = driver.info(arguments.cell)
        cid = _address_of(cell)
        ports = [(stack.enter_context(listen(rule)), rule.vsock_port) for rule in rules]
        for rule, (listener, _) in zip(rules, ports, strict=True):
            listener.setblocking(False)
            where = rule._replace(tcp_port=listener.getsockname()[1]).where
            terminal.write(f"{where} leads to vsock port {rule.vsock_port}\n")
        if IN_BACKGROUND in arguments.options:
            _leave_terminal()
        _serve(driver, cell, cid, ports)
    terminal.complain("the cell is gone", terminal.YELLOW)
