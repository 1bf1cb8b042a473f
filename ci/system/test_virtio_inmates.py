# SPDX-License-Identifier: GPL-2.0-only
"""Bare-metal cells with devices in a window."""

import re

import pytest

from ci import backends
from ci.harness import INMATES, build
from ci.system.cli_rig import DIRECTORY, wait_until
from ci.system.virtio_rig import PORTS, enabled, exits, python, workers

PATTERN = bytes(n % 251 for n in range(300 * 1024))
DEVICES = "--share share --disk a.img --ro-disk b.img --rng --net tap7 --vsock 7 --virtio-console"
SLOTS = {"arm64": 0x0A000000, "riscv": 0x10001000}
GDB_FACTS = {"arm64": ("$d3.u", [4]), "x86": ("$xmm3.v2_int64[0]", range(1, 16))}
"""A vector register, and the sizes of an instruction."""
ECHO = f"""
import socket
listener = socket.socket(socket.AF_VSOCK)
listener.bind((socket.VMADDR_CID_ANY, 7000))
listener.listen()
print("listening", flush=True)
peer = listener.accept()[0]
peer.sendall(peer.makefile("rb").read({len(PATTERN)}))
"""
ASK = """
import socket
with socket.create_connection(("127.0.0.1", 5500)) as peer:
    for n in range({count}):
        peer.sendall(b"ping")
        assert peer.recv(4, socket.MSG_WAITALL) == b"PING"
"""
PEEK = """
import mmap, os
from pyjailhouse.descriptor import CellConfig
from pyjailhouse.driver import Driver
with Driver() as driver:
    fd = driver.open_memory(b"demo")
    config = CellConfig(driver.config(b"demo"))
for region in (config.window, config.memory_regions[0]):
    if not (child := os.fork()):
        try:
            mmap.mmap(fd, 4096, offset=region.virt_start)[0]
        except OSError:
            os._exit(1)
        os._exit(0)
    print(os.waitpid(child, 0)[1] == 0)
"""


def put_programs(root):
    arch = root.machine.arch
    tests = [("tests", "virtio.bin"), ("tests", "rt-virtio.bin")]
    for kind, name in tests + [("demos", "gdb-demo.elf")] * (arch in GDB_FACTS):
        root.put(name, (build(arch) / "inmates" / kind / arch / name).read_bytes())


def make_files(root):
    root.sh(
        "rm -rf share a.img b.img && mkdir -p share/sub && echo hi >share/hello.txt && echo >secret"
        " && ln -s $PWD/secret share/link && truncate -s 1M a.img b.img"
    ).check()


@pytest.fixture(scope="module", params=[each for each in PORTS if each.id != "x86"])
def root(boot, request):
    with enabled(boot, **request.param) as root:
        put_programs(root)
        yield root


@pytest.fixture(autouse=True)
def fresh_files(root):
    make_files(root)
    yield
    for cell in root.json("cell list")[1:]:
        root.do(f"cell destroy {cell['id']}")


def has_plic(root):
    return root.machine.arch == "riscv" and root.machine.board != "virt-aia"


def follow(root, cell):
    return root.machine.start(f"jailhouse cell console {cell} --attach")


def start_demo(root, options=""):
    root.do(f"cell run {INMATES}/virtio-demo.bin --name demo --detach --vsock 5 {options}")
    follow(root, "demo").stdout.wait_for("Listening on vsock")
    said = root.output("cell forward demo 5500:5000 5501:5001 --detach")
    assert said.startswith("127.0.0.1:5500 leads to vsock port 5000\n")


def is_listening(root, port):
    return f" 0100007F:{port:04X} 00000000:0000 0A" in root.sh("cat /proc/net/tcp").stdout


def destroy_demo(root):
    root.do("cell destroy demo")
    wait_until(lambda: not is_listening(root, 5500))


@pytest.mark.parametrize("options", ["", "--virtio polled", "--irq direct"])
def test_the_library_uses_each_device(root, options):
    if "direct" in options and has_plic(root):
        assert "need the AIA" in root.error(f"cell run virtio.bin {options}")
        return
    root.put("echo.py", ECHO.encode())
    echo = root.machine.start(f"modprobe vhost_vsock && python3 {DIRECTORY}/echo.py")
    echo.stdout.wait_for("listening")
    root.do(f"cell run virtio.bin --detach {DEVICES} {options}")
    root.sh("ip address add 10.7.0.1/24 dev tap7").check()
    console = follow(root, "virtio")
    console.stdout.wait_for("Your name?", 120)
    console.write(b"Cellblock\n")
    console.stdout.wait_for("Hello, Cellblock\\s*\n")
    console.write(b"\n")
    console.stdout.wait_for("SUMMARY: .*\n")
    assert re.search(r"SUMMARY: 26 passed, 0 failed", console.stdout.text), console.stdout.text
    assert root.machine.get(f"{DIRECTORY}/share/sub/written") == PATTERN
    assert root.machine.get(f"{DIRECTORY}/a.img").strip(b"\0") == PATTERN.strip(b"\0")
    echo.wait().check()


@pytest.mark.parametrize("options", ["", "--virtio polled"])
def test_threads_of_the_real_time_kernel_use_devices_at_once(root, options):
    root.put("share/original", PATTERN[:20_000])
    devices = f"--share share --vsock 5 --virtio-console {options}"
    root.do(f"cell run rt-virtio.bin --name demo --detach {devices}")
    console = follow(root, "demo").stdout
    console.wait_for("Copied", 120)
    assert root.machine.get(f"{DIRECTORY}/share/copy") == PATTERN[:20_000]
    root.output("cell forward demo 5500:5000 --detach")
    python(root, ASK.format(count=20).replace("ping", "PING"))
    console.wait_for("Echoed")
    destroy_demo(root)


