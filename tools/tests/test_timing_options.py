# SPDX-License-Identifier: GPL-2.0-only
"""--colors, --irq, --budget and --local-tlbi, from what is typed to the configs."""

import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pyjailhouse import abi, colors
from pyjailhouse.check.spans import Span
from pyjailhouse.cli import pmu
from pyjailhouse.cli.bringup.stock import Stock
from pyjailhouse.cli.bringup.timing import Timing
from pyjailhouse.cli.failure import Failure
from pyjailhouse.cli.wording import colors_text

from .bringup_rig import Rig

MIB = 1 << 20
CPUS = "".join(f"&{{/cpus/cpu@{n}}} {{ next-level-cache = <&l2>; }};" for n in range(4))
CACHE = "/ { l2: l2 { cache-sets = <1024>; cache-line-size = <64>; }; };" + CPUS
SPI_PMU = '/ { pmu { compatible = "arm,cortex-a53-pmu"; interrupts = <0 20 4>; }; };'
GICV2 = """&gic { compatible = "arm,gic-400"; reg = <0 0x2001000 0 0x1000>, <0 0x2002000 0 0x2000>,
    <0 0x2004000 0 0x2000>, <0 0x2006000 0 0x2000>; };"""


@pytest.fixture
def rig(jailhouse, tmp_path):
    return Rig(jailhouse, tmp_path)


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("colors", "0-3", (0xF, 0)),
        ("colors", " 0 \u2013 1, 4 / 16", (0x13, 16)),
        ("colors", "0-7 of 32", (0xFF, 32)),
        ("irq", "Trusted_SGI", "trusted-sgi"),
        ("budget", "5000", (0x17, 5000, 1000)),
        ("budget", "5k/ms", (0x17, 5000, 1000)),
        ("budget", "1.5M / 0.5 ms : CPU-cycles", (0x11, 1500000, 500)),
        ("budget", "10_000 per 20\u00b5s:0x13", (0x13, 10000, 20)),
        ("budget", "7:inst_retired", (0x08, 7, 1000)),
    ],
)
def test_forms(name, text, expected):
    assert getattr(Timing().with_choice(name, text), name) == expected


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("colors", "0xff", "a mask; give colours by number: 0-7$"),
        ("colors", "0xF1/16", "by number: 0,4-7/16$"),
        ("colors", "all", "give colours by number, such as"),
        ("colors", "0-16/16", "colour 16; there are only 0 to 15"),
        ("colors", "0-3/12", "a power of two"),
        ("irq", "native", "choose from: virtual, direct, trusted, trusted-sgi"),
        ("budget", "5000/1000", "a period with its unit"),
        ("budget", "5,000/1ms", "as in 5000/1ms"),
        ("budget", "5.000/1ms", "as in 5000/1ms"),
        ("budget", "100MB/s", "count lines and not bytes"),
        ("budget", "1.5 GiB", "count lines and not bytes"),
        ("budget", "100M/s", "from 20us to 100ms"),
        ("budget", "0/1ms", "1 to 4294967295"),
        ("budget", "5G/1ms", "1 to 4294967295"),
        ("budget", "100M", "count lines and not bytes"),
        ("budget", "1/1ms:17", "from 0x0 to 0xffff, or one of: inst_retired"),
    ],
)
def test_mistakes(name, text, words):
    with pytest.raises(Failure, match=words):
        Timing().with_choice(name, text)


@given(st.integers(0, 6), st.data())
def test_colours_are_read_as_they_are_shown(bits, data):
    chosen = (data.draw(st.integers(1, (1 << (1 << bits)) - 1)), 1 << bits)
    assert Timing().with_choice("colors", colors_text(*chosen)).colors == chosen


@given(st.integers(0, 0xFFFF), st.integers(1, 0xFFFFFFFF), st.integers(20, 100000))
def test_any_budget_can_be_typed(event, count, period_us):
    for period in (f"{period_us}us", f"{period_us // 1000}.{period_us % 1000:03} ms"):
        budget = Timing().with_choice("budget", f"{count}/{period}:{event:#x}").budget
        assert budget == (event, count, period_us)


PARTS = "0 1 7 64 1000 0x 4294967296 - , . _ / : k M G us ms s of per cpu_cycles trusted sgi"
WORDS = st.sampled_from([*PARTS.split(), " ", "\n", "\u00b2", "\u0663", "\udcff", "9" * 5000])


@pytest.mark.parametrize("name", ["colors", "irq", "budget"])
@given(st.lists(WORDS, max_size=7).map("".join) | st.text(max_size=8))
def test_any_text_gives_a_sound_choice_or_a_fix(name, text):
    try:
        timing = Timing().with_choice(name, text)
    except Failure as failure:
        assert str(failure).startswith(name) and "; " in str(failure)
        return
    assert timing.irq in abi.irq_modes
    if timing.colors:
        assert colors.pattern_of(timing.colors.mask, timing.colors.out_of or abi.MAX_COLORS)
    if timing.budget:
        event, count, period_us = timing.budget
        assert event <= 0xFFFF and 0 < count < 1 << 32 and 20 <= period_us <= 100000


def test_a_second_list_of_colours_adds_to_the_first():
    assert Timing().with_choice("colors", "0-1").with_choice("colors", "4").colors == (0x13, 0)


def test_the_events_that_linux_lists(monkeypatch, tmp_path):
    monkeypatch.setattr(pmu, "EVENT_FILES", str(tmp_path))
    assert pmu.absent_events() == set()
    (tmp_path / "mem_access").write_text("event=0x0013\n")
    (tmp_path / "cpu_cycles").write_text("event=0x0011\n")
    assert Timing().with_choice("budget", "1:mem_access").budget.event == 0x13
    assert pmu.absent_events() == {0x08, 0x17, 0x19, 0x2A}


