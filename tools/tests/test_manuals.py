# SPDX-License-Identifier: GPL-2.0-only
"""The man pages and the completion."""

import re
import shlex
import subprocess

import pytest

from ci.harness import host
from manuals import completion, man
from pyjailhouse.cli.apply import schema
from pyjailhouse.cli.commands import COMMANDS

from .compiler import SOURCE


def test_the_pages_are_sound_and_have_every_option_and_key(tmp_path):
    host.require({"mandoc": "mandoc"})
    shown = {}
    for name, text in man.pages("1.0").items():
        (tmp_path / name).write_text(text)
        command = ["mandoc", "-Tascii", "-Wwarning", "-Owidth=300", name]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert [line for line in result.stderr.splitlines() if "future" not in line] == []
        shown[name] = re.sub(".\b", "", result.stdout)
    for command in COMMANDS:
        assert command.summary in shown["jailhouse.8"]
        for option in command.all_options():
            assert ", ".join(option.spellings) in shown[f"jailhouse-{command.words[0]}.8"]
    manual = (SOURCE / "Documentation/apply.md").read_text()
    for name, key in (*schema.SYSTEM.items(), *schema.CELL.items()):
        assert key.summary in shown["jailhouse.toml.5"]
        assert f"`{name}`" in manual


@pytest.fixture
def complete(tmp_path):
    """Gives the offers for the end of a line; "FILES" stands for bash's own."""
    for number, name in enumerate(["root", "motor", "$(touch hacked) x"]):
        (tmp_path / f"cells/{number}").mkdir(parents=True)
        (tmp_path / f"cells/{number}/name").write_text(f"{name}\n")
    script = completion.bash().replace("/sys/devices/jailhouse", str(tmp_path))

    def call(line):
        words = ["jailhouse", *line.split(" ")]
        test = f"""compopt() {{ echo FILES; }}
            COMP_WORDS=({shlex.join(words)}) COMP_CWORD={len(words) - 1}
            _jailhouse; printf '%s\\n' "${{COMPREPLY[@]}}"
        """
        result = subprocess.run(
            ["bash", "-u"], input=script + test, cwd=tmp_path, capture_output=True, text=True
        )
        assert result.stderr == ""
        assert not (tmp_path / "hacked").exists()
        return set(result.stdout.splitlines()) - {""}

    return call


CELLS = {"root", "motor", r"\$\(touch\ hacked\)\ x"}


@pytest.mark.parametrize(
    ("line", "offers"),
    [
        ("", {command.words[0] for command in COMMANDS}),
        ("con", {"console", "config"}),
        ("--v", {"--version"}),
        ("cell s", {"start", "shutdown", "show", "stats", "serve"}),
        ("cell start ", CELLS),
        ("cell start --force m", {"motor"}),
        ("cell load --name ", CELLS),
        ("cell load --name = m", {"motor"}),
        ("cell load --name motor ", {"FILES"}),
        ("cell load motor a.bin -a ", set()),
        ("cell load motor a.bin -a 0 ", {"FILES"}),
        ("cell run --name ", set()),
        ("cell run --cpus 3 ", {"FILES"}),
        ("cell run --irq tr", {"trusted", "trusted-sgi"}),
        ("enable --root-irq = d", {"direct"}),
        ("cell linux -i ", {"FILES"}),
        ("disable --k", {"--keep-memory"}),
        ("cell start -$(touch${IFS}hacked) ", CELLS),
        ("nonsense ", set()),
    ],
)
def test_completion(complete, line, offers):
    assert complete(line) == offers


def test_every_option_is_offered(complete):
    for command in COMMANDS:
        spellings = {word for option in command.all_options() for word in option.spellings}
        assert complete(f"{command.name} -") == spellings
