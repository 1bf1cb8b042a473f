# SPDX-License-Identifier: GPL-2.0-only
"""Every subcommand. Parsing and help follow from these definitions."""

from .grammar import CELL, IMAGES, Command, Operand, Option

FOLLOW = Option("-f --follow", "keep waiting for more")
ATTACH = Option("--attach", "connect the terminal to the cell's console; Ctrl-] detaches")
FORCE = Option("--force", "override cells' vetoes and locks, unless their configs forbid it")
KEEP_MEMORY = Option("--keep-memory", "do not zero the RAM of a cell that is destroyed")
RTOS = Option("--rtos", "with the real-time kernel: threads, CPU budgets and programs")
JSON = Option("--json", "print JSON")
ROOT_DTB = Option("--dtb", "also check against the device tree that root boots with", "FILE")
LIVE = Option("--live", "also check against this machine, as Linux has booted it")
MAP = Option("--map", "draw who owns what; this is the default if cells are named")
SVG = Option("--svg", "write that drawing as SVG", "FILE")

DTB = Option("-d --dtb", "the cell's device tree (default: generate one)", "FILE")
INITRD = Option("-i --initrd", "the initial RAM disk", "FILE")
CMDLINE = Option("-c --cmdline", "the kernel's command line", "TEXT")
WRITE_PARAMS = Option(
    "-w --write-params",
    "touch no cell: write the tree or boot parameters, and print the commands",
    "FILE",
)
ARCH = Option("-a --arch", "the architecture that the config must have", "ARCH")
FACTOR = Option(
    "-k --kernel-decomp-factor",
    "leave N times the kernel's size free after it (Image: 1)",
    "N",
)
DUMP_DTB = Option("--dump-dtb", "also write the tree that the kernel gets", "FILE")
BOARD_DTB = Option(
    "--board-dtb", "generate the tree from this one, not the running board's", "FILE"
)
SYSTEM = Option("--sysconfig", "generate it for this system config, not the enabled one", "FILE")
LOADER = Option("--loader", "linux-loader.bin, if it is not installed with the command", "FILE")

