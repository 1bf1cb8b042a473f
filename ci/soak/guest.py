# SPDX-License-Identifier: GPL-2.0-only
"""The soak's part in the root cell. Prints its totals as one line of JSON after each enable."""

import hashlib
import json
import random
import re
import subprocess
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from pyjailhouse import sysfs
from pyjailhouse.descriptor import CellConfig
from pyjailhouse.driver import Driver

SETTINGS = json.loads(Path("settings.json").read_text())
INMATES = Path("/usr/share/jailhouse/inmates/tests")
CMDLINE = 0x1000
TICKER_CPU = 3
PATIENCE_SECONDS = 60

ENDS = ("off", "fault", "spin", "sleep", "stuck", "storm")
SHUT_DOWN = 2

LOAD_BYTES = 1 << 20
LOAD = f"while :; do head -c {LOAD_BYTES} /dev/zero | md5sum; done >>load.txt"
"""Forks, faults pages in, wakes other CPUs through a pipe, and has a result to check."""

TAINTS = {7: "an oops", 9: "a warning", 14: "a soft lockup"}
STRAY_NMI = b"NMI received for unknown reason"


def expect(holds: object, problem: str) -> None:
    if not holds:
        raise SystemExit(f"soak: {problem}")


def await_true(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        expect(time.monotonic() < deadline, f"gave up waiting for {what}")
        time.sleep(0.005)


def read(path: str) -> str:
    return Path(path).read_text().strip()


def cell_file(name: str) -> bytes:
    return Path(f"{name}.cell").read_bytes()


def snapshot() -> dict[str, str]:
    """What must be the same after a life as before."""
    root = sysfs.cells()[0]
    return {
        "online CPUs": read("/sys/devices/system/cpu/online"),
        "root's CPUs": root.attribute("cpus_assigned_list"),
        "pages in use": read(f"{sysfs.ROOT}/mem_pool_used"),
        "cells": str([cell.name for cell in sysfs.cells()]),
    }


def kernel_holdings() -> dict[str, int]:
    """What the driver could leak from one enable to the next."""
    mappings = read("/proc/vmallocinfo")
    return {
        "mappings": len(re.findall(r"ioremap|memremap|\[jailhouse\]", mappings)),
        "references": int(read("/sys/module/jailhouse/refcnt")),
        "resources": len(read("/proc/iomem").splitlines()),
    }


class Soak:
    def __init__(self, driver: Driver) -> None:
        self.driver = driver
        self.random = random.Random(SETTINGS["seed"])
        self.totals: Counter[str] = Counter(enables=0, lives=0)

    def some_mode(self) -> int:
        """Of interrupts. Half are virtual."""
        return self.random.choice((0, self.random.randrange(1, SETTINGS["modes"])))

    def log(self, cell: bytes) -> str:
        position, text = 0, b""
        while (piece := self.driver.read_log(cell, position))[1]:
            position, text = piece[0] + len(piece[1]), text + piece[1]
        return text.decode()

    def launch(self, cell: bytes, inmate: str, cmdline: str) -> None:
        image = (INMATES / f"{inmate}.bin").read_bytes()
        entry = CellConfig(self.driver.config(cell)).cpu_reset_address
        self.driver.load(cell, [(entry, image), (entry + CMDLINE, cmdline.encode() + b"\0")])
        self.driver.start(cell)

    def run_once(self, number: int, mark: int) -> None:
        """Run the cell, which must find `mark` in its RAM and its interrupt at rest."""
        end = self.random.choice(ENDS)
        self.launch(
            b"life", "soak-life", f"life={number} irq={SETTINGS['ticker_irq'] + 1} end={end}"
        )
        line = re.compile(rf"life={number} found=(\d+) busy=(\d)\s")
        await_true(lambda: line.search(self.log(b"life")), f"run {number} to start")
        found = line.findall(self.log(b"life"))
        expect(found == [(str(mark), "0")], f"run {number} found {found}, not mark {mark} and 0")

        if end == "off":
            await_true(lambda: self.driver.info(b"life").state == SHUT_DOWN, "the power-off")
        elif end == "fault":
            await_true(lambda: self.driver.info(b"life").failed_cpus, "the fault")
        else:
            time.sleep(self.random.uniform(0, 0.02))
        self.totals[f"runs_ending_in_{end}"] += 1

    def live(self) -> None:
        self.totals["lives"] += 1
        number = self.totals["lives"] * 2
        kind = self.random.randrange(len(SETTINGS["cpu_sets"]))
        self.driver.create(cell_file(f"life{kind}-{self.some_mode()}"))
        cpus = self.driver.info(b"life").cpus
        expect(cpus == SETTINGS["cpu_sets"][kind], f"the cell has CPUs {cpus}")
        self.run_once(number, mark=0)
        if self.random.random() < 0.25:
            self.run_once(number + 1, mark=number)
        self.driver.destroy(b"life")

    def try_to_take_from_ticker(self) -> None:
        try:
            self.driver.create(cell_file("greedy"))
        except OSError as error:
            expect('belongs to cell "ticker"' in str(error), f"wrong refusal: {error}")
            self.totals["refused_creates"] += 1
        else:
            expect(False, "a cell got the ticker's RAM")

    def management_exits(self) -> int:
        return sysfs.cells()[1].counters(TICKER_CPU)["vmexits_management"]

    def check_ticker(self) -> dict[str, int]:
        self.driver.load(b"ticker", [])
        log = self.log(b"ticker")
        report = {key: int(value) for key, value in re.findall(r"(\w+)=(\d+)", log)}
        expect(report and not self.driver.info(b"ticker").num_faults, f"the ticker died: {log}")
        taken = {report[key] for key in ("ticks", "ipis", "edges")}
        expect(report["due"] and taken == {report["due"]}, f"the ticker lost interrupts: {log}")
        expect(not (SETTINGS["counted"] and report["overruns"]), f"a tick was missed: {log}")
        self.totals["ticks_due"] += report["due"]
        self.totals["ticks_taken"] += report["ticks"]
        self.totals["ticks_a_period_late"] += report["overruns"]
        self.totals["latest_tick_us"] = max(
            self.totals["latest_tick_us"], report["worst_ns"] // 1000
        )
        return report

    def round(self) -> None:
        self.driver.enable(cell_file(f"system{self.some_mode()}"))
        self.driver.create(cell_file("ticker"))
        cmdline = f"period-us={SETTINGS['period_us']} irq={SETTINGS['ticker_irq']}"
        self.launch(b"ticker", "soak-ticker", cmdline)
        await_true(lambda: "ticking" in self.log(b"ticker"), "the ticker")

        before, exits = snapshot(), self.management_exits()
        for _ in range(SETTINGS["lives_per_enable"]):
            self.live()
            self.try_to_take_from_ticker()
            expect(snapshot() == before, f"after a life: {snapshot()}, before it: {before}")
        expect(self.management_exits() == exits, "managing another cell interrupted the ticker")
        expect(not self.driver.info(0).num_faults, "root faulted")

        self.check_ticker()
        self.driver.disable()
        self.totals["enables"] += 1


def check_root(cpus: str, holdings: dict[str, int]) -> int:
    """Return how many results the load has given so far."""
    expect(read("/sys/devices/system/cpu/online") == cpus, "Linux lost a CPU")
    expect(kernel_holdings() == holdings, f"the driver leaks: {holdings}, now {kernel_holdings()}")
    taint = int(read("/proc/sys/kernel/tainted"))
    for bit, event in TAINTS.items():
        expect(not taint & 1 << bit, f"the kernel had {event}")
    expect(STRAY_NMI not in subprocess.check_output("dmesg"), "root has got a stray NMI")
    results = re.findall(r"(\w+) .*\n", Path("load.txt").read_text())
    expect(set(results) <= {hashlib.md5(bytes(LOAD_BYTES)).hexdigest()}, "root computed wrongly")
    return len(results)


def main() -> None:
    Path("load.txt").touch()
    loads = [subprocess.Popen(["sh", "-c", LOAD]) for _ in range(2)]
    cpus = read("/sys/devices/system/cpu/online")
    try:
        with Driver() as driver:
            soak = Soak(driver)
            # The driver keeps the last firmware's memory mapped, for its log.
            driver.enable(cell_file("system0"))
            driver.disable()
            holdings = kernel_holdings()
            for _ in range(SETTINGS["enables"]):
                soak.round()
                soak.totals["load_results"] = check_root(cpus, holdings)
                print(json.dumps(soak.totals), flush=True)
            expect(soak.totals["load_results"], "the load made no progress")
    finally:
        for load in loads:
            load.kill()


if __name__ == "__main__":
    main()
