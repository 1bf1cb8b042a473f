# SPDX-License-Identifier: GPL-2.0-only
"""The queues, the process, and the kinds other than 9p."""

import errno
import os
import select
import socket
import struct
import subprocess
import sys
from pathlib import Path

import pytest

from .rig import (
    BUFFERS,
    F_EVENT_IDX,
    F_FLUSH,
    F_INDIRECT,
    FEATURES,
    FLUSH,
    GET_ID,
    IN,
    INDIRECT,
    NEXT,
    OUT,
    PATIENCE,
    QUEUE_SIZE,
    RINGS,
    RINGS_SIZE,
    SECTORS,
    WRITE,
    block_header,
)

OK, IO_ERROR, UNSUPPORTED = b"\0", b"\1", b"\2"


def has_call(device):
    return bool(select.select([device.call_fd], [], [], 0)[0]) and os.eventfd_read(device.call_fd)


@pytest.mark.parametrize("indirect", [False, True])
def test_disk_takes_any_framing(disk, image, indirect):
    queue, data = disk().start().queue, os.urandom(1024)
    whole = block_header(OUT, 3) + data
    assert queue.ask([whole[:5], b"", whole[5:700], whole[700:]], [1], indirect) == OK
    assert image.read_bytes()[1024:3072] == b"\2" * 512 + data + b"\5" * 512
    assert queue.ask([block_header(IN, 3)], [7, 1018], indirect) == data + OK


def test_disk_has_an_id_and_refuses_the_unknown(disk):
    queue = disk("--serial=cellblock3").start().queue
    assert queue.ask([block_header(GET_ID)], [20, 1]) == b"cellblock3".ljust(20, b"\0") + OK
    assert queue.ask([block_header(99)], [1]) == UNSUPPORTED


def test_disk_keeps_to_its_bounds(disk, image):
    queue, before = disk().start().queue, image.read_bytes()
    for sector, size in [
        (SECTORS, 512),
        (SECTORS - 1, 1024),
        (1 << 55, 512),
        (2**64 - 1, 512),
        (0, 5),
    ]:
        assert queue.ask([block_header(OUT, sector), b"x" * size], [1]) == IO_ERROR
    assert image.read_bytes() == before
    os.truncate(image, 512 * (SECTORS + 1))
    assert queue.ask([block_header(IN, SECTORS)], [513]) == bytes(512) + OK


def test_read_only_disk_is_not_written(disk, image):
    queue, before = disk("--read-only").start().queue, image.read_bytes()
    assert queue.ask([block_header(OUT), b"x" * 512], [1]) == IO_ERROR
    assert image.read_bytes() == before


@pytest.mark.parametrize(("features", "syncs"), [(FEATURES, ""), (FEATURES & ~F_FLUSH, "s")])
def test_disk_writes_through_unless_the_driver_flushes(disk, features, syncs):
    device = disk(features=features).start()
    assert device.queue.ask([block_header(OUT), bytes(512)], [1]) == OK
    assert device.output == syncs
    assert device.queue.ask([block_header(FLUSH)], [1]) == OK
    assert device.output == syncs + "s"


def test_killed_disk_loses_no_write(disk, image):
    device = disk()
    device.queue.start_at(0xFFF0)
    for life in range(12):
        device.start()
        pending = [
            device.queue.submit([block_header(OUT, n), bytes([life]) * 512], [1], True)
            for n in range(QUEUE_SIZE)
        ]
        for out in pending[:life]:
            assert device.queue.result(out) == OK
        device.kill()
        assert image.read_bytes().startswith(bytes([life]) * 512 * life)
        device.start()
        assert {device.queue.result(out) for out in pending[life:]} == {OK}
        assert image.read_bytes().startswith(bytes([life]) * 512 * QUEUE_SIZE)


