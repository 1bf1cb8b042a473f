# SPDX-License-Identifier: GPL-2.0-only
"""Root's end of the message soak: COUNT each way, RESTARTS and SEED. Prints totals as JSON."""

import json
import mmap
import random
import sys
import time
from collections import Counter
from pathlib import Path

from pyjailhouse.descriptor import CellConfig
from pyjailhouse.driver import Driver
from pyjailhouse.ivshmem import Link

IMAGE = Path("/usr/share/jailhouse/inmates/tests/soak-messages.bin")
CELL = b"ivshmem-demo"
CMDLINE = 0x1000
LINK_REGIONS = 5
PATIENCE_SECONDS = 60
LARGEST = 5000
LONGEST_BURST = 3000
"""More messages than the ring holds, so that each side has to wait for room."""
PATTERN = bytes(n % 251 for n in range(LARGEST + 251))


def message(number: int) -> bytes:
    size, start = 4 + number % 61 if number % 997 else LARGEST, number % 251
    return number.to_bytes(4, "little") + PATTERN[start + 4 : start + size]


class Exchange:
    def __init__(self, driver: Driver, count: int, seed: int) -> None:
        self.driver, self.count, self.random = driver, count, random.Random(seed)
        self.totals: Counter[str] = Counter()
        self.sent = self.received = 0
        self.link = Link()
        self.link.device.common[:16] = bytes(16)
        self.create()

    def log(self) -> str:
        return self.driver.read_log(CELL, 0)[1].decode()

    def create(self) -> None:
        config, cmdline = Path("peer.cell").read_bytes(), b"count=%d\0" % self.count
        entry = CellConfig(config).cpu_reset_address
        self.driver.create(config)
        self.driver.load(CELL, [(entry, IMAGE.read_bytes()), (entry + CMDLINE, cmdline)])
        self.driver.start(CELL)

    def restart(self) -> None:
        """The cell is busy then, with what the last burst has sent or made room for."""
        kind = self.random.choice(["cell_restarts", "cell_recreations", "root_reopenings"])
        self.totals[kind] += 1
        if kind == "cell_restarts":
            self.driver.start(CELL)
        elif kind == "cell_recreations":
            self.driver.destroy(CELL)
            self.create()
        else:
            self.link.wait_for_peer(PATIENCE_SECONDS)
            self.link.close()
            self.link = Link()

    def burst(self, limit: int) -> None:
        link, size = self.link, self.random.randrange(1, LONGEST_BURST)
        for number in range(self.sent + 1, min(self.sent + size, limit) + 1):
            link.send(message(number), PATIENCE_SECONDS)
            self.sent = number
        for number in range(self.received + 1, self.sent + 1):
            if (got := link.receive(PATIENCE_SECONDS)) != message(number):
                raise SystemExit(f"soak: message {number} is wrong: {got[:40]!r}")
            self.received = number

    def run(self, restarts: int) -> None:
        for part in range(1, restarts + 2):
            limit = self.count * part // (restarts + 1)
            while self.received < limit:
                self.burst(limit)
            if part <= restarts:
                self.restart()
            else:
                self.await_verdict()
            totals = {"messages_to_root": self.received, "messages_to_the_cell": self.sent}
            print(json.dumps(totals | self.totals), flush=True)

    def await_verdict(self) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while f"checked {self.count} messages" not in self.log():
            if time.monotonic() > deadline:
                raise TimeoutError("the cell has not checked all messages")
            time.sleep(0.01)


def erase_link() -> None:
    """Rings outlast the hypervisor, and the cell counts from the first message that it finds."""
    for region in CellConfig(Path("peer.cell").read_bytes()).memory_regions[:LINK_REGIONS]:
        with open("/dev/mem", "r+b", buffering=0) as memory:
            mapping = mmap.mmap(memory.fileno(), region.size, offset=region.phys_start)
        words = memoryview(mapping).cast("Q")
        for index in range(len(words)):
            words[index] = 0


def main() -> None:
    erase_link()
    count, restarts, seed = map(int, sys.argv[1:])
    with Driver() as driver:
        driver.enable(Path("system.cell").read_bytes())
        exchange = Exchange(driver, count, seed)
        try:
            exchange.run(restarts)
        except TimeoutError as error:
            raise SystemExit(f"soak: {error}\n{exchange.log()}") from None
        driver.disable()


if __name__ == "__main__":
    main()
