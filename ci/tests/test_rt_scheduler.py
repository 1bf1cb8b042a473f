# SPDX-License-Identifier: GPL-2.0-only
"""The real-time kernel's scheduler, under sanitizers, against a model and against its promises.

SEED in the environment chooses other cases.
"""

import os
import random
import subprocess
from decimal import Decimal
from fractions import Fraction
from itertools import accumulate

import pytest

from ci.harness import SOURCE

from .rt_sched_model import MILLION, Io, Main, Model

SEED = int(os.environ.get("SEED", 1))
KEEP_PHASE, BACKGROUND = 1, 2
MAX_REFILLS, WHOLE_CPU = 32, 10**9


@pytest.fixture(scope="module")
def replay(tmp_path_factory):
    program, directory = tmp_path_factory.mktemp("rt") / "rig", "inmates/rtos/kernel/sched"
    flags = ["-O1", "-no-pie", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    flags += ["-Wall", "-Wextra", "-Werror", "-iquote", directory, "-Ihypervisor/include"]
    sources = ["ci/tests/rt_sched_rig.c", *(SOURCE / directory).glob("*.c")]
    subprocess.run(["gcc", *flags, *sources, "-o", program], cwd=SOURCE, check=True)

    def replay(events, end=0):
        lines = [(*event, 0, 0, 0, 0)[:6] for event in [*events, (end, "end")]]
        text = "".join(" ".join(map(str, line)) + "\n" for line in lines)
        result = subprocess.run(
            program, input=text, text=True, stdout=subprocess.PIPE, check=True, timeout=60
        )
        return result.stdout.splitlines()

    return replay


def cases(count):
    return [random.Random(f"{SEED} {number}") for number in range(count)]


def set_up(dice, largest):
    yield "turn", dice.randint(1, 6)
    for number in range(count := dice.randint(1, 5)):
        if dice.random() < 0.25:
            yield "io", number, dice.randint(MILLION // 50, MILLION // 2)
        else:
            size = dice.randint(1, largest)
            yield (
                "main",
                number,
                size,
                size * dice.randint(1, 6) + dice.choice([0, 7]),
                dice.randrange(4),
            )
        yield "add", number
    for number in range(dice.randint(count, 3 * count)):
        yield "task", number, number % count, dice.randrange(3)


def some_event(dice, model):
    task, mutex = dice.choice(model.tasks), dice.randrange(len(model.mutexes))
    deadline = dice.choice([0, model.now + dice.randint(1, 40)])
    if not task.is_ready:
        if isinstance(task.vcpu, Io):
            yield "serve", task.vcpu.number, dice.choice([10, 30, 100])
        yield "wake", task.number
    elif not task.wanted:
        choices = [("block", task.number, deadline), ("yield", task.number)]
        choices += [("lock", task.number, mutex, deadline)]
        choices += [("unlock", mutex)] * 2 * bool(model.mutexes[mutex].owner)
        yield dice.choice(choices)


def scenario(dice, ticks, largest):
    """Returns the model, the events, and what the model makes of them."""
    model, events, lines = Model(mutexes=3), [], []

    def happen(new):
        for name, *numbers in new:
            events.append((model.now, name, *numbers))
            getattr(model, name.replace("yield", "yield_"))(*numbers)

    happen(set_up(dice, largest))
    rate = dice.choice([0.05, 0.3, 1])
    for _ in range(ticks):
        if dice.random() < rate:
            happen(some_event(dice, model))
        lines.append(model.tick())
    return model, events, lines


def test_it_decides_as_the_model(replay):
    kinds = set()
    for dice in cases(150):
        model, events, expected = scenario(dice, 800, largest=MAX_REFILLS // 2)
        assert replay(events, len(expected)) == expected
        for vcpu, task, is_background in (map(int, e.split()) for e in expected if e != "idle"):
            kind = type(model.vcpus[vcpu])
            kinds.add((kind, is_background, model.tasks[task].vcpu.number != vcpu))
    assert len(kinds) == 6, "each ran its own tasks and the owners of mutexes, and in each way"


def foreground(lines, vcpu):
    """By each time, the ticks that it has had."""
    is_own = (line.startswith(f"{vcpu} ") and line.endswith(" 0") for line in lines)
    return list(accumulate(is_own, initial=0))


def most_in(window, sums):
    return max(later - earlier for earlier, later in zip(sums, sums[window:], strict=False))


def test_no_window_has_more_than_the_budget(replay):
    """Also when it comes in more pieces than a VCPU can remember."""
    checked = 0
    for dice in cases(60):
        model, events, _ = scenario(dice, 2000, largest=4 * MAX_REFILLS)
        lines = replay(events, 2000)
        for vcpu in model.vcpus:
            if isinstance(vcpu, Main) and not vcpu.keeps_phase:
                assert most_in(vcpu.period, foreground(lines, vcpu.number)) <= len(vcpu.tokens)
                checked += 1
    assert checked > 30


def test_a_budget_in_many_pieces_is_neither_exceeded_nor_lost(replay):
    events = [(0, "main", 0, 1, 2, 0), (0, "main", 1, 100, 400, 0), (0, "add", 0), (0, "add", 1)]
    events += [(0, "task", n, n) for n in (0, 1)] + [(0, "wake", n) for n in (0, 1)]
    sums = foreground(replay(events, 20_000), 1)
    assert most_in(400, sums) == 100
    assert sums[-1] > 0.8 * 20_000 / 4


def test_an_io_vcpu_keeps_to_its_share(replay):
    for dice in cases(30):
        share, period = dice.randint(MILLION // 50, MILLION // 2), dice.randint(50, 200)
        events = [(0, "io", 0, share), (0, "add", 0), (0, "task", 0, 0), (0, "serve", 0, period)]
        time = 0
        while time < 3000:
            events += [(time, "wake", 0), (time := time + dice.randint(1, 90), "block", 0)]
            time += dice.randrange(20)
        sums, part = foreground(replay(events, time), 0), Fraction(share, MILLION)
        assert 0 < most_in(period, sums) <= (2 - part) * part * period + 1
        assert sums[-1] <= part * (time + period)


def test_an_io_vcpu_does_not_catch_up_at_a_higher_priority(replay):
    """It has waited for 200 ticks with a long period when an urgent VCPU needs it."""
    events = [(0, "io", 0, MILLION // 10), (0, "main", 1, 200, 500, 0)]
    events += [(0, kind, n, n) for kind in ("add", "task") for n in (0, 1)]
    events += [(0, "serve", 0, 1000), (0, "wake", 0), (0, "wake", 1), (200, "serve", 0, 20)]
    assert most_in(20, foreground(replay(events, 400), 0)) == 2


def offers(dice, count, longest):
    for number in range(count):
        if dice.random() < 0.2:
            yield 0, "io", number, dice.randint(1, MILLION // count)
        else:
            period = dice.randint(20, longest)
            size = dice.randint(1, max(1, min(period, 2 * period // count)))
            yield 0, "main", number, size, period, KEEP_PHASE
        yield 0, "admit", number


def test_admission_follows_the_formula(replay):
    verdicts = set()
    for dice in cases(60):
        events = list(offers(dice, dice.randint(1, 40), 10**12))
        load, mains = Fraction(0), 0
        for (_, kind, _, *numbers), line in zip(events[::2], replay(events), strict=True):
            part = Fraction(numbers[0], numbers[1] if kind == "main" else MILLION)
            more = load + (part if kind == "main" else (2 - part) * part)
            n = mains + (kind == "main")
            bound = Fraction(n * (2 ** (1 / Decimal(n)) - 1)) if n else 1
            is_admitted, said, said_bound = map(int, line.split())
            assert is_admitted == (more <= bound and n <= 32)
            assert 0 <= said - more * WHOLE_CPU <= 40
            assert n > 32 or 0 <= bound * WHOLE_CPU - said_bound < 1
            verdicts.add(is_admitted)
            if is_admitted:
                load, mains = more, n
    assert verdicts == {0, 1}


def test_each_admitted_vcpu_that_keeps_its_phase_gets_its_budget_in_each_period(replay):
    """Beside I/O VCPUs that are always busy, each with the period of some Main VCPU."""
    for dice in cases(40):
        events = list(offers(dice, dice.randint(2, 6), 300))
        verdicts = replay(events)
        admitted = [
            each for each, line in zip(events[::2], verdicts, strict=True) if line[0] == "1"
        ]
        mains = {number: rest[:2] for _, kind, number, *rest in admitted if kind == "main"}
        for _, kind, number, *_ in admitted if mains else ():
            events.append((0, "task", number, number))
            if kind == "io":
                events.append((0, "serve", number, dice.choice([*mains.values()])[1]))
            events.append((0, "wake", number))
        lines = replay(events, 3000)[len(verdicts) :]
        for number, (size, period) in mains.items():
            sums = foreground(lines, number)[::period]
            assert sums == [size * n for n in range(len(sums))]