TABLE = BUFFERS + 0x1000
BROKEN = {
    "a loop": ([(BUFFERS, 16, NEXT, 0)], "loops"),
    "an empty loop": ([(BUFFERS, 0, NEXT, 0)], "loops"),
    "next beyond the table": ([(BUFFERS, 16, NEXT, QUEUE_SIZE)], "no descriptor 16"),
    "below the regions": ([(RINGS - 1, 16, 0, 0)], "outside"),
    "over a region's end": ([(RINGS + RINGS_SIZE - 15, 16, 0, 0)], "outside"),
    "an address that wraps": ([(2**64 - 8, 16, 0, 0)], "outside"),
    "reading after writing": ([(BUFFERS, 1, WRITE | NEXT, 1), (BUFFERS, 16, 0, 0)], "follows"),
    "too much": ([(BUFFERS, 16, NEXT, 1), (BUFFERS, 2**32 - 16, 0, 0)], "4 GiB"),
    "no status": ([(BUFFERS, 16, 0, 0)], "lacks"),
    "half a header": ([(BUFFERS, 8, NEXT, 1), (BUFFERS, 1, WRITE, 0)], "lacks"),
    "nested tables": ([(RINGS, 16, INDIRECT, 0)], "where none may be"),
    "a table with a successor": ([(TABLE, 16, INDIRECT | NEXT, 1)], "where none may be"),
    "a ragged table": ([(TABLE, 24, INDIRECT, 0)], "24 bytes"),
    "an empty table": ([(TABLE, 0, INDIRECT, 0)], "no descriptor 0"),
    "a table outside": ([(RINGS + RINGS_SIZE - 16, 32, INDIRECT, 0)], "outside"),
}


@pytest.mark.parametrize("case", BROKEN)
def test_broken_chain_is_named(disk, case):
    device, (descriptors, cause) = disk(), BROKEN[case]
    for index, descriptor in enumerate(descriptors):
        device.queue.describe(index, *descriptor)
    device.queue.offer(0)
    assert cause in device.start().complaint()
    assert not device.queue.finished()


def test_broken_ring_is_named(disk):
    (device := disk()).queue.offer(QUEUE_SIZE)
    assert "no descriptor 16" in device.start().complaint()
    device.queue.set_u16(device.queue.available + 2, QUEUE_SIZE + 1)
    assert "17 requests" in device.start().complaint()
    device.queue.used = RINGS + RINGS_SIZE - 8 * QUEUE_SIZE - 4
    assert "a ring of" in device.start().complaint()
    device.queue.used = RINGS + 2
    assert "not aligned" in device.start().complaint()

    (device := disk(features=FEATURES & ~F_INDIRECT)).queue.submit([block_header(IN)], [1], True)
    assert "where none may be" in device.start().complaint()


def test_event_index_steers_calls_and_kicks(make):
    device = make("rng")
    queue = device.queue
    queue.start_at(0xFFFE)
    queue.want_call_for(0)
    device.start()
    for is_called in (False, False, True, False):
        queue.submit([], [8])
        device.wait_until_asleep()
        assert has_call(device) == is_called
        assert queue.u16(queue.used + 4 + 8 * QUEUE_SIZE) == queue.offered & 0xFFFF
    assert queue.finished() == 4


def test_flags_steer_calls_and_kicks_and_a_batch_has_one_call(make):
    device = make("rng", features=FEATURES & ~F_EVENT_IDX)
    queue = device.queue
    queue.set_u16(queue.used, 1)  # as a worker that was killed while busy leaves it
    for _ in range(8):
        queue.submit([], [8])
    device.start().wait_until_asleep()
    assert (queue.finished(), has_call(device), queue.u16(queue.used)) == (8, 1, 0)
    queue.set_u16(queue.available, 1)
    queue.submit([], [8])
    device.wait_until_asleep()
    assert (queue.finished(), has_call(device)) == (9, 0)


def test_rng_fills_what_it_says(make):
    device = make("rng").start()
    first, second = device.queue.ask([], [20, 12]), device.queue.ask([], [100_000])
    assert (len(first), len(second), len(set(second))) == (32, 4096, 256)
    device.queue.submit([b"x"], [8])
    assert "not just a buffer to write" in device.complaint()


@pytest.fixture
def console(make):
    (typed, keys), (screen, printed) = os.pipe2(os.O_NONBLOCK), os.pipe2(os.O_NONBLOCK)
    yield (
        lambda queues: make("console", {"input": typed, "output": printed}, queues=queues),
        keys,
        screen,
    )
    os.close(keys)
    os.close(screen)