AUTO = Option("--auto", "derive the system config from the running machine")
LEARN = Option("--learn", "let Linux use devices that SYSCONFIG lacks, and note them")
POOL = Option("--memory", "with --auto: the RAM to have ready for cells, such as 256M", "SIZE")
SAVE = Option("--save", "write what was chosen as configs, in C and compiled", "DIR")
NEW_NAME = Option("--name", "the cell's name (default: after the file)", "NAME")
CPUS = Option("--cpus", "its CPUs, such as 2-3 (default: the highest that is free)", "LIST")
MEMORY = Option("--memory", "its RAM, such as 16M", "SIZE")
DEVICE = Option(
    "--device", "by path or alias in the tree, 0000:00:02.0, ttyS0, port:0xA-0xB or pin:N", "DEV"
)
DETACH = Option("--detach", "leave it running, instead of following its console")
COLORS = Option("--colors", "its colours of the shared cache, such as 0-7, or 0-7/32", "LIST")
IRQ = Option("--irq", "its interrupts: virtual (default), direct, trusted or trusted-sgi", "MODE")
BUDGET = Option(
    "--budget", "its cache refills per period, such as 5000/1ms; :EVENT counts another", "BUDGET"
)
LOCAL_TLBI = Option("--local-tlbi", "keep its TLB invalidations off other cells' CPUs")
WAYS = Option("--cache-ways", "on a PC: its ways of the shared cache, such as 0-3", "RANGE")
BANDWIDTH = Option(
    "--bandwidth", "on a PC: its memory bandwidth, as 30% (Intel) or 2000MB/s (AMD)", "LIMIT"
)
G_STAGE = Option("--g-stage", "under RISC-V's monitor: hold it with page tables, not with PMP")
TIMING = (COLORS, IRQ, BUDGET, LOCAL_TLBI, WAYS, BANDWIDTH, G_STAGE)
ROOT_TIMING = (
    Option("--hypervisor-colors", "the hypervisor's colours of the shared cache", "LIST"),
    Option("--root-irq", "root's interrupts: virtual, direct, trusted or trusted-sgi", "MODE"),
    Option("--root-budget", "root's cache refills per period, such as 20000/1ms", "BUDGET"),
    Option("--root-local-tlbi", "keep root's TLB invalidations off other cells' CPUs"),
    Option("--root-bandwidth", "on a PC: root's memory bandwidth, as for a cell", "LIMIT"),
    Option("--monitor", "on RISC-V: leave root unvirtualized behind PMP, though the harts have H"),
)
"""For a system config that is generated."""
DISK = Option("--disk", "a raw image or a block device, as a virtio disk; repeatable", "IMG")
READ_ONLY_DISK = Option("--ro-disk", "the same, read-only", "IMG")
NET = Option("--net", "a network card, wired to that TAP, which is made if need be", "TAP")
VSOCK = Option("--vsock", "a vsock device with that address, from 3 up", "CID")
SHARE = Option("--share", "a directory, by 9p with the tag share, share2 and so on", "DIR")
READ_ONLY_SHARE = Option("--ro-share", "the same, read-only", "DIR")
VHOST_USER = Option(
    "--vhost-user", "a device that another program serves; also as TYPE:SOCKET", "SOCKET"
)
VIRTIO_CONSOLE = Option("--virtio-console", 'a virtio console, for "cell console"')
RNG = Option("--rng", "a source of random numbers")
BALLOON = Option("--balloon", 'a balloon, for "cell memory"')
TRANSPORT = Option("--virtio", "how the cell reaches its devices: mmio, window or polled", "WAY")
PRIVATE = Option("--private", "share only a bounce window with root, and not the cell's RAM")
VIRTIO = (
    *(DISK, READ_ONLY_DISK, NET, VSOCK, SHARE, READ_ONLY_SHARE, VHOST_USER, VIRTIO_CONSOLE),
    *(RNG, BALLOON),
)
"""Each is a device in the next slot."""
SERVICE = (*VIRTIO, TRANSPORT, PRIVATE)
MIN_MEMORY = Option("--min-memory", "take its RAM from a pool, and let it shrink to this", "SIZE")
POOL_SIZE = Option("--pool", "the pool's size, if it is new (default: twice --memory)", "SIZE")
SPARE_CPUS = Option("--spare-cpus", "CPUs that it may claim by hotplug, as others may", "LIST")
ELASTIC = (MIN_MEMORY, POOL_SIZE, SPARE_CPUS)
SLOTS = Option("--slots", "room for so many virtio devices, a balloon included", "N")
RESTART = Option("--restart", "restart it: never, on-reset, on-failure or always", "WHEN")
RESTART_LIMIT = Option("--restart-limit", "how often in a row (default: 5); 0 is for ever", "N")
RESTART_DELAY = Option(
    "--restart-delay", "the wait before the second in a row, which doubles (default: 100ms)", "TIME"
)
WATCHDOG = Option(
    "--watchdog", "its timeout, such as 50ms; 2s/30s allows longer at first; or guest", "TIME"
)
RESTARTING = (RESTART, RESTART_LIMIT, RESTART_DELAY)
RECOVERY = (*RESTARTING, WATCHDOG)
PARTNER = Option("--partner", "the cell that gets the devices of both when this one fails", "NAME")
STANDBY = Option("--standby", "start it only when its partner fails over")
NO_WAIT = Option("--no-wait", "return at once, while the cell's balloon moves the pages")
IN_BACKGROUND = Option("--detach", "go on in the background, until the cell is destroyed")
CHOICES = (NEW_NAME, CPUS, MEMORY, DEVICE, DETACH, SAVE, *TIMING)
"""For a cell that has no config."""
LINK_ADDRESS = Option("-a --address", "where a flat image is linked (default: 0)", "ADDRESS")
INMATE_CMDLINE = Option("-c --cmdline", "the inmate library's command line", "TEXT")

FROM_DTB = Option("--dtb", "describe the board that has this tree, not this machine", "FILE")
FROM_ARCHIVE = Option("-r --root", 'or that of a "config collect" archive, packed or not', "PATH")
MEMORY_MAP = Option("--memory-map", "the board's RAM, such as 0x80000000+2G; repeatable", "RANGES")
PSCI = Option("--psci", "the boot firmware has PSCI, and adds it to the tree")
CONSOLE = Option(
    "-c --console", "the hypervisor's UART, efifb or none (default: Linux's, or ttyS0)", "UART"
)
MEM_HV = Option("--mem-hv", "RAM for the hypervisor (default: what the board needs)", "SIZE")
MEM_INMATES = Option("--mem-inmates", "RAM for cells (default: 76M, or what they need)", "SIZE")
CELL_NAME = Option("--cell", "also write a cell, which the options after it describe", "NAME")
FOR_LINUX = Option("--linux", "it runs Linux")
LINK = Option("--link", "an ivshmem link, such as root,motor or root,a,b:1M; repeatable", "CELLS")
COLLECTOR = Option("-g --generate-collector", 'write a shell script that does "config collect"')
TEMPLATES = Option("-t --template-dir", "is ignored", "DIR")