def test_a_polled_cell_never_exits(root):
    start_demo(root, "--virtio polled")
    before = exits(root, "demo")
    python(root, ASK.format(count=200))
    assert exits(root, "demo") == before
    destroy_demo(root)


def test_only_the_doorbell_traps_and_root_sees_only_the_window(root):
    start_demo(root, "--share share")
    assert "hello.txt says: hi" in root.output("cell console demo")
    before = exits(root, "demo")
    python(root, ASK.format(count=200))
    added = exits(root, "demo") - before
    assert set(added) <= {"vmexits_total", "vmexits_mmio", "vmexits_virt_irq"}
    assert added["vmexits_mmio"] > 0
    if not has_plic(root):  # whose registers trap too
        assert added["vmexits_mmio"] <= 2 * 200 + 10
    assert python(root, PEEK) == "True\nFalse\n"

    shown = root.json("cell show demo")
    assert [device["kind"] for device in shown["virtio"]["devices"]] == ["vsock", "share"]
    assert f"2 slots at {SLOTS[root.machine.arch]:#x}, served by window" in root.output(
        "cell show demo"
    )
    assert "(Address already in use); choose another" in root.error("cell forward demo 5500:1")
    assert "is no IP address" in root.error("cell forward demo example.invalid:1:1")
    unheard = f"/{backends.SOCAT} - TCP:127.0.0.1:5501 </dev/null"
    assert root.sh(unheard).stdout == ""
    destroy_demo(root)


def test_a_stopped_back_end_does_not_stall_the_cell(root):
    root.do("cell run virtio.bin --detach --disk a.img -c test=stall")
    console = follow(root, "virtio")
    console.stdout.wait_for("PASS: stall: at first")
    (worker,) = workers(root, "block")
    root.sh(f"kill -STOP {worker}").check()
    console.stdout.wait_for("timed out 20 times in a row")
    root.sh(f"kill -CONT {worker}").check()
    console.stdout.wait_for("SUMMARY: 3 passed, 0 failed")


@pytest.mark.only("arm64", "the library has no stub for RISC-V")
def test_gdb_attaches_through_a_forwarded_port(root):
    vector, steps = GDB_FACTS[root.machine.arch]
    root.do(f"cell run {INMATES}/gdb-demo.bin --name demo --vsock 6 --detach")
    console = follow(root, "demo")
    console.stdout.wait_for("5 is prime")
    root.output("cell forward demo 5500:1234 --detach")
    gdb = root.machine.start(f"/{backends.GDB} -nx -q {DIRECTORY}/gdb-demo.elf 2>&1")

    def ask(command, answer):
        gdb.write(f"{command}\n".encode())
        return gdb.stdout.wait_for(answer)

    ask("target remote 127.0.0.1:5500", r"Remote debugging(?s:.*?)\(gdb\)")
    ask("set var candidate = 1000000", r"\(gdb\)")
    ask("break report if prime > 1000000", "Breakpoint 1 at")
    ask("continue", r"Breakpoint 1, report \(prime=(prime@entry=)?1000003\)")
    ask("backtrace", r"#1 .* in inmate_main")
    before = int(ask("print/d $pc", r"= (\d+)")[1])
    ask("stepi", r"\(gdb\)")
    assert int(ask("print/d $pc", r"= (\d+)")[1]) - before in steps
    ask("print *(int *)0x1f00000", "Cannot access memory")
    ask(f"print {vector} = 77", "= 77")
    ask("delete 1\ncontinue", "Continuing")
    console.stdout.wait_for("1000033 is prime")
    gdb.kill(2)
    gdb.stdout.wait_for("received signal SIGINT")
    ask(f"print {vector}", "= 77")
    ask("set var candidate = 2000000\ndetach", "detached")
    console.stdout.wait_for("2000003 is prime")
    gdb.kill()
    destroy_demo(root)


def test_a_bad_device_leaves_no_cell(root):
    # A TAP is opened only once the cell exists.
    for words, message in (("--disk absent", "make an image"), ("--net lo", "is no TAP")):
        assert message in root.error(f"cell run virtio.bin --detach {words}")
    assert len(root.json("cell list")) == 1


def test_apply_serves_devices_and_keeps_a_cell_that_has_them(root):
    def describe(cid):
        root.put(
            "cells.toml",
            f'[system]\nauto = true\nmemory = "64M"\n[[cell]]\nname = "demo"\nvsock = {cid}\n'
            f'share = "share"\nimage = "{INMATES}/virtio-demo.bin"\n'.encode(),
        )

    root.do("disable")
    describe(5)
    assert 'serve the devices of cell "demo"' in root.output("apply -v cells.toml")
    follow(root, "demo").stdout.wait_for("hello.txt says: hi")
    root.sh("echo more >share/other").check()
    assert root.output("apply -v cells.toml") == ""
    describe(2)
    assert root.error("apply cells.toml").startswith('cells.toml:6: "2" is no vsock address')
    describe(8)
    assert root.output("apply -v cells.toml").startswith('destroy cell "demo"')
    assert root.json("cell show demo")["virtio"]["devices"][0]["source"] == "8"
