# SPDX-License-Identifier: GPL-2.0-only
"""What the guest runs, and how to read it."""

import json
import re
from collections.abc import Callable
from typing import NamedTuple

HOST = "10.7.0.1"
ROUND_TRIPS = 2000
TCP_ROUND_TRIP, VSOCK_ROUND_TRIP = "Request and response, TCP", "Request and response, vsock"
BARE_ROUND_TRIP, BARE_CID = "Request and response, vsock to bare metal", 4


class Outcome(NamedTuple):
    """What does not apply is 0."""

    requests: float
    megabytes_per_second: float = 0
    microseconds: float = 0


class Job(NamedTuple):
    title: str
    command: str
    parse: Callable[[str], Outcome]
    is_quick: bool = False
    is_bare_metal: bool = False
    """Root runs it against a second cell, so KVM has no such row."""


def parse_fio(output: str) -> Outcome:
    job = json.loads(output[output.index("{") :])["jobs"][0]
    done = max(job["read"], job["write"], key=lambda side: side["total_ios"])
    # Its own throughput comes from a run time in whole milliseconds.
    seconds = done["runtime"] / 1000
    delay = done["lat_ns"]["mean"] / 1000
    return Outcome(done["total_ios"], done["io_bytes"] / seconds / 1e6, delay)


def parse_iperf(output: str) -> Outcome:
    """What has arrived. A request is one write."""
    report = json.loads(output)
    received = report["end"]["sum_received"]
    writes = report["end"]["sum_sent"]["bytes"] / report["start"]["test_start"]["blksize"]
    return Outcome(writes, received["bits_per_second"] / 8e6)


def parse_ping(output: str) -> Outcome:
    match = re.search(r"(\d+) packets received(?s:.*)= [\d.]+/([\d.]+)/", output)
    if not match:
        raise ValueError("ping has printed no summary")
    return Outcome(int(match[1]), microseconds=float(match[2]) * 1000)


def parse_round_trip(output: str) -> Outcome:
    return Outcome(ROUND_TRIPS, microseconds=int(output) / 1000)


def fio(path: str, back_end: str) -> list[Job]:
    common = (
        f"fio --name=job --filename={path} --direct=1 --ioengine=libaio --thread "
        "--norandommap --output-format=json"
    )
    patterns = (
        ("sequential", "", "--bs=128k --iodepth=8 --io_size=384m"),
        ("random", "rand", "--bs=4k --iodepth=16 --io_size=32m"),
        ("one at a time, random", "rand", "--bs=4k --iodepth=1 --io_size=8m"),
    )
    return [
        Job(
            f"{back_end}, {title} {way}",
            f"{common} --rw={prefix}{way} {options}",
            parse_fio,
            is_quick=(title, way) == ("random", "read"),
        )
        for title, prefix, options in patterns
        for way in ("write", "read")
    ]


IPERF = f"iperf3 --client {HOST} --json --time 1"
JOBS = (
    *fio("/dev/vdb", "qemu-storage-daemon"),
    *fio("/dev/vda", "Built-in disk"),
    Job("TCP, sending", IPERF, parse_iperf, is_quick=True),
    Job("TCP, receiving", f"{IPERF} --reverse", parse_iperf),
    Job("UDP, sending", f"{IPERF} --udp --bitrate 0 --length 1448", parse_iperf),
    Job("ping", f"ping -q -A -c 1000 {HOST}", parse_ping),
    Job(TCP_ROUND_TRIP, f"round-trip tcp {ROUND_TRIPS}", parse_round_trip, is_quick=True),
    Job(VSOCK_ROUND_TRIP, f"round-trip vsock {ROUND_TRIPS}", parse_round_trip, is_quick=True),
    Job(
        BARE_ROUND_TRIP,
        f"round-trip vsock {ROUND_TRIPS} {BARE_CID}",
        parse_round_trip,
        is_bare_metal=True,
    ),
)
