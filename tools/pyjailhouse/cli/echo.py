# SPDX-License-Identifier: GPL-2.0-only
"""`ivshmem-demo`: the other end of the inmate of that name, which sends each message back."""

import time

from ..ivshmem import Link
from . import terminal
from .commands import COUNT, LINK_DEVICE, PEER
from .failure import Failure
from .grammar import Arguments, Option, c_integer

PATIENCE = 10.0
PAUSE_MILLISECONDS = 200


def _number(arguments: Arguments, option: Option) -> int | None:
    if (word := arguments.options.get(option)) is None:
        return None
    if (value := c_integer(word)) is None:
        raise Failure(f'{option.spellings[-1]} is "{word}"; give a whole number')
    return value


def demo(arguments: Arguments) -> None:
    device, count = arguments.options.get(LINK_DEVICE, "0"), _number(arguments, COUNT)
    index = c_integer(device)
    try:
        with Link(device if index is None else index, _number(arguments, PEER)) as link:
            link.wait_for_peer(PATIENCE)
            for number in range(1, 1 + (5 if count is None else count)):
                terminal.pause(PAUSE_MILLISECONDS * (number > 1))
                _exchange(link, f"message {number}".encode())
    except (TimeoutError, ValueError) as error:
        raise Failure(str(error)) from None


def _exchange(link: Link, message: bytes) -> None:
    start = time.perf_counter()
    link.send(message, PATIENCE)
    answer = link.receive(PATIENCE)
    microseconds = (time.perf_counter() - start) * 1e6
    text = terminal.escape(terminal.decode(answer))
    terminal.write(f'peer {link.peer} answers "{text}" after {microseconds:.0f} us\n')
