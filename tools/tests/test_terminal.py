# SPDX-License-Identifier: GPL-2.0-only
"""Others' bytes on the user's terminal."""

import json
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ci.descriptors import Cell
from pyjailhouse.cli.terminal import LogFilter, decode, escape

from .fakes import refuse

DIRECTIONAL = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}
HOSTILE = b"a\x1b[2J\x07\n\r\x9b\xc2\x9b\xe2\x80\xae\xc3\xa9"
SHOWN = r"a\x1b[2J\x07\n\r\x9b\u009b\u202eé"
FRAGMENTS = [b"\r", b"\n", b"\t", b"a", b"\x1b", b"\xc2", b"\x9b", b"\xe2\x80", b"\xae", b"\xff"]


def dangerous(character):
    kind = unicodedata.category(character)
    return kind in ("Cc", "Cs", "Zl", "Zp") or unicodedata.bidirectional(character) in DIRECTIONAL


def filtered(*pieces):
    log = LogFilter()
    return "".join([*map(log.feed, pieces), log.feed(b"", final=True)])


def test_no_control_character_passes():
    everything = "".join(chr(code) for code in range(0x110000) if not 0xD800 <= code < 0xE000)
    assert not any(map(dangerous, escape(everything + decode(bytes(range(256))))))


@pytest.mark.parametrize("text", ["Grüße 日本語 שלום", "a\u00a0b", "👩\u200d💻", "C:\\dir"])
def test_text_survives(text):
    assert escape(f"{text}\0") == rf"{text}\x00"
    assert filtered(*(bytes([byte]) for byte in text.encode())) == text


@pytest.mark.parametrize(
    ("data", "text"),
    [
        (b"a\tb\nc\r\nd\n\re\r\r\n", "a\tb\nc\r\nd\n\re\r\r\n"),
        (b"secret\rpublic\n", "secret\\rpublic\n"),
        (b"secret\r", "secret\\r"),
        (b"a\x08\x7f\x00", r"a\x08\x7f\x00"),
        (b"\x1b]52;c;AAAA\x07", r"\x1b]52;c;AAAA\x07"),
        (b"cut \xe2\x80", r"cut \xe2\x80"),
    ],
)
def test_log(data, text):
    assert filtered(data) == text


@given(st.lists(st.sampled_from(FRAGMENTS) | st.binary(max_size=4)))
def test_a_log_is_safe_however_it_is_cut(pieces):
    text = filtered(*pieces)
    assert text == filtered(b"".join(pieces))
    assert text.count("\n") == b"".join(pieces).count(b"\n")
    for line in text.split("\n"):
        assert not any(map(dangerous, line.strip("\r").replace("\t", "")))


@pytest.mark.parametrize("words", ["cell list", "cell show 1", "cell start absent", "disable"])
def test_a_name_stays_text_in_every_command(jailhouse, kernel, words):
    kernel.add(1, Cell(name=HOSTILE))
    if words == "disable":
        kernel.failure = refuse("VETO", 2, cell=HOSTILE)
    outcome = jailhouse(*words.split())
    output = outcome.stdout + outcome.stderr
    assert SHOWN in output
    assert not any(map(dangerous, output.replace("\n", "")))


@pytest.mark.parametrize("words", ["cell list", "cell show 1", "cell stats 1"])
def test_json_is_ascii_and_keeps_the_name(jailhouse, kernel, words):
    kernel.add(1, Cell(name=HOSTILE + b"\x7f"))
    output = jailhouse(*words.split(), "--json").stdout
    assert output.isascii()
    assert output.replace("\n", "").isprintable()
    value = json.loads(output)
    cell = value[1] if isinstance(value, list) else value
    assert cell["name"] == "a\x1b[2J\x07\n\r\\x9b\x9b\u202eé\x7f"
