# SPDX-License-Identifier: GPL-2.0-only
"""From words to requests."""

import ctypes
import re
import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ci.descriptors import Cell, System
from pyjailhouse import abi
from pyjailhouse.cli import usage
from pyjailhouse.cli.commands import COMMANDS
from pyjailhouse.cli.grammar import UsageError, c_integer, parse

from .compiler import SOURCE
from .conftest import Outcome
from .fakes import Request

FORCE, KEEP = abi.CMD_FORCE, abi.CMD_KEEP_MEMORY
SPELLINGS = sorted({s for c in COMMANDS for option in c.all_options() for s in option.spellings})


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("enable system.cell", Request(abi.CMD_ENABLE, data=bytes(System()))),
        ("disable", Request(abi.CMD_DISABLE)),
        ("disable --keep-memory --force --force", Request(abi.CMD_DISABLE, FORCE | KEEP)),
        ("cell create demo.cell", Request(abi.CMD_CELL_CREATE, data=bytes(Cell()))),
        ("cell create --force demo.cell", Request(abi.CMD_CELL_CREATE, FORCE, 0, bytes(Cell()))),
        ("cell start 8", Request(abi.CMD_CELL_START, cell=8)),
        ("cell start 010", Request(abi.CMD_CELL_START, cell=8)),
        ("cell start 0X8 --force", Request(abi.CMD_CELL_START, FORCE, 8)),
        ("cell start 08", Request(abi.CMD_CELL_START, cell=b"08")),
        ("cell start --name 8", Request(abi.CMD_CELL_START, cell=b"8")),
        ("cell start --name=8", Request(abi.CMD_CELL_START, cell=b"8")),
        ("cell start --name --force", Request(abi.CMD_CELL_START, cell=b"--force")),
        ("cell start -- --force", Request(abi.CMD_CELL_START, cell=b"--force")),
        (f"cell start {'n' * 40}", Request(abi.CMD_CELL_START, cell=b"n" * 31)),
        ("cell shutdown 8 --force", Request(abi.CMD_CELL_LOAD, FORCE, 8, [])),
        ("cell destroy --keep-memory 8", Request(abi.CMD_CELL_DESTROY, KEEP, 8)),
        ("cell load 8 image", Request(abi.CMD_CELL_LOAD, 0, 8, [(0, b"code")])),
        (
            "cell load --name 8 image -s 'a b' -a 0x1000 --force --string -a --address=010 -s ''",
            Request(
                abi.CMD_CELL_LOAD,
                FORCE,
                b"8",
                [(0, b"code"), (0x1000, b"a b\0"), (8, b"-a\0"), (0, b"\0")],
            ),
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_success_is_one_request_and_silence(jailhouse, kernel, tmp_path, line, expected):
    for cell_id, name in enumerate(["eight", "8", "08", "--force", "n" * 31], start=8):
        kernel.add(cell_id, Cell(name=name))
    (tmp_path / "system.cell").write_bytes(bytes(System()))
    (tmp_path / "demo.cell").write_bytes(bytes(Cell()))
    (tmp_path / "image").write_bytes(b"code")
    assert jailhouse(*shlex.split(line)) == Outcome(0)
    assert kernel.requests == [expected]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("", 'a command is missing after "jailhouse"'),
        ("cell", 'a command is missing after "jailhouse cell"'),
        ("enabel x", 'unknown command "enabel"; did you mean "enable"?'),
        ("list", 'did you mean "cell list"?'),
        ("cell destory 1", 'unknown command "cell destory"; did you mean "cell destroy"?'),
        ("cell 'list\r'", r'unknown command "cell list\r"'),
        ("xyzzy", 'see "jailhouse --help"'),
        ("--force cell destroy 1", "options come after the command"),
        ("--version 1", "--version takes no arguments"),
        ("enable", "enable: SYSCONFIG is missing"),
        ("enable a b", 'unexpected argument "b"'),
        ("enable --force a", 'unknown option "--force"'),
        ("cell run a --colours 1", 'unknown option "--colours"; did you mean "--colors"?'),
        ("disable now", 'unexpected argument "now"'),
        ("disable --force=no", "--force takes no value"),
        ("cell start", "CELL is missing"),
        ("cell start --name", "NAME is missing after --name"),
        ("cell start 1 --name a", 'unexpected argument "a"'),
        ("cell start 1 --keep-memory", 'unknown option "--keep-memory"'),
        ("cell destroy 4294967296", "ID 4294967296 is out of range"),
        ("cell destroy 4294967295", "ID 4294967295 is out of range"),
        (f"cell destroy {'9' * 5000}", "is out of range"),
        ("cell load 1", "IMAGE is missing"),
        ("cell load -s text 1", "CELL comes before --string"),
        ("cell load 1 -a 0 image", "--address comes after the image"),
        ("cell load 1 image -a", "ADDRESS is missing after -a"),
        ("cell load 1 image -a 0 -a 1", '"image" has two addresses'),
        ("cell load 1 image -a 4K", 'the address "4K" is not a number such as 0x1000'),
        ("cell load 1 image -a -1", 'the address "-1" is not a number'),
        ("cell load 1 image -a ''", 'the address "" is not a number'),
        ("cell load 1 image -a 0x1_000", "is not a number"),
        ("cell load 1 image -a \u0664", "is not a number"),
        ("cell load 1 image -a 0x10000000000000000", "does not fit in 64 bits"),
    ],
    ids=lambda value: value[:40],
)
def test_bad_syntax_prints_usage_and_the_reason(jailhouse, kernel, line, words):
    outcome = jailhouse(*shlex.split(line))
    assert words in outcome.error
    assert outcome.stdout.startswith("Usage: jailhouse ")
    assert kernel.requests == []


