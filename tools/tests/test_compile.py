# SPDX-License-Identifier: GPL-2.0-only
"""`jailhouse config build`, and `inmate new` as far as it needs no SDK."""

import shutil
import subprocess

import pytest

from ci.harness import build

from .compiler import SOURCE
from .conftest import Outcome

DEMO = (SOURCE / "configs/arm64/qemu-arm64-inmate-demo.c").read_text()


@pytest.mark.parametrize("compiler", ["", "aarch64-linux-gnu-gcc -O2 -g -flto -fPIE"])
def test_it_gives_the_bytes_that_make_does(jailhouse, tmp_path, monkeypatch, compiler):
    monkeypatch.setenv("CC", compiler)
    shutil.copytree(SOURCE / "configs/arm64", tmp_path / "c", ignore=shutil.ignore_patterns("*ll"))
    sources = sorted(tmp_path.glob("c/*.c"))
    assert len(sources) > 20
    assert jailhouse("config", "build", *map(str, sources)) == Outcome(0)
    for cell in (source.with_suffix(".cell") for source in sources):
        assert cell.read_bytes() == (build() / "configs/arm64" / cell.name).read_bytes()


@pytest.mark.parametrize("name", ["-x.c", "@x.c", "a b;$(touch hacked).c", "plain"])
def test_options_and_odd_names(jailhouse, tmp_path, name):
    (tmp_path / "inc").mkdir()
    (tmp_path / "inc/name.h").write_text('#define FIRST "first"\n')
    text = DEMO.replace('"inmate-demo"', "FIRST SECOND")
    (tmp_path / name).write_text(f"#include <name.h>\n{text}")
    words = ["-Iinc", "-D", 'SECOND="-2"', "-o", "out", "--", name]
    assert jailhouse("config", "build", *words) == Outcome(0)
    assert b"first-2\0" in (tmp_path / "out").read_bytes()
    assert {file.name for file in tmp_path.iterdir()} == {"inc", "out", name}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (DEMO.replace("config", "other").replace("cell-other", "cell-config"), 'named "config"'),
        ("int config = 1;", "set .signature"),
        (DEMO.replace("ARRAY_SIZE(config.mem_regions)", "90"), "make its counts agree"),
        ("JHCLL", "this is a .cell file"),
        ("i\0n\0t\0", "not text in UTF-8"),
    ],
    ids=range(5),
)
def test_a_bad_source_leaves_no_file_at_all(jailhouse, tmp_path, text, words):
    (tmp_path / "good.c").write_text(DEMO)
    (tmp_path / "bad.c").write_text(text)
    error = jailhouse("config", "build", "good.c", "bad.c").error
    assert error.startswith("bad.c: ")
    assert words in error
    assert not list(tmp_path.glob("*.cell"))


def test_the_compilers_words_cannot_drive_the_terminal(jailhouse, tmp_path):
    (tmp_path / "x.c").write_text("\n#error \x1b[2J\n")
    outcome = jailhouse("config", "build", "x.c")
    assert outcome.status == 1
    assert "x.c:2:" in outcome.stderr
    assert "\x1b" not in outcome.stderr


def test_without_a_compiler(jailhouse, monkeypatch):
    monkeypatch.setenv("CC", "absent-gcc -O2")
    assert '"absent-gcc", which $CC names' in jailhouse("config", "build", "x.c").error
    monkeypatch.delenv("CC")
    monkeypatch.setenv("PATH", "")
    assert "install gcc" in jailhouse("config", "build", "x.c").error


@pytest.mark.parametrize("name", ["a b", "$(x)", "1", 'a"', "x" * 32, "", "/", "m\u00f6tor", "a\n"])
def test_a_projects_name_is_plain(jailhouse, tmp_path, name):
    assert "begin with a letter" in jailhouse("inmate", "new", name).error
    assert not list(tmp_path.iterdir())


def test_a_project_replaces_nothing_and_asks_for_the_sdk(jailhouse, tmp_path):
    assert jailhouse("inmate", "new", "a b/pump/") == Outcome(0)
    (tmp_path / "a b/pump/main.c").write_text("mine")
    assert "there already" in jailhouse("inmate", "new", "a b/pump").error
    assert (tmp_path / "a b/pump/main.c").read_text() == "mine"
    result = subprocess.run(["make", "-C", "a b/pump", "PKG_CONFIG=false"], capture_output=True)
    assert b"make sdk_install" in result.stderr
