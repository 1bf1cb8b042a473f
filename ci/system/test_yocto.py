# SPDX-License-Identifier: GPL-2.0-only
"""The Yocto layer, built by BitBake's library for both releases, and one of the results booted."""

import re
from contextlib import contextmanager
from pathlib import Path

import pytest

from ci.harness import CELLS, INMATES, Machine, opensbi
from ci.yocto import packages, qa
from ci.yocto.build import CHOOSE, RELEASES, Build, BuildFailed

pytestmark = pytest.mark.thorough

RECIPES = ("cellblock", "cellblock-device", "motor", "packagegroup-cellblock")
RUN_PTEST = "/usr/lib/cellblock/ptest/run-ptest"
LOCAL_CONF = {"scarthgap": f'{CHOOSE}\nJH_CELL_FILES = "rpi4*.cell"', "wrynose": CHOOSE}


@pytest.fixture(scope="module")
def builds(tmp_path_factory):
    return {
        release: Build(tmp_path_factory.mktemp(release), release, conf).bitbake(*RECIPES)
        for release, conf in LOCAL_CONF.items()
    }


def packages_of(build):
    splits = [packages.split(name, build.recipes[name]) for name in RECIPES]
    return {name: package for split in splits for name, package in split.items()}


@pytest.fixture(scope="module")
def machine(builds, tmp_path_factory):
    build, root = builds["wrynose"], tmp_path_factory.mktemp("root")
    packages.install(
        packages_of(build), ["motor", "packagegroup-cellblock", "cellblock-ptest"], root
    )
    with Machine(installed=root, append=build.recipes["motor"].variables["APPEND"]) as machine:
        machine.run("insmod $(find /lib/modules/ -name jailhouse.ko)").check()
        yield machine


@contextmanager
def edited(file, old, new):
    text = file.read_text()
    assert old in text
    file.write_text(text.replace(old, new))
    try:
        yield
    finally:
        file.write_text(text)


@pytest.mark.parametrize("release", RELEASES)
@pytest.mark.parametrize("name", RECIPES)
def test_qa_finds_nothing(builds, release, name):
    assert qa.findings(name, builds[release].recipes[name]) == []


def test_qa_notices_a_stray_file(builds):
    recipe = builds["wrynose"].recipes["motor"]
    stray = Path(recipe.variables["D"], "stray.a")
    stray.write_text(f"#!/bin/bash\n{stray}")
    stray.chmod(0o755)
    checks = {finding.partition(":")[0] for finding in qa.findings("motor", recipe)}
    stray.unlink()
    assert checks == {"installed-vs-shipped", "usrmerge", "staticdev", "buildpaths", "file-rdeps"}


@pytest.mark.parametrize(("release", "lib"), [("scarthgap", "/lib"), ("wrynose", "/usr/lib")])
def test_jailhouse_brings_the_hypervisor_and_no_more(builds, release, lib):
    every = packages_of(builds[release])
    names = packages.closure(every, ["jailhouse"]) & every.keys()
    files = {path for name in names for path in every[name].files}
    assert {name.removeprefix("cellblock-") for name in names} == {
        *("cellblock", "tools", "python", "kernel-module-jailhouse", "kernel-module-uio-ivshmem")
    }
    assert {f"{lib}/firmware/jailhouse.bin", "/usr/libexec/jailhouse/linux-loader.bin"} <= files
    assert (f"{lib}/systemd/system/jailhouse.service" in files) == (release == "wrynose")
    assert any(path.endswith(".pyc") for path in files)


def test_jh_cell_files_selects_configs(builds):
    files = packages_of(builds["scarthgap"])["cellblock-examples"].files
    cells = [path for path in files if path.endswith(".cell")]
    assert f"{CELLS}/rpi4.cell" in cells
    assert all(path.startswith(f"{CELLS}/rpi4") for path in cells)


def test_the_products_cell_runs(machine):
    machine.run("jailhouse apply").check()
    machine.uart.wait_for("motor: tick 3")
    machine.run("jailhouse apply --down").check()


