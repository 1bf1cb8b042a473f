# SPDX-License-Identifier: GPL-2.0-only
"""The table of refusals, and the lines made of it."""

import errno
import re

import pytest

from ci.descriptors import Cell
from pyjailhouse import abi, diag

from . import error_table
from .compiler import run_c
from .fakes import refuse


def test_python_reads_the_table_as_c_does(tmp_path):
    statements = [
        r'#define JAILHOUSE_DIAG(n, name, e, m, f) printf("%d|%s|%s|%s|%s\n", n, #name, #e, m, f);',
        "#include <jailhouse/diag-codes.h>",
    ]
    ours = [f"{e.number}|{e.name}|{e.errno_name}|{e.message}|{e.fix}" for e in diag.read_table()]
    assert ours == run_c(tmp_path, [], statements).splitlines()


def test_an_entry_may_use_all_of_cs_string_syntax():
    entry = diag.Entry('7, A, EIO,\n\t"a \\"b\\", " "c\\\\",\n\t"(d)")\n\n/* "Next", */')
    assert (entry.number, entry.message, entry.fix) == (7, 'a "b", c\\', "(d)")


def test_every_entry_is_unique_and_renders_whatever_the_values():
    table = diag.read_table()
    assert len({e.number for e in table}) == len({e.name for e in table}) == len(table)
    for entry in table:
        for value in (0, 2, 2**64 - 1, 2**63):
            error = diag.Refusal(entry, [value] * 4, 5, b"name")
            assert error.errno == getattr(errno, entry.errno_name)
            assert re.fullmatch(r"[^{}\n]+; [^{}\n]+", error.strerror)


def test_the_manual_has_the_table():
    document = error_table.DOCUMENT.read_text(encoding="utf-8")
    assert document == error_table.updated(), error_table.__doc__


def test_a_refusal_names_the_file_item_value_owner_and_fix(jailhouse, kernel, tmp_path):
    (tmp_path / "vision.cell").write_bytes(bytes(Cell()))
    values = (0x7A000000, 0x7A0FFFFF, 0x7A000000, 0x7A1FFFFF)
    kernel.failure = refuse("MEM_TAKEN", *values, item=2, cell=b"motor")
    assert jailhouse("cell", "create", "vision.cell").error == (
        'vision.cell: mem_regions[2] 0x7a000000-0x7a0fffff belongs to cell "motor"; '
        "move it clear of 0x7a000000-0x7a1fffff, or destroy that cell"
    )


@pytest.mark.parametrize(
    ("value", "spec", "text"),
    [
        (0, "arch", "x86"),
        (2, "arch", "arm64"),
        (9, "arch", "unknown (9)"),
        (errno.EBUSY, "errno", "Device or resource busy"),
        (2**64 - errno.EBUSY, "errno", "Device or resource busy"),
    ],
)
def test_formats(value, spec, text):
    entry = diag.Entry(f'1, A, EIO, "{{0:{spec}}}", "fix")')
    assert diag.Refusal(entry, [value], 0, b"").message == text


def test_a_name_is_not_a_template():
    assert '"{0}{cell}%s"' in diag.refusal("NAME_TAKEN", cell=b"{0}{cell}%s").message


@pytest.mark.parametrize(
    ("number", "code", "words"),
    [
        (errno.EINVAL, 0, "load the jailhouse.ko that came with this command"),
        (errno.ENOMEM, 0, "the driver could not finish (Cannot allocate memory)"),
        (errno.EBUSY, 9999, "unknown reason 9999 (Device or resource busy); use a command"),
    ],
)
def test_no_errno_is_bare(jailhouse, kernel, number, code, words):
    kernel.failure = OSError(number, "")
    kernel.failure.diag = abi.Diag.pack(code, 0, 0, 0, 0, 0, 0, b"")
    assert words in jailhouse("disable").error


def test_a_missing_table_is_named(jailhouse, kernel, monkeypatch):
    kernel.failure = refuse("NOT_ENABLED")
    monkeypatch.setattr(diag, "TABLE", "absent/diag-codes.h")
    assert "cannot read absent/diag-codes.h" in jailhouse("disable").error


@pytest.mark.parametrize("command", ["start", "shutdown", "destroy", "show", "stats", "console"])
def test_an_unknown_cell_gets_the_list(jailhouse, kernel, command):
    kernel.add(1, Cell(name="motor"))
    cells = 'the cells are "qemu-arm64" (ID 0), "motor" (ID 1)'
    assert jailhouse("cell", command, "moter").error == f'there is no cell named "moter"; {cells}'
    assert jailhouse("cell", command, "0x10").error == f"there is no cell with ID 16; {cells}"


@pytest.mark.parametrize("typed", ["moto\u0308r", "motör\u00a0", "motör\r"])
def test_a_name_that_only_looks_right_is_spelled_out(jailhouse, kernel, typed):
    kernel.add(1, Cell(name="motör"))
    hint = f"; cell 1 only looks the same ('mot\\xf6r', not {typed!a}), so use its ID"
    assert jailhouse("cell", "start", typed).error.endswith(hint)


@pytest.mark.parametrize("words", ["disable", "console", "cell start 1", "cell stats 1"])
def test_without_the_driver(jailhouse, words):
    assert 'load the driver with "modprobe jailhouse"' in jailhouse(*words.split()).error