def test_version(jailhouse):
    assert jailhouse("--version") == Outcome(0, "Jailhouse management tool v0.12\n")


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command.name)
def test_help_and_manual_cover_each_command(jailhouse, command):
    pages = (
        SOURCE / f"Documentation/{page}.md"
        for page in ("cli", "apply", "virtio", "elastic", "recovery")
    )
    manual = "".join(page.read_text(encoding="utf-8") for page in pages)
    overview, details = jailhouse("--help"), jailhouse(*command.words, "-h")
    assert (overview.status, overview.stderr, details.status, details.stderr) == (0, "", 0, "")
    assert usage.synopsis(command) in overview.stdout
    assert f"jailhouse {usage.synopsis(command)}\n" in manual
    for option in command.all_options():
        assert ", ".join(option.spellings) in details.stdout
        assert f"`{option.spellings[-1]}" in manual
    assert callable(command.handler())


def test_help_on_a_group(jailhouse):
    outcome = jailhouse("cell", "--help")
    assert outcome.status == 0
    assert set(re.findall(r"^   (\w+)", outcome.stdout, re.MULTILINE)) == {"cell"}


@given(st.text("0123456789abfxX +\t_.", max_size=22) | st.integers(0, 2**65).map(hex))
def test_integers_are_read_as_c_reads_them(word):
    strtoull = ctypes.CDLL(None).strtoull
    strtoull.restype = ctypes.c_uint64
    text, end = word.encode(), ctypes.c_char_p()
    value = strtoull(text, ctypes.byref(end), 0)
    if word and end.value == b"":
        assert min(c_integer(word), 2**64 - 1) == value
    else:
        assert c_integer(word) is None


@given(
    st.sampled_from(COMMANDS),
    st.lists(st.sampled_from([*SPELLINGS, "--", "-", "1", "x"]) | st.text(max_size=5), max_size=7),
)
def test_any_words_give_arguments_or_a_usage_error(command, words):
    try:
        arguments = parse(command, words)
    except UsageError as error:
        assert str(error)
        return
    if arguments is None:
        assert {"-h", "--help"} & set(words)
        return
    kinds = [operand.kind.replace("word", "file") for operand in command.operands]
    most = len(words) if "files" in kinds else kinds.count("file") + kinds.count("optional file")
    assert kinds.count("file") <= len(arguments.files) <= most
    assert bool(arguments.images) == ("images" in kinds)
    assert arguments.options.keys() <= set(command.options)
