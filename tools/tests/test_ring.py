# SPDX-License-Identifier: GPL-2.0-only
"""The message ring: the inmates' C and the Python, each against itself and against the other."""

import ctypes
import mmap
import random
import struct
import subprocess
import threading
from collections import deque

import pytest

from pyjailhouse.ring import HEADER_SIZE, Ring

from .compiler import INCLUDES, SOURCE

SIZE = mmap.PAGESIZE
MAX_SIZE = SIZE - HEADER_SIZE - 4
PROT_NONE = 0
LANGUAGES = ("c", "python")
pairs = pytest.mark.parametrize(
    "pair", [(a, b) for a in LANGUAGES for b in LANGUAGES], ids="-".join
)


class CRingState(ctypes.Structure):
    _fields_ = (
        ("private", ctypes.c_uint64 * 7),
        ("errors", ctypes.c_uint64),
        ("ring_bell", ctypes.c_bool),
    )


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    path = tmp_path_factory.mktemp("ring") / "ring.so"
    checks = ["-fsanitize=undefined", "-fsanitize-undefined-trap-on-error"]
    command = ["gcc", "-O2", "-shared", "-fPIC", *checks, *INCLUDES, "-o", path]
    sources = [f"-iquote{SOURCE}", "-idirafter", SOURCE / "inmates/lib/include"]
    subprocess.run([*command, *sources, SOURCE / "inmates/lib/ring.c"], check=True)
    library = ctypes.CDLL(path)
    library.ring_send.restype = ctypes.c_bool
    library.ring_receive.restype = ctypes.c_long
    return library


def address_of(view):
    return ctypes.c_void_p(ctypes.addressof(ctypes.c_char.from_buffer(view)))


def section():
    """A page between two that take no access."""
    pages = memoryview(mmap.mmap(-1, 3 * SIZE))
    for guard in (pages, pages[2 * SIZE :]):
        assert ctypes.CDLL(None).mprotect(address_of(guard), ctypes.c_size_t(SIZE), PROT_NONE) == 0
    return pages[SIZE : 2 * SIZE]


class CRing:
    """With the interface of Ring."""

    def __init__(self, library, own_id, own, peer_id, peer, peer_is_there, ring_bell):
        self.library, self.ring_bell, self.state = library, ring_bell, CRingState()
        self.call(
            "attach", own_id, address_of(own), peer_id, address_of(peer), ctypes.c_ulong(SIZE)
        )
        self.call("start", ctypes.c_bool(peer_is_there()))

    def call(self, name, *arguments):
        result = getattr(self.library, f"ring_{name}")(ctypes.byref(self.state), *arguments)
        if self.state.ring_bell:
            self.ring_bell()
        return result

    def send(self, message):
        return self.call("send", message, ctypes.c_ulong(len(message)))

    def receive(self, room=SIZE):
        buffer = ctypes.create_string_buffer(room + 1)
        size = self.call("receive", buffer, ctypes.c_ulong(room))
        assert buffer.raw[room] == 0
        assert size <= MAX_SIZE
        return None if size < 0 else buffer.raw[: min(size, room)]

    @property
    def errors(self):
        return self.state.errors


class Side:
    def __init__(self, library, language, number):
        self.library, self.language, self.id = library, language, number
        self.section, self.bell = section(), threading.Event()
        self.ring = self.other = None

    def open(self):
        def peer_is_there():
            return bool(other.ring) and other.other is self

        other = self.other
        arguments = (self.id, self.section, other.id, other.section, peer_is_there, other.bell.set)
        self.ring = CRing(self.library, *arguments) if self.language == "c" else Ring(*arguments)
        return self.ring


@pytest.fixture
def sides(library, pair):
    one, other = Side(library, pair[0], 0), Side(library, pair[1], 1)
    one.other, other.other = other, one
    return one, other


def some_message(rng):
    return rng.randbytes(rng.choice([0, 1, rng.randrange(50), rng.randrange(2000), MAX_SIZE]))


def scribble(rng, view):
    """Values near the real ones get furthest."""
    kind = rng.randrange(8)
    if kind == 0:
        view[:] = rng.randbytes(SIZE)
    elif kind < 4:
        struct.pack_into("<I", view, rng.randrange(SIZE - 4), rng.choice([0, 9, SIZE, 2**32 - 1]))
    else:
        words = view[:48].cast("Q")
        near = rng.choice([*words, 0, 2**62, 2**63]) + rng.choice([0, 1, -1, 7, SIZE, -SIZE])
        words[rng.randrange(6)] = near % 2**64
    if rng.randrange(8):
        struct.pack_into("<Q", view, 24, 0)  # it is for the victim


@pairs
def test_the_format(sides):
    one, other = (side.open() for side in sides)
    assert one.send(b"abc") and one.send(b"")
    assert other.receive() == b"abc"
    assert struct.unpack_from("<6Q", sides[0].section) == (11, 0, 1, 1, 0, 0)
    assert struct.unpack_from("<6Q", sides[1].section) == (0, 0, 0, 0, 7, 0)
    assert sides[0].section[128:139] == b"\3\0\0\0abc\0\0\0\0"


