# SPDX-License-Identifier: GPL-2.0-only
"""jailhouse(8), a page for each first word of a command, and jailhouse.toml(5)."""

from collections.abc import Iterable, Iterator

from pyjailhouse.check.timing import TRUST
from pyjailhouse.cli import usage
from pyjailhouse.cli.apply import schema
from pyjailhouse.cli.commands import COMMANDS, GROUPS
from pyjailhouse.cli.grammar import Command

DATE = "2026-12-25"
"""That of the last release, so that two builds are alike."""

ABOUT = """\
Cellblock is a static partitioning hypervisor. It slips under a running Linux, which becomes the \
root cell, and gives CPUs, memory, devices and interrupts to other cells. Those run bare-metal \
code, an RTOS or another Linux."""
WORDS = """\
Options go anywhere after a command's name, and -- ends them. A size is 16M, 16MiB or 0x1000000. \
A list of CPUs is 3, 2,3 or 2-3. A cell goes by its ID or its name."""
TIMING = (
    ("--irq virtual", "each interrupt enters the hypervisor, which passes it on"),
    (
        "--irq direct",
        "on a GICv3, interrupts bypass the hypervisor. This is for the inmate library and for "
        f"root. The cell is trusted {TRUST['DIRECT_IRQ']}",
    ),
    ("--irq trusted", f"the same for any guest, which is also trusted {TRUST['TRUSTED_EOI']}"),
    (
        "--irq trusted-sgi",
        f"SGIs and the priority mask do not trap either. It is also trusted {TRUST['TRUSTED_SGI']}",
    ),
    (
        "--irq on RISC-V",
        "with a PLIC, interrupts are virtual. With the AIA they are always direct, and a trusted "
        "cell also ends a level without the hypervisor, by a page that can raise any source",
    ),
    (
        "--colors LIST[/COUNT]",
        "the cell's RAM has only those colours of the shared cache, out of COUNT. That is by "
        "default what /sys/devices/jailhouse/cache_colors says",
    ),
    (
        "--budget COUNT[/PERIOD][:EVENT]",
        "the cell sleeps when it has caused so many of the PMU's events in a period, as in "
        "200k/500us:cpu_cycles. The defaults are 1ms and l2d_cache_refill",
    ),
    (
        "--local-tlbi",
        "the cell's TLB invalidations trap, and reach only its own CPUs. This and a budget need "
        "virtual interrupts",
    ),
    (
        "--cache-ways RANGE, --bandwidth LIMIT",
        "on a PC, these take the place of all the above: the cell has those ways of the L3 cache "
        "to itself, and at most that memory bandwidth, as in 30% (Intel) or 2000MB/s (AMD)",
    ),
    (
        "--root-irq, --root-budget, --root-local-tlbi, --root-bandwidth, --hypervisor-colors",
        'the same for root and the hypervisor, in "enable --auto" and "config create"',
    ),
)
STATUS = """\
Success is silent, with status 0. A failure has status 1, and one line on standard error that \
names the cause and the fix. "hardware check" has status 2 if something is missing."""
FILES = (
    ("/dev/jailhouse", 'the driver, which "modprobe jailhouse" loads'),
    ("/sys/devices/jailhouse", "the cells' states and counters"),
    (f"{schema.DIRECTORY}/*.toml", 'what "jailhouse apply" brings up'),
    ("/run/jailhouse", "what was loaded into each cell"),
)


def _text(text: str) -> str:
    return "\\&" * text.startswith((".", "'")) + text.replace("\\", "\\e").replace("-", "\\-")


def _sentence(summary: str) -> str:
    return _text(f"{summary[0].upper()}{summary[1:]}.")


def _terms(rows: Iterable[tuple[str, str]]) -> Iterator[str]:
    for term, summary in rows:
        yield from (".TP", f"\\fB{_text(term)}\\fR", _text(summary))


def _page(name: str, summary: str, version: str, body: Iterable[str], others: list[str]) -> str:
    title, section = name.rsplit(".", 1)
    links = [".BR {} ({})".format(*map(_text, other.rsplit(".", 1))) for other in others]
    lines = [f'.TH {_text(title.upper())} {section} {DATE} "Cellblock {version}"']
    lines += [".nh", ".ad l", ".SH NAME", f"{_text(title)} \\- {_text(summary)}", *body]
    return "\n".join([*lines, '.SH "SEE ALSO"', ",\n".join(links), ""])


def _synopses(commands: list[Command]) -> Iterator[str]:
    yield ".SH SYNOPSIS"
    yield "\n.br\n".join(f"\\fBjailhouse\\fR {_text(usage.synopsis(c))}" for c in commands)


def _group(commands: list[Command]) -> Iterator[str]:
    yield from _synopses(commands)
    yield ".SH DESCRIPTION"
    for command in commands:
        yield from (f'.SS "{command.name}"', _sentence(command.summary))
        yield from _terms(usage.rows(command))


def _overview() -> Iterator[str]:
    yield from (".SH SYNOPSIS", "\\fBjailhouse\\fR {COMMAND | \\-\\-help | \\-\\-version}")
    yield from (".SH DESCRIPTION", _text(ABOUT), ".PP", _text(WORDS), ".SH COMMANDS")
    yield from _terms((usage.synopsis(command), command.summary) for command in COMMANDS)
    yield from (".SH TIMING", *_terms(TIMING))
    yield from (".SH FILES", *_terms(FILES), '.SH "EXIT STATUS"', _text(STATUS))


def _description() -> Iterator[str]:
    yield from (".SH DESCRIPTION", _text(" ".join((schema.__doc__ or "").split())))
    for heading, keys in (("[system]", schema.SYSTEM), ("[[cell]]", schema.CELL)):
        yield f".SS {heading}"
        yield from _terms((name, key.summary) for name, key in keys.items())
    yield from (".SH EXAMPLES", ".nf", *map(_text, schema.EXAMPLE.splitlines()), ".fi")


def pages(version: str) -> dict[str, str]:
    found = {}
    for word in dict.fromkeys(command.words[0] for command in COMMANDS):
        commands = [command for command in COMMANDS if command.words[0] == word]
        name, summary = f"jailhouse-{word}.8", GROUPS.get(word, commands[0].summary)
        others = ["jailhouse.toml.5"] * (word == "apply") + ["jailhouse.8"]
        found[name] = _page(name, summary, version, _group(commands), others)
    for name, summary, body, others in (
        ("jailhouse.8", "manage the hypervisor", _overview(), ["jailhouse.toml.5", *sorted(found)]),
        ("jailhouse.toml.5", "the cells to bring up", _description(), ["jailhouse-apply.8"]),
    ):
        found[name] = _page(name, summary, version, body, others)
    return found
