# SPDX-License-Identifier: GPL-2.0-only
"""The Yocto layer's text, and what BitBake makes of it before it builds anything."""

import re
import subprocess

import pytest

from ci.harness import SOURCE
from ci.yocto import imports
from ci.yocto.build import CHOOSE, LAYER, RELEASES, Build, kernel

JAILHOUSE_PACKAGES = ("jailhouse", "jailhouse-tools", "pyjailhouse", "kernel-module-jailhouse")
COMMAND_LINES = ("APPEND", "QB_KERNEL_CMDLINE_APPEND", "UBOOT_EXTLINUX_KERNEL_ARGS")
VENDORS_RECIPES = ("jailhouse", "jailhouse-imx")
OUR_RECIPES = ("cellblock", "cellblock-native", "packagegroup-cellblock")
METADATA = [
    f for f in LAYER.rglob("*") if f.suffix in (".bb", ".bbappend", ".bbclass", ".conf", ".inc")
]


@pytest.fixture(scope="module", params=RELEASES)
def parsed(request, tmp_path_factory):
    return Build(tmp_path_factory.mktemp("yocto"), request.param).bitbake()


@pytest.mark.parametrize("release", RELEASES)
def test_oelint_finds_nothing(release):
    options = [
        "--quiet",
        "--jobs=1",
        f"--release={release}",
        "--constantmods=+oelint-constants.json",
    ]
    result = subprocess.run(
        ["oelint-adv", *METADATA, *options], cwd=SOURCE / "ci/yocto", capture_output=True, text=True
    )
    assert (result.stdout + result.stderr, result.returncode) == ("", 0)


def test_no_qa_check_is_suppressed():
    for file in METADATA:
        assert not re.search(
            r"INSANE_SKIP|(WARN|ERROR)_QA|INHIBIT_|SKIP_FILEDEPS", file.read_text()
        )


def test_one_line_chooses_us_over_a_vendor(parsed):
    assert parsed.providers["build"]["jailhouse"] == "cellblock"
    for package in JAILHOUSE_PACKAGES:
        assert parsed.providers["run"][package] == "cellblock"
    for name in VENDORS_RECIPES:
        assert "cellblock" in parsed.recipes[name].variables["__SKIPPED"]


def test_without_that_line_nothing_changes(tmp_path):
    build = Build(tmp_path, "wrynose", local_conf="").bitbake()
    for package in JAILHOUSE_PACKAGES:
        assert build.providers["run"][package] == "jailhouse"
    assert not any(build.recipes[name].variables["__SKIPPED"] for name in VENDORS_RECIPES)
    for name in OUR_RECIPES:
        assert "PREFERRED_PROVIDER_jailhouse" in build.recipes[name].variables["__SKIPPED"]
    assert not any(map(build.recipes["linux-yocto"].variables.get, ("SRC_URI", *COMMAND_LINES)))


def test_another_architecture_is_left_alone(tmp_path):
    build = Build(tmp_path, "wrynose", f'{CHOOSE}\nTARGET_ARCH = "riscv32"').bitbake()
    assert build.recipes["cellblock"].variables["__SKIPPED"]
    assert not any(build.recipes[name].variables["__SKIPPED"] for name in VENDORS_RECIPES)
    assert not any(map(build.recipes["linux-yocto"].variables.get, ("SRC_URI", *COMMAND_LINES)))


@pytest.mark.parametrize(
    ("arch", "parameters"),
    [("x86", "intel_iommu=off iommu=pt"), ("riscv", "modprobe.blacklist=kvm")],
)
def test_the_others_get_their_own_port_and_parameters(tmp_path, arch, parameters):
    build = Build(tmp_path, "wrynose", arch=arch).bitbake()
    assert build.providers["build"]["jailhouse"] == "cellblock"
    assert build.recipes["cellblock"].variables["JH_ARCH"] == arch
    linux = build.recipes["linux-yocto"].variables
    assert linux["SRC_URI"].split() == ["file://cellblock.cfg"]
    assert linux["APPEND"].split() == parameters.split()


def test_the_source_is_this_checkout_unless_another_is_named(parsed, tmp_path):
    assert parsed.recipes["cellblock"].variables["FILESPATH"].endswith(f":{SOURCE}")
    build = Build(tmp_path, "wrynose", f'{CHOOSE}\nCELLBLOCK_SRC = "/elsewhere"').bitbake()
    assert build.recipes["cellblock"].variables["FILESPATH"].endswith(":/elsewhere")


def test_versions_are_the_projects(parsed):
    for name in ("cellblock", "cellblock-native"):
        assert parsed.recipes[name].variables["PV"] == (SOURCE / "VERSION").read_text().strip()


def test_variables_are_the_vendors(parsed):
    expected = {
        "JH_ARCH": "arm64",
        "JH_DATADIR": "/usr/share/jailhouse",
        "JH_CELL_FILES": "*.cell",
        "CELL_DIR": "/usr/share/jailhouse/cells",
        "INMATES_DIR": "/usr/share/jailhouse/inmates",
    }
    assert expected.items() <= parsed.recipes["cellblock"].variables.items()


@pytest.mark.parametrize(
    ("package", "pattern"),
    [
        ("cellblock-python", "pyjailhouse/**/*.py"),
        ("cellblock-tools", "jailhouse"),
        ("cellblock-ptest", "yocto/**/run-ptest"),
    ],
)
def test_dependencies_are_what_the_source_imports(parsed, package, pattern):
    values = parsed.recipes["cellblock"].packages[package]
    declared = {*values["RDEPENDS"], *values["RRECOMMENDS"]} - {"cellblock"}
    assert declared == imports.packages_for((SOURCE / "tools").glob(pattern))


def test_only_a_kernel_gets_the_fragment(parsed):
    assert parsed.recipes["linux-yocto"].variables["SRC_URI"].split() == ["file://cellblock.cfg"]
    assert not parsed.recipes["linux-firmware"].variables["SRC_URI"]


def test_the_kernel_that_we_test_has_the_fragments_options():
    directory = LAYER / "recipes-kernel/linux/files"
    wanted = re.findall(r"(?m)^(\w+)=y$", (directory / "cellblock.cfg").read_text())
    config = (kernel().build_directory / ".config").read_text()
    assert wanted and set(wanted) <= set(re.findall(r"(?m)^(\w+)=[ym]$", config))


def test_command_lines_leave_el2_free(parsed):
    for name in COMMAND_LINES:
        words = parsed.recipes["linux-yocto"].variables[name].split()
        assert {"kvm-arm.mode=none", "id_aa64mmfr1.vh=0"} <= set(words)
