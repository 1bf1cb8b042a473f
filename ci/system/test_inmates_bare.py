# SPDX-License-Identifier: GPL-2.0-only
"""The inmate library and the demos, on the board with no hypervisor."""

import re
import subprocess
import textwrap

import pytest

from ci.harness import SOURCE, build, host, run_bare

PCI_PORTS = 0x3EFF0000


@pytest.fixture(scope="module")
def run():
    output = build() / "inmates"

    def run(name, cmdline="", **options):
        kind, _, program = name.partition("/")
        return run_bare(output / kind / f"arm64/bare/{program}.bin", cmdline=cmdline, **options)

    return run


def test_hello(run):
    assert run("demos/hello") == "Hello from the bare board!\n"


@pytest.mark.parametrize("cpu", ["cortex-a57", "max"])
@pytest.mark.parametrize("name", ["tests/library", "tests/library-arm64"])
def test_library(run, name, cpu):
    output = run(name, cpus=2, qemu=["-cpu", cpu])
    assert re.search(r"^SUMMARY: [1-9]\d+ passed, 0 failed\n\Z", output, re.MULTILINE), output


def test_the_frame_reports_failures_and_unknown_cases(run):
    assert run("tests/library", "test=fail,nothing,bss").splitlines() == [
        "FAIL: fail: number 1",
        "FAIL: fail: number 2 (found 0x2, expected 0x3)",
        'FAIL: there is no test "nothing"',
        "PASS: bss: zero at the start",
        "SUMMARY: 1 passed, 3 failed",
    ]


@pytest.mark.parametrize(
    ("words", "text", "number", "booleans", "ranged"),
    [
        ("xx=1 ax=2 y=x=3", "none", -7, "0 1", "1 5"),
        ("x", "", -7, "1 1", "0 5"),
        ("xy=9  x=1\tx=0", "1", 1, "1 1", "1 1"),
        ("x=0", "0", 0, "0 0", "1 0"),
        ("x=true", "true", -7, "1 1", "0 5"),
        ("x=false", "false", -7, "0 0", "0 5"),
        ("x=100", "100", 100, "0 1", "1 100"),
        ("x=0x65", "0x65", 101, "0 1", "0 5"),
        ("x=12ms", "12ms", -7, "0 1", "0 5"),
        ("x=0x", "0x", -7, "0 1", "0 5"),
        ("x=0xFFFFffffFFFFffff", "0xFFFFf", -1, "0 1", "0 5"),
        ("x=-9223372036854775808", "-922337", -(2**63), "0 1", "0 5"),
        ("x=9223372036854775808", "9223372", -7, "0 1", "0 5"),
        pytest.param("y" * 2000 + " x=7", "7", 7, "0 1", "1 7", id="CMDLINE_BUFFER"),
    ],
)
def test_command_line(run, words, text, number, booleans, ranged):
    cmdline = f"test=cmdline {words}"
    expected = f"str [{text}] int {number} bool {booleans} range {ranged} length {len(cmdline)}"
    assert expected in run("tests/library", cmdline).splitlines()


def test_pci_and_an_8250_on_it(run, tmp_path):
    log = tmp_path / "8250"
    devices = f"-device virtio-rng-pci -device pci-serial,chardev=c -chardev file,id=c,path={log}"
    console = f"con-type=8250 con-base={PCI_PORTS + 0x1000:#x} con-regdist-1"
    assert run("tests/library-arm64", f"test=pci {console}", qemu=devices) == ""
    assert log.read_bytes().endswith(b"\r\nSUMMARY: 5 passed, 0 failed\r\n")


def test_console_overrides(run):
    assert run("demos/hello", "con-type=none") == ""
    assert "Hello" in run("demos/hello", "con-type=PL011 con-divider=13 con-virtual=1")


def test_an_unhandled_exception_is_explained(run):
    pattern = r"Unhandled exception on CPU 0x0: ESR 0x96000045, ELR 0x7000\w{4}, FAR 0x7000001230,"
    assert re.match(pattern, run("tests/library-arm64", "test=crash"))


def test_an_impossible_allocation_is_explained(run):
    assert run("tests/library", "test=exhaust").startswith(f"alloc: {2**64 - 1} bytes")


@pytest.mark.parametrize("period_us", [1, 1000, 50000])
def test_latency_is_one_instruction(run, period_us):
    output = run("demos/gic-demo", f"period-us={period_us} samples=200", icount=True)
    assert output.endswith(
        "missed periods: 0\nlatency: samples 200, min 1 ns, avg 1 ns, max 1 ns\n"
    )


def test_the_histogram_holds_every_sample_and_overruns_are_counted(run):
    # At a thousand ticks to the instruction, the handler takes many periods.
    output = run("demos/gic-demo", "period-us=1 samples=300", qemu="-icount shift=10,sleep=off")
    rows = [list(map(int, row)) for row in re.findall(r"(?m)^ +(\d+) +(\d+) +(\d+)", output)]
    least, most = map(int, re.search(r"min (\d+) ns, avg \d+ ns, max (\d+) ns", output).groups())
    assert sum(samples for _, _, samples in rows) == 300
    assert (rows[0][0], rows[-1][1]) == (least, most)
    assert [row[1] + 1 for row in rows[:-1]] == [row[0] for row in rows[1:]]
    assert int(re.search(r"missed periods: (\d+)", output)[1]) > 300


def test_latency_reports_for_ever(run):
    output = run("demos/gic-demo", "period-us=10000 samples=0", icount=True, until="samples 1100,")
    assert re.findall(r"samples (\d+),", output)[:11] == [str(100 * n) for n in range(1, 12)]
    assert "missed periods: 0\nlatency: samples 1000," in output


@pytest.mark.parametrize("word", ["period-us=0", "period-us=1ms", "samples=-1", "samples="])
def test_latency_refuses_bad_values(run, word):
    assert re.fullmatch(
        rf"{word}: expected a whole number from \d+ to \d+\n", run("demos/gic-demo", word)
    )


def test_a_program_outside_the_tree_builds_and_rebuilds(tmp_path):
    project = tmp_path / "project"
    project.mkdir()
    makefile = """\
        include $(INMATES_LIB)/Makefile.lib
        INMATES := motor.bin
        motor-y := main.o ../gain.o
        FPU_OBJECTS := ../gain.o
        $(eval $(call DECLARE_TARGETS,$(INMATES)))
    """
    (project / "Makefile").write_text(textwrap.dedent(makefile).rstrip() + "\n")
    (project / "main.c").write_text(
        '#include <inmate.h>\nint gain(int);\nvoid inmate_main(void) { printk("%d", gain(10)); }\n'
    )
    (tmp_path / "gain.c").write_text('#include "gain.h"\nint gain(int x) { return x * GAIN; }\n')

    def make():
        settings = ["ARCH=arm64", f"O={tmp_path}/out", f"INMATES_LIB={SOURCE}/inmates/lib"]
        command = ["make", "-j4", *settings]
        return subprocess.check_output(command, cwd=project, env=host.clean_environment())

    (tmp_path / "gain.h").write_text("#define GAIN 1.5\n")
    make()
    assert run_bare(project / "bare/motor.bin") == "15"
    assert make() == b""

    (tmp_path / "gain.h").write_text("#define GAIN 2.5\n")
    assert make().count(b" CC ") == 1
    assert run_bare(project / "bare/motor.bin") == "25"
