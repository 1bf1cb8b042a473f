# SPDX-License-Identifier: GPL-2.0-only
"""The mistakes that `jailhouse apply` finds with no board, and their lines."""

import random

import pytest

from ci import descriptors as d
from pyjailhouse.cli.apply import schema
from pyjailhouse.cli.apply.document import Document

from .conftest import Outcome

GOOD = """\
# the pump
[system]
config = "board.cell"

[[cell]]
config = "a.cell"
image = "app.bin"
cmdline = "period=5"
load = [
    { file = "app.bin", address = 0x8000 },
    { string = "text", address = "0x9000" },
]

[[cell]]
name = "b"
cpus = [1, 2]
memory = "16M"
"""


@pytest.fixture
def check(jailhouse, tmp_path):
    etc = tmp_path / "etc"
    etc.mkdir()
    (etc / "board.cell").write_bytes(bytes(d.System()))
    (etc / "a.cell").write_bytes(bytes(d.Cell(name="a")))
    (etc / "rival.cell").write_bytes(bytes(d.Cell(name="rival", cpus=[2])))
    (etc / "app.bin").write_bytes(bytes(100))
    (etc / "Image").write_bytes(bytes(56) + b"ARM\x64" + bytes(100))

    def call(text):
        (etc / "x.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return jailhouse("apply", "--check", "etc")

    return call


@pytest.mark.parametrize(
    "text",
    [GOOD, "\ufeff" + GOOD, GOOD.replace("\n", "\r\n"), GOOD.rstrip(), GOOD.replace('"', "'")],
)
def test_a_sound_file_as_editors_save_it(check, text):
    assert check(text) == Outcome(0)


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ('"16M"', "16M", 17, 'in quotes, as in "16M"'),
        ('"16M"', "\u201c16M\u201d", 17, "use plain quotes"),
        ('"16M"', '"16 apples"', 17, "give a size"),
        ('"16M"', "16", 17, "less than a page"),
        ('"16M"', "true", 17, "memory has the wrong form"),
        ('"16M"', '"16M"\nvsock = 2', 18, "is no vsock address"),
        ('"16M"', '"16M"\ndisk = ["a", "a"]', 18, "is named twice"),
        ('"16M"', '"16M"\nrng = true\nvirtio = "pci"', 19, "choose from: mmio"),
        ('"16M"', '"16M"\npool = "1G"', 18, "pool needs min-memory"),
        ('"16M"', '"16M"\nmin-memory = "32M"', 14, "raise --memory"),
        ('"period=5"', '"period=5"\nrng = true', 6, "has 0 virtio slots"),
        ('"period=5"', '"period=5', 8, "end the text with a quote"),
        ('"period=5"', '"""period=5', 8, "unterminated string"),
        ('"period=5"', f'"{"x" * 1024}"', 8, "shorten it"),
        ('"period=5"', r'"a\u0000"', 8, "wrong form"),
        ("[1, 2]", '"2-1"', 16, "runs backwards"),
        ("[1, 2]", "[1, -2]", 16, "wrong form"),
        ("[1, 2]", "[" * 3000, 16, "; "),
        ("[1, 2]", "9" * 5000, 16, "; "),
        ("cpus =", "cpu =", 16, 'did you mean "cpus"?'),
        ("cpus =", "name =", 16, "set twice"),
        ("cpus =", "cpus:", 16, "write key = value"),
        ("cpus = ", "cpus =\xa0", 16, "an unusual space"),
        ("# the pump", "```toml", 1, "Markdown"),
        ("[system]\n", "[system]\r", 2, "line ends"),
        ('"period=5"', r'"log=yes dir=\q"', 8, "backslash"),
        ('name = "b"', 'name = "a"', 14, 'an earlier cell is named "a"'),
        ('name = "b"', 'name = ""', 15, "use 1 to 31"),
        ('name = "b"', "", 14, "neither config nor name"),
        ('name = "b"', 'config = "rival.cell"', 16, "cpus does not go with config"),
        ('name = "b"\ncpus = [1, 2]\nmemory = "16M"', 'config = "rival.cell"', 15, 'to cell "a"'),
        ('memory = "16M"', 'initrd = "app.bin"', 17, "initrd needs kernel"),
        ('memory = "16M"', 'kernel = "app.bin"', 17, "app.bin: this is no arm64 kernel"),
        ('memory = "16M"', 'image = "Image"', 17, "write kernel in place of image"),
        ('memory = "16M"', "start = False", 17, "write true or false"),
        ('"a.cell"', '"board.cell"', 6, "is a system config"),
        ('"a.cell"', '"app.bin"', 6, "app.bin: "),
        ('"board.cell"', '"a.cell"', 3, "is a cell's config"),
        ('image = "app.bin"', 'image = "absent.bin"', 7, "etc/absent.bin: cannot open it"),
        ('image = "app.bin"', 'image = "/dev/zero"', 7, "no regular file"),
        ("0x8000 }", "0x80000000000 }", 10, "loadable: 0x0-0xfffff"),
        ('address = "0x9000"', 'address = "here"', 11, "give an address"),
        (', address = "0x9000"', "", 11, "string needs address"),
        ("[system]", "[sytsem]", 2, '"sytsem" cannot stand so'),
        ("[system]", "[[system]]", 2, '"system" cannot stand so'),
        ('[[cell]]\nname = "b"', '[cell]\nname = "b"', 14, "begin each cell with [[cell]]"),
        ('config = "board.cell"', "auto = false", 2, "neither config nor auto"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_mistake_has_its_line_and_a_fix(check, old, new, line, words):
    assert GOOD.count(old) == 1
    error = check(GOOD.replace(old, new)).error
    assert error.startswith(f"etc/x.toml:{line}: ")
    assert words in error
    assert "; " in error


def test_files_count_in_the_order_of_their_names(check, tmp_path):
    for name in ("a.toml.bak", ".#a.toml", "a.toml~"):
        (tmp_path / "etc" / name).write_text("nonsense")
    (tmp_path / "etc/empty.toml").touch()
    assert check(GOOD) == Outcome(0)
    (tmp_path / "etc/y.toml").write_text('\n[[cell]]\nname = "b"\n')
    assert check(GOOD).error.startswith("etc/y.toml:2: an earlier cell")
    (tmp_path / "etc/y.toml").write_text("[system]\nauto = true\n")
    assert check(GOOD).error.startswith("etc/y.toml:1: an earlier file has [system]")


def test_a_path_leads_where_it_does_for_the_shell(check, jailhouse, tmp_path):
    (tmp_path / "app.bin").write_bytes(bytes(100))
    assert check(GOOD.replace('"app.bin"', '"../app.bin"')) == Outcome(0)
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "elsewhere/link").symlink_to(tmp_path / "etc")
    assert jailhouse("apply", "--check", "elsewhere/link") == Outcome(0)


def test_what_is_no_description(check, jailhouse, monkeypatch):
    assert "there is no [system]" in check("").error
    assert "x.toml:1: this is not text in UTF-8" in check(GOOD.encode("utf-16")).error
    assert "split it" in check("#" * 70000).error
    assert "has no .toml file" in jailhouse("apply", ".").error
    assert "cannot open it" in jailhouse("apply", "absent").error
    monkeypatch.setattr(schema, "DIRECTORY", "absent")
    assert "absent has no .toml file; write one" in jailhouse("apply", "--check").error


def test_the_man_pages_example_has_the_right_form(tmp_path):
    (tmp_path / "x.toml").write_text(schema.EXAMPLE)
    motor, vision = schema.read(str(tmp_path)).cells
    assert (motor.values["image"], vision.rank) == (str(tmp_path / "motor.elf"), 1)


def test_damage_never_gives_an_internal_error(check):
    rng = random.Random(5)
    for _ in range(400):
        text = list(GOOD)
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(text))
            text[at : at + rng.choice([0, 1, 9])] = rng.choice(
                ['"', "\n", "[", "]", "=", "1", "\x1b", ""]
            )
        outcome = check("".join(text))
        assert outcome.status == 0 or (
            outcome.error.startswith("etc") and outcome.error.isprintable()
        )


def test_each_key_is_found_on_its_line(tmp_path):
    rng = random.Random(6)
    values = ["1", '"k0 = 1"', "[\n1,\n2,\n]", '"""\n[[cell]]\nk1 = 2\n"""', "{ k2 = 1 } # k3 = 1"]
    for _ in range(20):
        text, lines = "", {}
        for index in range(rng.randint(1, 4)):
            text += rng.choice(["", "\n", "# [[cell]]\n"])
            lines["cell", index] = text.count("\n") + 1
            text += "[[cell]]\n"
            for number in rng.sample(range(4), rng.randint(0, 4)):
                lines["cell", index, f"k{number}"] = text.count("\n") + 1
                text += f"k{number} = {rng.choice(values)}\n"
        (tmp_path / "x.toml").write_text(text)
        document = Document(str(tmp_path / "x.toml"))
        assert {keys: document.line_of(keys) for keys in lines} == lines
