# SPDX-License-Identifier: GPL-2.0-only
"""The command as a process: its launcher, signals, descriptors and imports."""

import os
import shutil
import signal
import subprocess
import sys

import pytest

from .compiler import SOURCE

LAUNCHER = SOURCE / "tools/jailhouse"
SLOW_MODULES = {"argparse", "ctypes", "dataclasses", "elftools", "enum", "json", "re", "typing"}


def launch(*words, launcher=LAUNCHER, stdout=subprocess.PIPE, path=os.defpath):
    # -S leaves only the standard library, so no installed copy can stand in.
    command = [sys.executable, "-S", launcher, *words]
    options = {"stderr": subprocess.PIPE, "env": {"PATH": str(path)}, "text": True, "timeout": 60}
    return subprocess.run(command, stdout=stdout, cwd="/", **options)


def script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)


@pytest.fixture
def installed(tmp_path):
    """The launcher under a prefix that Python does not search."""
    site = tmp_path / "lib/python3/dist-packages"
    shutil.copytree(SOURCE / "tools/pyjailhouse", site / "pyjailhouse")
    script(tmp_path / "sbin/jailhouse", LAUNCHER.read_text())
    return tmp_path / "sbin/jailhouse"


def test_runs_through_a_link_to_the_checkout(tmp_path):
    (tmp_path / "link").symlink_to(LAUNCHER)
    assert launch("--version", launcher=tmp_path / "link").stdout.startswith("Jailhouse")


def test_installed_it_has_its_table(installed, tmp_path):
    (tmp_path / "old").write_bytes(bytes(0x10001))
    assert "is too large" in launch("enable", tmp_path / "old", launcher=installed).stderr


def test_without_its_package(installed, tmp_path):
    shutil.rmtree(tmp_path / "lib")
    result = launch("--help", launcher=installed)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "cannot find pyjailhouse" in result.stderr


def test_external_commands_are_searched_in_order(installed, tmp_path):
    places = ["sbin", "libexec/jailhouse", "path"]
    for place in places:
        script(tmp_path / place / "jailhouse-cell-x", f'#!/bin/sh\necho {place} "$@"; exit 2')
    for place in places:
        result = launch("cell", "x", "a b", "-h", launcher=installed, path=tmp_path / "path")
        assert (result.returncode, result.stdout) == (2, f"{place} a b -h\n")
        (tmp_path / place / "jailhouse-cell-x").unlink()


def test_an_external_command_that_cannot_run(tmp_path):
    script(tmp_path / "jailhouse-a-b", "#!/absent\n")
    result = launch("a", "b", path=tmp_path)
    assert result.returncode == 1
    assert result.stderr.startswith(f"jailhouse: cannot run {tmp_path}/jailhouse-a-b")


def test_a_broken_pipe_ends_it_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    result = launch("--help", stdout=writer)
    os.close(writer)
    assert (result.returncode, result.stderr) == (-signal.SIGPIPE, "")


def test_a_full_disk_is_a_failure():
    with open("/dev/full", "w") as full:
        result = launch("--help", stdout=full)
    message = "jailhouse: cannot write the output (No space left on device)\n"
    assert (result.returncode, result.stderr) == (1, message)


def test_ctrl_c_ends_it_quietly():
    with subprocess.Popen(
        [sys.executable, LAUNCHER, "cell", "load", "1", "/dev/stdin"],
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        process.stdin.write(bytes(2 << 20))  # more than a pipe holds, so it has started to read
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=60) == (None, b"")
    assert process.returncode == -signal.SIGINT


def test_common_commands_import_nothing_slow():
    modules = "dispatch, lifecycle, files, load, listing, show, stats, console, report, usage"
    code = f"import sys; from pyjailhouse.cli import {modules}; print(*sys.modules)"
    command = [sys.executable, "-S", "-c", code]
    imported = subprocess.check_output(command, env={"PYTHONPATH": SOURCE / "tools"}, text=True)
    assert "pyjailhouse.diag" in imported.split()
    assert SLOW_MODULES.intersection(imported.split()) == set()