TESTED_CPU = Option("--cpus", "the CPU to test (default: the highest that is free)", "CPU")
SECONDS = Option("--seconds", "how long each measurement takes (default: 2)", "N")

OUTPUT = Option("-o --output", "the file to write (default: SOURCE, with .cell for .c)", "FILE")
INCLUDE = Option("-I --include-dir", "also look for headers there; repeatable", "DIR")
DEFINE = Option("-D --define", "define a macro, as NAME or NAME=VALUE; repeatable", "MACRO")
ELF = Option("--elf", "find the fault's function and line in this program", "FILE")

DRY_RUN = Option("-n --dry-run", "print what would be done, and change nothing")
VERBOSE = Option("-v --verbose", "print each step")
CHECK = Option("--check", "only look for mistakes; this needs no driver")
DOWN = Option("--down", "destroy the cells, last first, and disable the hypervisor")

LINK_DEVICE = Option("-d --device", "the ivshmem device's index or PCI address (default: 0)", "N")
PEER = Option("-t --peer", "the other end's ID (default: 1, or 0 in a cell)", "ID")
COUNT = Option("-c --count", "how many messages to send (default: 5)", "N")

SYSCONFIG = Operand("SYSCONFIG", "file", "the system's compiled .cell file")
CELLCONFIG = Operand("CELLCONFIG", "file", "the cell's compiled .cell file")
CONFIG = Operand("CONFIG", "file", "any compiled .cell file; for a drawing, the system's")
CELLCONFIGS = Operand("CELLCONFIG", "files", "those of cells that are to exist side by side")
KERNEL = Operand("KERNEL", "file", "Linux's Image, plain, compressed or as EFI zboot")
SOURCE = Operand("SOURCE", "file", "a config's C file")
PORTS = "TCP_PORT:VSOCK_PORT; with ADDRESS: before it, listen there and not on 127.0.0.1"

GROUPS = {
    "cell": "create, run and inspect cells",
    "config": "generate, compile and check configs",
}
"""What the commands that begin with the same word have in common."""

