# SPDX-License-Identifier: GPL-2.0-only
"""The harness's logic, with no machine."""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ci.harness import SOURCE, MachineEnded, Timeout, Transcript, cli, product
from ci.harness.arch import find_arch
from ci.harness.cache import cached
from ci.harness.console import MergedOutput
from ci.harness.cpio import Cpio
from ci.harness.guest import protocol
from ci.harness.mirror import pick_mirror
from ci.harness.shared_uart import SharedUart
from ci.targets.tally import Tally, from_junit, from_summary


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--arch", "mips"], 'no port to "mips"; choose from: arm64'),
        (["--kernel", "5.4"], 'no kernel "5.4" for arm64; choose from: 6.1, 6.12, 6.12-rt'),
        (["--cpus", "0"], "takes 1 to 123 CPUs, not 0"),
        (["--board", "pi"], 'no board "pi" for arm64; choose from: virt, imx8mp, zcu102, rpi4'),
        (["--board", "zcu102", "--cpus", "2"], "the board zcu102 takes 4 CPUs, not 2"),
        (["--board", "zcu102", "--share", "/"], "zcu102 has no --share: it has no virtio"),
        (["--board", "imx8mp", "--icount"], "imx8mp has no --icount: its counter is fixed"),
        (
            ["--arch", "x86", "--board", "virt"],
            "for x86; choose from: q35, q35-amd, q35-xapic, bochs",
        ),
        (["--arch", "x86", "--board", "bochs", "--share", "/"], "bochs has no --share"),
        (["--share", "/absent"], "cannot share /absent: it is not a directory"),
        (["--qemu", "'open"], "No closing quotation"),
        (["--timeout", "-1"], "invalid seconds value: '-1'"),
        (["--append", "--", "ls"], "--append: expected one argument"),
        (["ls"], "a command goes after --"),
    ],
)
def test_bad_options_are_refused_before_anything_is_fetched(
    arguments, message, tmp_path, monkeypatch
):
    monkeypatch.setenv("CELLBLOCK_CACHE", str(tmp_path))
    result = subprocess.run([SOURCE / "ci/vm", *arguments], capture_output=True, text=True)
    assert result.returncode != 0
    assert message in result.stderr.splitlines()[-1]
    assert "Traceback" not in result.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("arguments", "command"),
    [
        ([], None),
        (["--"], None),
        (["--", "a | b"], "a | b"),
        (["--", "echo", "a  b", "--", "--cpus"], "echo 'a  b' -- --cpus"),
    ],
)
def test_command_words(arguments, command):
    assert cli.parse(arguments).command == command


def test_a_value_may_look_like_an_option():
    options = cli.parse(["--qemu", "-s", "--qemu=-S", "--append", "-b", "--", "true"])
    assert (options.qemu, options.append, options.command) == (["-s", "-S"], ["-b"], "true")


def test_an_unknown_demo_lists_the_known_ones_and_stays_text():
    name = "it's $(shell false) `false`"
    command = ["make", "demo", "ARCH=arm64", f"DEMO={name}", f"PYTHON3={sys.executable}"]
    result = subprocess.run(command, cwd=SOURCE, capture_output=True, text=True)
    assert result.returncode != 0
    assert f'there is no demo "{name}" for arm64; choose DEMO from: ' in result.stderr
    assert "latency" in result.stderr


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.tuples(st.integers(0, 255), st.integers(0, 2**32 - 1), st.binary())),
    st.integers(1, 40),
)
def test_frames_survive_any_split(frames, step):
    stream = b"".join(protocol.encode(*frame) for frame in frames)
    decoder = protocol.Decoder()
    pieces = (stream[start : start + step] for start in range(0, len(stream), step))
    assert [frame for piece in pieces for frame in decoder.feed(piece)] == frames


def test_transcript_finds_each_match_once():
    transcript = Transcript("the test", drop_returns=True)
    for byte in "tick é\r\ntick 2\r\n".encode():
        transcript.feed(bytes([byte]))
    assert [transcript.wait_for(r"^tick (.)$")[1] for _ in range(2)] == ["é", "2"]
    with pytest.raises(Timeout, match="tick 2"):
        transcript.wait_for("tick", timeout=0.01)
    transcript.close("it is over")
    with pytest.raises(MachineEnded, match="it is over"):
        transcript.wait_for("tick")


