# SPDX-License-Identifier: GPL-2.0-only
"""Virtio and elastic options, from what is typed to the configs; and `cell forward`."""

import contextlib
import os
import socket
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ci import descriptors as d
from pyjailhouse.check import check
from pyjailhouse.cli import forward
from pyjailhouse.cli.failure import Failure
from pyjailhouse.cli.virtio import sources
from pyjailhouse.cli.virtio.wishes import Device, Service

from .bringup_rig import Rig

MIB = 1 << 20


@pytest.fixture
def rig(jailhouse, tmp_path):
    return Rig(jailhouse, tmp_path)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2222:22", ("127.0.0.1", 2222, 22)),
        (" 2222\uff1a22\r\n", ("127.0.0.1", 2222, 22)),
        ("LocalHost:0:4294967294", ("127.0.0.1", 0, 4294967294)),
        ("0.0.0.0:80:80", ("0.0.0.0", 80, 80)),
        ("[::1]:80:8080", ("::1", 80, 8080)),
    ],
)
def test_forms_of_ports(text, expected):
    assert forward.parse_rule(text) == expected


@pytest.mark.parametrize("text", ["", "22", ":22", "a:b", "65536:1", "1:4294967295", "::1:2:3"])
def test_bad_ports_are_refused_with_a_fix(text):
    with pytest.raises(Failure, match="; "):
        forward.parse_rule(text)


@given(st.text("0123456789:[]. a\0", max_size=24))
def test_any_text_gives_ports_in_range_or_a_failure(text):
    with contextlib.suppress(Failure):
        rule = forward.parse_rule(text)
        assert 0 <= rule.tcp_port <= 0xFFFF and 0 <= rule.vsock_port < 0xFFFFFFFF
        assert rule.address == forward.LOOPBACK or text.count(":") > 1


def test_a_relay_answers_after_the_client_has_closed_its_half():
    (client, near), (far, server) = socket.socketpair(), socket.socketpair()
    with client, near, far, server:
        relay = threading.Thread(target=forward.relay, args=(near, far))
        relay.start()
        client.sendall(b"question")
        client.shutdown(socket.SHUT_WR)
        assert server.recv(99, socket.MSG_WAITALL) == b"question"
        server.sendall(b"answer")
        server.shutdown(socket.SHUT_WR)
        assert client.recv(99, socket.MSG_WAITALL) == b"answer"
        relay.join()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("memory a", "is fixed; "),
        ("memory a lots", "give a size"),
        ("cpus a 1", "are fixed; "),
        ("forward a 1:1", "has no vsock device; "),
    ],
)
def test_an_ordinary_cell_is_refused(jailhouse, kernel, words, message):
    kernel.add(1, d.Cell(name="a"))
    assert message in jailhouse("cell", *words.split()).error


@pytest.mark.parametrize(
    ("kind", "name", "message"),
    [
        ("disk", "absent", "make an image"),
        ("disk", ".", "neither a file nor a block device"),
        ("disk", "empty", "give it a size"),
        ("disk", "a.qcow2", "convert it to raw"),
        ("share", "empty", "share its directory"),
        ("vhost-user", "absent", "start the vhost-user back end"),
        ("vhost-user", "empty", "this is no socket"),
    ],
)
def test_a_bad_source_is_named_with_its_fix(monkeypatch, tmp_path, kind, name, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "empty").touch()
    (tmp_path / "a.qcow2").write_bytes(b"QFI\xfb" + bytes(512))
    with pytest.raises(Failure, match=f"^{name}: .*{message}"):
        sources.check_source(Device(kind, name))


def test_no_guest_can_make_its_disk_unusable(tmp_path):
    (image := tmp_path / "raw.img").write_bytes(b"QFI\xfb" + bytes(512))
    fd = sources.open_source(Device("disk", str(image)))
    assert os.pread(fd, 3, 0) == b"QFI"
    os.close(fd)


@given(st.lists(st.builds(Device, st.just("share"), st.text(), st.booleans()), max_size=3))
def test_a_service_survives_being_recorded(devices):
    service = Service(tuple(devices))
    assert Service.from_json(service.to_json()) == service


@pytest.mark.parametrize(
    ("options", "served"),
    [("", [False]), ("--virtio mmio", [True]), ("--linux", [True]), ("--linux --private", [False])],
)
def test_root_sees_ram_only_where_that_is_asked_for(rig, options, served):
    rig.create(f"--cell a --slots 2 {options}")
    cell = rig.cell("a")
    assert [region.is_served() for region in cell.memory_regions if region.is_loadable()] == served
    assert (cell.virtio.num_slots, cell.window is None) == (2, served[0])
    assert not [finding for finding in check(rig.system, [cell]) if finding.is_error]


def test_cells_share_one_pool_and_their_spares(rig):
    elastic = "--linux --memory 128M --min-memory 32M --spare-cpus 1"
    outcome = rig.run(f"--cell a {elastic} --pool 192M --cell b {elastic}")
    assert outcome.status == 0 and "only once those before it have shrunk" in outcome.stderr
    a, b = rig.cell("a"), rig.cell("b")
    assert a.memory_regions[0].phys_start == b.memory_regions[0].phys_start
    assert (b.pool.size, b.pool.minimum, b.spares.cpus) == (192 * MIB, 32 * MIB, [1])
    assert not {*a.own_cpus} & {*b.own_cpus, 1}
    assert not [finding for finding in check(rig.system, [a, b]) if finding.is_error]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--private", "name one"),
        ("--slots 1 --linux --virtio polled", "Linux has no driver"),
        ("--pool 64M", "add --min-memory"),
        ("--memory 16M --min-memory 32M", "raise --memory"),
        ("--cpus 2 --spare-cpus 2", "name it once"),
        ("--spare-cpus 1 --irq direct", "fixed set of CPUs"),
    ],
)
def test_wishes_that_do_not_go_together(rig, options, message):
    assert message in rig.refusal(f"--cell a {options}")
