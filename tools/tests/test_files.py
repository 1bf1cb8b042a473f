# SPDX-License-Identifier: GPL-2.0-only
"""What users pass in place of a config or an image."""

import os
import socket
from pathlib import Path

import pytest

from ci.descriptors import Cell
from pyjailhouse.cli import files
from pyjailhouse.cli.failure import Failure

from .compiler import SOURCE

READERS = [("enable",), ("cell", "create"), ("cell", "load", "1")]
C_SOURCE = (SOURCE / "configs/arm64/qemu-arm64.c").read_text()


def make_socket(path):
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(path)


@pytest.fixture(autouse=True)
def demo_cell(kernel):
    kernel.add(1, Cell())


@pytest.mark.parametrize("command", READERS, ids=" ".join)
@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda path: None, "cannot open it (No such file or directory); check the path"),
        (os.mkdir, "this is a directory; name a regular file"),
        (os.mkfifo, "this is a named pipe; name a regular file"),
        (make_socket, "this is a socket; name a regular file"),
        (lambda path: os.symlink("/dev/zero", path), "this is a character device;"),
        (lambda path: os.symlink(path, path), "cannot open it (Too many levels"),
        (lambda path: Path(path).touch(), "the file is empty;"),
    ],
)
def test_not_a_file(jailhouse, kernel, command, make, message):
    make("input")
    assert jailhouse(*command, "input").error.startswith(f"input: {message}")
    assert kernel.requests == []


@pytest.mark.parametrize("command", READERS, ids=" ".join)
def test_a_huge_file_is_refused_unread(jailhouse, command):
    Path("huge").write_bytes(bytes(Cell()))
    os.truncate("huge", 1 << 40)
    assert f"{1 << 40} bytes" in jailhouse(*command, "huge").error


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (C_SOURCE.encode(), "this is C source"),
        (C_SOURCE.encode("utf-16"), "this is C source"),
        (b"\x7fELF" + bytes(100), "this is an ELF file"),
        (b"JHCELL\x0c\0" + bytes(200), "has revision 12, and is truncated or not laid out"),
        (b"JHSYST\x0d\0" + bytes(600), "has revision 13"),
    ],
    ids=["c", "utf-16", "object", "12", "13"],
)
def test_a_common_mistake_is_named(jailhouse, data, words):
    Path("input").write_bytes(data)
    assert words in jailhouse("cell", "create", "input").error


def test_a_name_cannot_make_a_descriptor_look_like_c(jailhouse, kernel):
    Path("input").write_bytes(bytes(Cell(name="#include")))
    assert jailhouse("cell", "create", "input").status == 0


def test_a_shells_pipe_is_read(jailhouse, kernel):
    reader, writer = os.pipe()
    os.write(writer, bytes(Cell()))
    os.close(writer)
    assert jailhouse("cell", "create", f"/dev/fd/{reader}").status == 0
    os.close(reader)
    assert kernel.requests[0].data == bytes(Cell())


def test_a_pipe_has_a_limit():
    reader, writer = os.pipe()
    os.write(writer, bytes(101))
    with pytest.raises(Failure, match="more than 100 bytes"):
        files.open_source(f"/dev/fd/{reader}", 100)
    os.close(reader)
    os.close(writer)


def test_a_file_that_shrinks(tmp_path):
    Path("image").write_bytes(bytes(100))
    source = files.open_source("image", 0)
    os.truncate("image", 10)
    with pytest.raises(Failure, match="ends before its stated size of 100 bytes"):
        source.read(0, 100)


def test_paths_stay_text(jailhouse):
    assert jailhouse("enable", b"gr\xfcn\x1b[2J\n.cell").error.startswith(r"gr\xfcn\x1b[2J\n.cell:")
    assert jailhouse("enable", "grün.cell").error.startswith("grün.cell: ")
    assert jailhouse("enable", "").error.startswith("'': cannot open it")