@given(st.lists(st.tuples(st.integers(0, 15), st.integers(1, 300)), max_size=8))
def test_no_page_is_given_twice(wishes):
    stock, given_out = Stock([], [Span(0x1000, 8 * MIB + 0x3000)], [], ""), []
    for mask, count in wishes:
        pattern, size = colors.pattern_of(mask, 4), count << 12
        if pattern and size > stock.largest_ram(pattern):
            with pytest.raises(Failure, match="more colours"):
                stock.take_colors(size, pattern, "it")
        elif pattern or size <= stock.largest_ram():
            span = stock.take_colors(size, pattern, "it") if mask else stock.take_ram(size, "it")
            pages = [
                colors.address(pattern or colors.ALL, span.start, n << 12) for n in range(count)
            ]
            assert span.start <= pages[0] and pages[-1] < span.end
            given_out += pages
    assert len(set(given_out)) == len(given_out)


def test_cells_share_a_range_and_the_hypervisor_grows(rig):
    options = "--hypervisor-colors 0-1 --root-budget 9k --root-local-tlbi --mem-inmates 144M"
    options += " --cell a --colors 2-5 --irq direct --cell b"
    options += " --cell c --colors 8-15 --linux --memory 64M --irq trusted"
    outcome = rig.run(options, change=CACHE)
    assert outcome.status == 0
    assert [line.split(": ")[3].split(",")[0] for line in outcome.stderr.splitlines()] == [
        "Linux's RAM cannot be coloured",
        "it has no colours",
    ]
    system, a, c = rig.system, rig.cell("a"), rig.cell("c")
    assert (system.hypervisor_memory.size, system.root_cell.colors.count) == (34 * MIB, 16)
    assert system.root_cell.budget.count == 9000
    assert system.root_cell.flags & abi.CELL_LOCAL_TLBI
    assert (a.irq_mode, c.irq_mode, a.colors.mask) == ("direct", "trusted", 0x3C)
    assert a.memory_regions[0].phys_start - c.memory_regions[0].phys_start == 64 * MIB
    assert "deactivate others'" in (rig.directory / "out-c.c").read_text()

    sources = [f"out{suffix}.c" for suffix in ("", "-a", "-c")]
    before = [(rig.directory / f"{source}ell").read_bytes() for source in sources]
    assert rig.jailhouse("config", "build", *sources).status == 0
    assert [(rig.directory / f"{source}ell").read_bytes() for source in sources] == before


def test_ram_that_is_split_keeps_its_colours(rig):
    assert rig.run("--cell a --colors 1/2 --memory 48M").status == 0
    cell = rig.cell("a")
    low, high = cell.memory_regions[:2]
    assert (low.size, high.size, high.is_colored()) == (32 * MIB, 16 * MIB, True)
    assert high.phys_start == cell.phys_end(low) + 0x1000


@pytest.mark.parametrize(
    ("options", "change", "words"),
    [
        ("--cell a --colors 0-3", "", "as in 0-7/32"),
        ("--cell a --colors 0-16", CACHE, "no colour 16; choose from 0 to 15"),
        ("--cell a --colors 0/32", CACHE, "has 16 colours, not 32"),
        ("--cell a --colors 1", CACHE + "&l2 { cache-sets = <768>; };", "cannot be divided"),
        ("--cell a --colors 0/32 --mem-inmates 64M", "", "need 512 MiB"),
        ("--cell a --colors 0/32 --colors 1/16", "", "comes twice"),
        ("--cell a --linux --irq direct", "", "--irq trusted"),
        ("--cell a --irq trusted --budget 1", "", "a budget needs an interrupt"),
        ("--root-local-tlbi --root-irq direct", "", "or use virtual interrupts"),
        ("--cell a --irq direct", GICV2, "need a GICv3"),
        ("--root-budget 1", SPI_PMU, "has SPIs"),
        ("--root-budget 99", "", "allow root at least 100"),
        ("--cell a --budget 9 --budget 9:bus_access", "", "can have only one"),
    ],
    ids=range(13),
)
def test_refusals(rig, options, change, words):
    assert words in rig.refusal(options, change=change)


@pytest.mark.parametrize(
    ("options", "is_hazard"),
    [("--device serial1", False), ("--device adc", True), ("--device serial1 --linux", True)],
)
def test_a_device_may_do_dma_into_others_colours(rig, options, is_hazard):
    outcome = rig.run(f"--cell a --colors 0/2 --memory 32M {options}")
    assert (outcome.status, "DMA would overwrite" in outcome.stderr) == (0, is_hazard)


def test_options_that_have_no_place(jailhouse):
    for words, problem in (
        ("enable x.cell --root-irq direct", "goes with --auto"),
        ("config create x.c --colors 0-3", "comes after the --cell"),
    ):
        assert problem in jailhouse(*shlex.split(words)).stderr


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ('colors = [0, 1]\nbudget = 5000\nirq = "virtual"\nlocal-tlbi = true', ""),
        ('irq = "direct"\nlocal-tlbi = false', ""),
        ('colors = "7-0"', ':5: colors has "7-0", which runs backwards'),
        ('budget = "5k"\nirq = "trusted"', ":6: a budget needs"),
        ('irq = "direct"\nkernel = "x.toml"', ":5: Linux in a cell does not split"),
        ("colors = 0x0f", "a list of colours, as in"),
        ('colours = "0-7"', 'did you mean "colors"'),
    ],
)
def test_apply_keys(jailhouse, tmp_path, lines, expected):
    (tmp_path / "x.toml").write_text(f'[system]\nauto = true\n[[cell]]\nname = "a"\n{lines}\n')
    outcome = jailhouse("apply", "--check", "x.toml")
    assert expected in outcome.error if expected else outcome.status == 0