def test_console_prints_more_than_its_output_takes_at_once(console):
    make, _, screen = console
    queue, text, shown = make([1]).start().queues[1], os.urandom(200_000), b""
    queue.submit([text[:9], text[9:]])
    while len(shown) < len(text):
        assert select.select([screen], [], [], PATIENCE)[0]
        shown += os.read(screen, 50_000)
    assert (shown, queue.take()) == (text, (0, 0))
    queue.submit([], [1])
    assert "transmit" in queue.device.complaint()


def test_console_leaves_input_until_there_is_a_buffer(console):
    make, keys, _ = console
    os.write(keys, b"hello")
    device = make([0, 1]).start()
    device.wait_until_asleep()
    assert device.start().queue.ask([], [1, 2]) == b"hel"
    assert device.queue.ask([], [9]) == b"lo"
    out = device.queue.submit([], [9])
    assert device.queues[1].ask([b"meanwhile"]) == b""
    assert not device.queue.finished()
    os.write(keys, b"!")
    assert device.queue.result(out) == b"!"


def test_balloon_holds_a_request_while_the_pool_is_empty(make):
    hypervisor, slot = socket.socketpair(type=socket.SOCK_SEQPACKET)
    hypervisor.settimeout(PATIENCE)
    device = make("balloon", {"slot": slot.detach()}, queues=[0, 1]).start()
    inflate, deflate = device.queues.values()

    def asked():
        count, is_give, *addresses = struct.unpack("<II64Q", hypervisor.recv(1024))
        return is_give, [address / 4096 for address in addresses[:count]]

    def answer(count):
        hypervisor.send(struct.pack("<I", count))

    with hypervisor:
        pages = [2**32 - 1 - n for n in range(70)]
        numbers = struct.pack("<70I", *pages)
        inflate.submit([numbers[:6], numbers[6:]])
        for part in (pages[:64], pages[64:]):
            assert asked() == (False, part)
            answer(len(part))
        assert inflate.take()[1] == 0

        deflate.submit([numbers[:20]])
        for first, count in [(0, 2), (2, 0), (2, 0), (2, 3)]:
            assert asked() == (True, pages[first:5])
            assert not deflate.finished()
            answer(count)
        assert deflate.take()[1] == 0
        assert device.log.count("the pool has no free page") == 1
        deflate.submit([b"abc"])
        assert "no list of pages" in device.complaint()


@pytest.mark.parametrize("queues", [[], [0]])
def test_sigterm_ends_it_well(make, queues):
    device = make("rng", queues=queues).start()
    device.wait_until_asleep()
    device.process.terminate()
    assert (device.process.wait(PATIENCE), device.log) == (0, "")


def test_it_dies_with_its_parent(make):
    device = make("rng")
    script = (
        "import subprocess as s, sys; print(s.Popen(sys.argv[1:], close_fds=False).pid); input()"
    )
    with subprocess.Popen(
        [sys.executable, "-uc", script, *device.command()],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        pass_fds=device.all_fds(),
    ) as parent:
        worker = os.pidfd_open(int(parent.stdout.readline()))
        device.queue.submit([], [1])
        assert select.select([device.call_fd], [], [], PATIENCE)[0]
        parent.kill()
    assert select.select([worker], [], [], PATIENCE)[0]
    os.close(worker)
    assert make("rng", {}, f"--parent={parent.pid}").start().process.wait(PATIENCE) == 1


def test_disk_is_confined(disk, image):
    device = disk(env={"PROBE": str(image)}).start()
    device.wait_until_asleep()
    assert device.output.split()[1::2] == [str(errno.ENOSYS)] * 3
    status = Path(f"/proc/{device.process.pid}/status").read_text()
    assert "NoNewPrivs:\t1" in status and f"CapPrm:\t{0:016}" in status


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], "jailhouse cell serve"),
        (["block", "--memory-fd=0", "--call-fd=0"], "--file-fd is missing"),
        (["rng", "--region=1"], "--region takes 2 numbers"),
        (["rng", "--call-fd=-1"], "--call-fd takes 1 number"),
        (["rng", "--queue=1:1:1:1:1:1"], "cannot use"),
    ],
)
def test_bad_options_are_named(program, words, cause):
    result = subprocess.run([program, *words], capture_output=True, text=True, timeout=PATIENCE)
    assert result.returncode == 1 and cause in result.stderr