@pairs
@pytest.mark.parametrize("seed", range(3))
def test_nothing_is_lost_while_one_side_at_a_time_restarts(sides, seed):
    rng, delivered = random.Random(seed), 0
    under_way = {side: deque() for side in sides}
    for side in sides:
        side.section[:] = rng.randbytes(SIZE)
    for side in sides:
        side.open()

    for _ in range(4000):
        side, action = rng.choice(sides), rng.randrange(20)
        sent, due = under_way[side], under_way[side.other]
        if not side.ring:
            side.open()
        elif action == 0 and side.other.ring:
            side.ring = None
        elif action < 10:
            message = some_message(rng)
            fits = sum(4 + len(each) for each in (*sent, message)) <= SIZE - HEADER_SIZE
            assert side.ring.send(message) == fits
            sent.extend([message] * fits)
        else:
            delivered += bool(due)
            assert side.ring.receive() == (due.popleft() if due else None)
            assert side.ring.errors == 0
    assert delivered > 500


@pairs
def test_what_is_left_when_both_have_gone_is_not_delivered(sides):
    for side in sides:
        side.open()
    for side in sides:
        assert side.ring.send(b"old")
        side.ring = None
    assert sides[0].open().receive() is None
    assert sides[0].ring.send(b"early")
    assert [sides[1].open().receive(), sides[1].ring.receive()] == [b"early", None]


@pairs
def test_a_side_that_turns_to_a_third_and_back(sides):
    root, first = sides
    third = Side(first.library, first.language, 11)
    third.other = root
    for side in root, first, third:
        side.open()
    assert first.ring.send(b"taken") and root.ring.receive() == b"taken"
    assert first.ring.send(b"kept") and root.ring.send(b"given up")

    root.other = third
    assert root.open().send(b"for the third")
    assert [first.ring.receive(), third.ring.receive()] == [None, b"for the third"]
    assert third.ring.send(bytes(9)) and root.ring.receive() == bytes(9)

    root.other = first
    assert root.open().send(b"back")
    assert [root.ring.receive(), root.ring.receive()] == [b"kept", None]
    assert [third.ring.receive(), first.ring.receive()] == [None, b"back"]


@pairs
def test_the_bell_rings_only_for_a_side_that_waits(sides):
    sender, receiver = (side.open() for side in sides)

    def rung():
        result = [side.bell.is_set() for side in sides]
        for side in sides:
            side.bell.clear()
        return result

    assert sender.send(b"1") and rung() == [False, True]
    assert receiver.receive() and sender.send(bytes(MAX_SIZE)) and rung() == [False, False]
    assert not sender.send(b"3") and receiver.receive() and rung() == [True, False]
    assert receiver.receive() is None and sender.send(b"3") and rung() == [False, True]


@pairs
def test_two_threads_that_sleep_until_they_are_rung(sides):
    messages = [some_message(random.Random(seed)) for seed in range(3000)]

    def insist(side, attempt, failure):
        while (result := attempt()) is failure:
            assert side.bell.wait(60), "a wake-up was lost"
            side.bell.clear()
        return result

    def send():
        for message in messages:
            insist(sides[0], lambda message=message: sender.send(message), False)

    sender, receiver = (side.open() for side in sides)
    thread = threading.Thread(target=send, daemon=True)
    thread.start()
    assert [insist(sides[1], receiver.receive, None) for _ in messages] == messages
    thread.join()


@pairs
@pytest.mark.parametrize("seed", range(3))
def test_a_hostile_peer_harms_nothing_and_an_honest_one_can_follow(sides, seed):
    rng, errors = random.Random(seed), 0
    victim, hostile = sides
    for _ in range(60):
        victim.open()
        for _ in range(50):
            scribble(rng, hostile.section)
            theirs = hostile.section.tobytes()
            victim.ring.send(some_message(rng))
            assert len(victim.ring.receive() or b"") <= MAX_SIZE
            assert hostile.section == theirs
        errors += victim.ring.errors

        # What the hostile one left behind may still arrive, and then all is well.
        honest = hostile.open()
        for ring in (honest, victim.ring) * 2:
            assert any(ring.receive() is None for _ in range(SIZE))
        for sender, receiver in (honest, victim.ring), (victim.ring, honest):
            assert sender.send(b"again")
            assert receiver.receive() == b"again"
        hostile.ring = None
    assert errors


@pytest.mark.parametrize("pair", [("c", "python")])
def test_a_message_that_is_too_large(sides):
    c, python = (side.open() for side in sides)
    assert not c.send(bytes(MAX_SIZE + 1))
    with pytest.raises(ValueError, match=f"has {MAX_SIZE + 1} bytes, and this link takes 3964;"):
        python.send(bytes(MAX_SIZE + 1))
    assert python.send(b"too long") and python.send(b"next")
    assert [c.receive(room=3), c.receive()] == [b"too", b"next"]