def test_the_examples_run(machine):
    machine.run(
        f"jailhouse enable {CELLS}/qemu-arm64.cell"
        f" && jailhouse cell create {CELLS}/qemu-arm64-inmate-demo.cell"
        f" && jailhouse cell load inmate-demo {INMATES}/hello.bin"
        " && jailhouse cell start inmate-demo"
    ).check()
    machine.uart.wait_for("Hello")
    machine.run("jailhouse disable").check()


def test_the_ptest_passes(machine):
    result = machine.run(RUN_PTEST, timeout=120).check()
    verdicts = re.findall(r"(?m)^(PASS|FAIL|SKIP): \S", result.stdout)
    assert verdicts.count("PASS") > 5 and "FAIL" not in verdicts
    assert result.stdout.endswith("PASS: selftest\n")


def test_the_ptest_fails_if_the_selftest_cannot_start(machine):
    firmware = "/lib/firmware/jailhouse.bin"
    machine.run(f"mv {firmware} /tmp").check()
    result = machine.run(RUN_PTEST)
    machine.run(f"mv /tmp/jailhouse.bin {firmware}").check()
    assert (result.status, result.stdout) == (1, "FAIL: selftest\n")


@pytest.mark.long
@pytest.mark.parametrize(
    ("arch", "firmware"),
    [
        pytest.param("x86", "jailhouse-intel.bin", marks=pytest.mark.x86),
        pytest.param("riscv", "jailhouse.bin", marks=pytest.mark.riscv),
    ],
)
def test_another_port_passes_qa_and_runs_the_products_cell(tmp_path, arch, firmware):
    build = Build(tmp_path, "wrynose", arch=arch).bitbake(*RECIPES)
    assert [found for name in RECIPES for found in qa.findings(name, build.recipes[name])] == []
    (root := tmp_path / "root").mkdir()
    packages.install(packages_of(build), ["motor", "packagegroup-cellblock"], root)
    assert (root / "usr/lib/firmware" / firmware).exists()
    append = build.recipes["motor"].variables["APPEND"]
    with Machine(arch=arch, installed=root, append=append) as machine:
        machine.run("insmod /lib/modules/*/updates/jailhouse.ko && jailhouse apply", 300).check()
        machine.uart.wait_for("motor: tick 3")


@pytest.mark.long
@pytest.mark.riscv
def test_opensbi_with_the_monitor(tmp_path):
    name, conf = "cellblock-opensbi", f'{CHOOSE}\nCELLBLOCK_OPENSBI_DIR = "{opensbi.source()}"'
    recipe = Build(tmp_path, "wrynose", conf, "riscv").bitbake(name).recipes[name]
    assert qa.findings(name, recipe) == []
    (root := tmp_path / "root").mkdir()
    packages.install(packages.split(name, recipe), [name], root)
    firmware = root / "usr/share/jailhouse/opensbi/fw_dynamic.bin"
    with Machine(arch="riscv", board="virt-pmp", qemu=["-bios", str(firmware)]) as machine:
        machine.run("jailhouse enable --auto && jailhouse disable", 300).check()


def test_an_inmate_is_made_anew_whatever_lies_beside_its_source(builds):
    build = builds["scarthgap"]
    stale = [build.product_files / "motor" / name for name in ("main.c.o", "motor.elf")]
    for file in stale:
        file.write_text("from an earlier build")
    build.forget("motor")
    try:
        build.bitbake("motor")
    finally:
        for file in stale:
            file.unlink()
    installed = packages_of(build)["motor"].files["/usr/share/jailhouse/motor/motor.elf"]
    assert installed.read_bytes().startswith(b"\x7fELF")


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("motor-cell.c", "0x70000000", "0x7fc00000", "would refuse these configs"),
        ("product.toml", '"motor.elf"', '"rotor.elf"', r"product.toml:8: .*rotor.elf"),
        ("../motor_1.0.bb", 'SYSTEM = "board.c"', 'SYSTEM = ""', "set CELLBLOCK_SYSTEM"),
        ("../motor_1.0.bb", '"motor-cell.c"', '"motor-cell.c ./motor-cell.c"', "would refuse"),
    ],
)
def test_a_mistake_in_the_product_fails_the_build(builds, file, old, new, message):
    build = builds["scarthgap"]
    build.forget("motor")
    with edited(build.product_files / file, old, new), pytest.raises(BuildFailed, match=message):
        build.bitbake("motor")
