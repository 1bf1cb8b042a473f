# SPDX-License-Identifier: GPL-2.0-only
"""The Python package, installed with pip and used outside the checkout."""

import subprocess
import sys

import pytest

from ci.harness import host
from ci.harness.arch import DEFAULT_KERNEL, find_arch
from ci.harness.kernel import fetch_kernel
from ci.packages import copy_source

PIP = [sys.executable, "-m", "pip", "-q"]


def run(directory, *command):
    environment = {**host.clean_environment(), "PYTHONPATH": "", "SOURCE_DATE_EPOCH": "1700000000"}
    result = subprocess.run(command, cwd=directory, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


def wheel(directory):
    run(copy_source(directory), *PIP, "wheel", "--no-deps", "-w", "dist", ".")
    (built,) = directory.glob("dist/pyjailhouse-*-py3-none-any.whl")
    return built


def from_wheel(directory):
    first = wheel(directory / "one")
    assert wheel(directory / "another/one").read_bytes() == first.read_bytes()
    return first


def from_git(directory):
    host.require({"git": "git"})
    source = copy_source(directory / "repository")
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for words in (["init", "-q"], ["add", "."], [*identity, "commit", "-qm", "All"]):
        run(source, "git", *words)
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("origin", [from_wheel, from_git])
@pytest.mark.thorough
def test_it_generates_compiles_and_checks(origin, tmp_path):
    run(tmp_path, sys.executable, "-m", "venv", "venv")
    run(tmp_path, "venv/bin/pip", "-q", "install", origin(tmp_path))

    def jailhouse(*words):
        return run(tmp_path, "venv/bin/jailhouse", *words)

    tree = fetch_kernel(find_arch("arm64"), DEFAULT_KERNEL).trees / "freescale/imx8mp-evk.dtb"
    jailhouse("config", "create", "evk.c", "--dtb", tree, "--cell", "motor")
    source = tmp_path / "evk-motor.c"
    source.write_text(source.read_text().replace('"motor"', '"edited"'))
    jailhouse("config", "build", "evk.c", "evk-motor.c")
    assert '"edited"' in jailhouse("config", "show", "evk-motor.cell")
    report = jailhouse("config", "check", "evk.cell", "evk-motor.cell", "--dtb", tree)
    assert report == "0 errors, 0 warnings\n"

    (tmp_path / "x.toml").write_text('[system]\nconfig = "evk.cell"\n')
    jailhouse("apply", "--check", "x.toml")
    jailhouse("inmate", "new", "pump")
    assert "Hello from pump" in (tmp_path / "pump/main.c").read_text()