def test_uart_lines_are_not_split_by_the_command():
    written = []
    output = MergedOutput(written.append)
    with output.flushing():
        output.uart(b"hel")
        output.command(b"command\n")
        output.uart(b"lo\r\nprompt> ")
    assert b"".join(written) == b"command\nhello\r\nprompt> "


def test_cache_fills_once_and_recovers_from_interruption(tmp_path, monkeypatch):
    monkeypatch.setenv("CELLBLOCK_CACHE", str(tmp_path))
    fills = []

    def interrupted(entry):
        (entry / "half").touch()
        raise KeyboardInterrupt

    def fill(entry):
        fills.append(entry)
        time.sleep(0.1)

    with pytest.raises(KeyboardInterrupt):
        cached("entry", 1, interrupted)
    with ThreadPoolExecutor(4) as pool:
        (entry,) = set(pool.map(lambda _: cached("entry", 1, fill), range(4)))
    assert fills == [entry]
    assert not (entry / "half").exists()
    assert cached("entry", 2, fill) != entry


def test_product_is_rebuilt_exactly_when_a_source_changes(tmp_path, monkeypatch):
    monkeypatch.setattr(product, "SOURCE", tmp_path)
    source, output = tmp_path / "part/a.c", tmp_path / "output"
    source.parent.mkdir()
    packed = []

    def pack(directory):
        packed.append(directory)
        if source.exists() and source.read_text() == "broken":
            raise RuntimeError
        return Cpio()

    def rebuilt():
        packed.clear()
        product._up_to_date(find_arch("arm64"), output, ["part"], pack)
        return bool(packed)

    source.write_text("one")
    assert [rebuilt(), rebuilt()] == [True, False]
    source.write_text("broken")
    for _ in range(2):
        with pytest.raises(RuntimeError):
            rebuilt()
    source.write_text("mended now")
    assert [rebuilt(), rebuilt()] == [True, False]
    (output / "a.bin").touch()
    source.unlink()
    assert rebuilt()
    assert not (output / "a.bin").exists()


@pytest.mark.parametrize(
    ("targets", "mirror"),
    [
        ("t:/|bookworm|Other|Other\ns:/|x|Debian|Debian-Security\nd:/|trixie|Debian|Debian", "d:"),
        ("t:/|bookworm|$(ORIGIN)|$(LABEL)\nd:/|bookworm-updates|$(ORIGIN)|$(LABEL)", "d:"),
        ("u:/|noble-updates|Ubuntu|Ubuntu", None),
        ("", None),
    ],
)
def test_only_debian_itself_is_taken_for_a_mirror(targets, mirror):
    assert pick_mirror(targets) == mirror


def test_a_runner_that_crashes_or_runs_nothing_has_failed():
    assert from_summary("noise\n5 passed, 0 failed\n").given(0) == Tally(5, 0)
    assert from_summary("5 passed, 2 failed\n").given(2) == Tally(5, 2)
    assert from_summary("5 passed, 0 failed\nleak found\n").given(2) == Tally(5, 1)
    assert from_summary("").given(0) == Tally(0, 1)


def test_errors_count_as_failures_and_skips_not_at_all(tmp_path):
    parts = ("", "<system-out/>", "<failure/>", "<error/>", "<skipped/>")
    cases = "".join(f"<testcase>{part}</testcase>" for part in parts)
    (tmp_path / "report.xml").write_text(f"<testsuite>{cases}</testsuite>")
    assert from_junit(tmp_path / "report.xml") == Tally(2, 2)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.binary(max_size=20), max_size=5), st.data())
def test_a_shared_uart_is_told_apart_however_it_is_cut(frames, data):
    lines = st.binary(max_size=8).map(lambda text: b"[" + text.replace(b"\n", b"") + b"\n")
    printed = st.one_of(st.just(b""), st.just(b"plain]"), lines)
    stream = log = b""
    for byte in b"".join(map(protocol.for_uart, frames)):
        text = data.draw(printed)
        stream, log = stream + text + bytes([byte]), log + text
    size = data.draw(st.integers(1, 30))
    agent, kernel = bytearray(), bytearray()
    uart = SharedUart(agent.extend, kernel.extend)
    for start in range(0, len(stream), size):
        uart.feed(stream[start : start + size])
    assert (agent, kernel) == (b"".join(frames), log)
