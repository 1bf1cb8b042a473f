# SPDX-License-Identifier: GPL-2.0-only
"""Building FreeRTOS applications and device trees."""

import shutil

import pytest

from ci.harness import SOURCE, HarnessError, freertos, host
from ci.harness.freertos import fetch_freertos

PORT = "portable/GCC/ARM_AARCH64_SRE/port.c"

MAKEFILE = """
include $(INMATES_LIB)/../rtos/Makefile.freertos
INMATES := own.bin
own-y := own.o $(FREERTOS_OBJECTS)
$(eval $(call DECLARE_TARGETS,$(INMATES)))
"""
APPLICATION = """
#include <rtos.h>
_Static_assert(configTICK_RATE_HZ == 250, "");
int main(void) { vTaskStartScheduler(); return 1; }
"""


def make(directory, output, *arguments):
    return host.attempt(["make", "-j4", "ARCH=arm64", f"O={output}", *arguments], directory)


def test_an_application_outside_the_tree_has_its_own_settings(tmp_path, monkeypatch):
    monkeypatch.delenv("FREERTOS_DIR", raising=False)
    settings = (SOURCE / "inmates/rtos/include/FreeRTOSConfig.h").read_text()
    (tmp_path / "FreeRTOSConfig.h").write_text(settings.replace(" 1000\n", " 250\n"))
    (tmp_path / "Makefile").write_text(MAKEFILE)
    (tmp_path / "own.c").write_text(APPLICATION)
    arguments = (tmp_path, tmp_path / "output", f"INMATES_LIB={SOURCE}/inmates/lib")
    result = make(*arguments)
    assert result.returncode == 0, result.stderr
    assert str(fetch_freertos()).encode() not in (tmp_path / "own.bin").read_bytes()
    assert make(*arguments).stdout == ""


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (shutil.rmtree, "/tasks.c; name a copy of FreeRTOS-Kernel V11.2.0 or later"),
        (lambda kernel: (kernel / PORT).unlink(), f"/{PORT}; name a copy"),
        (lambda kernel: (kernel / PORT).write_text(""), "port.c is too old; name a copy"),
    ],
)
def test_a_wrong_kernel_directory_gets_the_fix(tmp_path, damage, message):
    kernel = shutil.copytree(fetch_freertos(), tmp_path / "kernel")
    damage(kernel)
    result = make(SOURCE, tmp_path / "output", "freertos", f"FREERTOS_DIR={kernel}")
    assert result.returncode != 0
    assert message in result.stderr.splitlines()[0]


def test_a_crate_with_the_wrong_checksum_is_refused(tmp_path, monkeypatch):
    crate = tmp_path / f"registry/cache/mirror/{freertos.CRATE}-{freertos.VERSION}.crate"
    crate.parent.mkdir(parents=True)
    crate.write_bytes(b"something else")
    monkeypatch.setenv("CARGO_HOME", str(tmp_path))
    monkeypatch.setenv("CELLBLOCK_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(freertos, "_cargo", lambda: ["true"])
    with pytest.raises(HarnessError, match="has the wrong checksum; delete it"):
        fetch_freertos()
    crate.unlink()
    with pytest.raises(HarnessError, match="or set FREERTOS_DIR"):
        fetch_freertos()


def test_without_dtc_the_configs_are_built_and_the_trees_are_not(tmp_path):
    result = make(SOURCE, tmp_path, "configs", "DTC=absent")
    assert result.returncode == 0
    assert "install device-tree-compiler" in result.stderr
    assert (tmp_path / "configs/arm64/qemu-arm64-u-boot.cell").exists()
    assert not list(tmp_path.rglob("*.dtb"))