COMMANDS = [
    Command(
        "enable",
        "lifecycle.enable",
        "start the hypervisor, with Linux as its root cell",
        [Operand("SYSCONFIG", "optional file", SYSCONFIG.summary)],
        [AUTO, POOL, SAVE, LEARN, *ROOT_TIMING],
    ),
    Command(
        "disable",
        "lifecycle.disable",
        "destroy all cells and stop the hypervisor",
        options=[FORCE, KEEP_MEMORY],
    ),
    Command(
        "apply",
        "apply.command.run",
        "bring up the system and cells that TOML files describe, changing only what differs",
        [Operand("PATH", "optional file", "a file, or a directory (default: /etc/jailhouse)")],
        [DRY_RUN, VERBOSE, CHECK, DOWN, FORCE],
    ),
    Command(
        "console",
        "console.hypervisor_console",
        "print the hypervisor's log",
        options=[FOLLOW],
    ),
    Command(
        "events",
        "events.events",
        "print what has happened to the cells: faults, restarts and failovers",
        options=[FOLLOW, JSON],
    ),
    Command(
        "lock",
        "lock.lock",
        "keep Linux from stopping, loading or reading the cells, until they agree or it reboots",
    ),
    Command(
        "unlock",
        "lock.unlock",
        "ask the cells to end the lock",
    ),
    Command(
        "cell create",
        "lifecycle.create",
        "move CPUs, memory and interrupts from Linux to a new cell",
        [CELLCONFIG],
        [FORCE, *RECOVERY],
    ),
    Command(
        "cell load",
        "load.load",
        "stop a cell and copy images into its memory",
        [CELL, IMAGES],
        [FORCE],
    ),
    Command(
        "cell start",
        "lifecycle.start",
        "start or restart a cell at its reset address",
        [CELL],
        [FORCE, STANDBY],
    ),
    Command(
        "cell shutdown",
        "lifecycle.shutdown",
        "stop a cell, which keeps its resources",
        [CELL],
        [FORCE],
    ),
    Command(
        "cell destroy",
        "lifecycle.destroy",
        "stop a cell and return its resources to Linux",
        [CELL],
        [FORCE, KEEP_MEMORY],
    ),
    Command(
        "cell run",
        "bringup.launch.run",
        "run a program in a new cell of free resources, until Ctrl-C",
        [Operand("IMAGE", "file", IMAGES.summary)],
        [*CHOICES, LINK_ADDRESS, INMATE_CMDLINE, *SERVICE, *ELASTIC, *RECOVERY, PARTNER],
    ),
    Command(
        "cell linux",
        "linux.run",
        "create a cell unless it exists, and boot Linux in it",
        [Operand("CELLCONFIG", "optional file", 'without one, as for "cell run"'), KERNEL],
        [
            *(DTB, INITRD, CMDLINE, WRITE_PARAMS, ARCH, FACTOR),
            *(DUMP_DTB, BOARD_DTB, SYSTEM, LOADER, FORCE, *CHOICES, *SERVICE, *ELASTIC),
            *RECOVERY,
        ],
        short_forms=True,
    ),
    Command(
        "cell serve",
        "virtio.service.command",
        "serve a cell's virtio devices until it is destroyed; by default those that it had",
        [CELL],
        [*SERVICE, IN_BACKGROUND],
    ),
    Command(
        "cell forward",
        "forward.forward",
        "pass TCP connections on to a cell's vsock ports",
        [CELL, Operand("PORTS", "word", PORTS), Operand("PORTS", "words", PORTS)],
        [IN_BACKGROUND],
    ),
    Command(
        "cell memory",
        "elastic.memory",
        "print how much of its pool a cell has, or change that",
        [CELL, Operand("SIZE", "optional word", "what it is to have, such as 128M")],
        [NO_WAIT, JSON],
    ),
    Command(
        "cell cpus",
        "elastic.cpus",
        "print which spare CPUs a cell has claimed, or limit that",
        [CELL, Operand("LIMIT", "optional word", "how many spares it may have at a time")],
        [JSON],
    ),
    Command(
        "cell list",
        "listing.list_cells",
        "list the cells with their states and CPUs",
        options=[JSON],
    ),
    Command(
        "cell show",
        "show.show",
        "print a cell's state, resources and last fault",
        [CELL],
        [ELF, JSON],
    ),
    Command(
        "cell dump",
        "dump.command.dump",
        "write a cell's registers and RAM as an ELF core, for gdb",
        [CELL, Operand("FILE", "file", "the file to write")],
    ),
    Command(
        "cell stats",
        "stats.stats",
        "count a cell's exits to the hypervisor",
        [CELL],
        [JSON],
    ),
    Command(
        "cell console",
        "console.cell_console",
        "print a cell's log, or talk to it",
        [CELL],
        [FOLLOW, ATTACH],
    ),
    Command(
        "config create",
        "bringup.create.create",
        "write commented configs for a board and its cells",
        [Operand("FILE", "file", "the system's C file; a cell's is FILE-NAME.c")],
        [
            *(FROM_DTB, FROM_ARCHIVE, MEMORY_MAP, PSCI, CONSOLE, MEM_HV, MEM_INMATES),
            *(CELL_NAME, CPUS, MEMORY, DEVICE, FOR_LINUX, LINK, COLLECTOR, TEMPLATES),
            *(*TIMING, *ROOT_TIMING, SLOTS, TRANSPORT, PRIVATE, *ELASTIC, *RECOVERY, PARTNER),
        ],
        short_forms=True,
    ),
    Command(
        "config collect",
        "bringup.create.collect",
        'archive what "config create" needs to know of this machine',
        [Operand("FILE", "file", "the tar archive to write")],
    ),
    Command(
        "config build",
        "compile.build",
        "compile configs, with any C compiler or that in $CC",
        [SOURCE, Operand("SOURCE", "files", SOURCE.summary)],
        [OUTPUT, INCLUDE, DEFINE],
        short_forms=True,
    ),
    Command(
        "config check",
        "configs.check_all",
        "find the mistakes in a set of configs, on any machine",
        [SYSCONFIG, CELLCONFIGS],
        [ROOT_DTB, LIVE, JSON],
    ),
    Command(
        "config show",
        "configs.show",
        "print a config as C, or draw who owns what",
        [CONFIG, CELLCONFIGS],
        [MAP, SVG],
    ),
    Command(
        "config learned",
        "learn.learned",
        'print the lines that the system config lacks, after "enable --learn"',
        options=[JSON],
    ),
    Command(
        "inmate new",
        "project.new",
        "start a project for a bare-metal program",
        [Operand("NAME", "file", "the directory to make, which also names the program")],
        [RTOS],
    ),
    Command(
        "ivshmem demo",
        "echo.demo",
        "exchange messages with the inmate ivshmem-demo.bin",
        options=[LINK_DEVICE, PEER, COUNT],
    ),
    Command(
        "hardware check",
        "readiness.check",
        "say what this machine lacks, and how to fix it",
        options=[JSON],
    ),
    Command(
        "selftest",
        "selftest.run",
        "test isolation, and measure latency and interference on this board",
        options=[TESTED_CPU, SECONDS, JSON],
    ),
]
