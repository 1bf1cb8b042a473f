# SPDX-License-Identifier: GPL-2.0-only
"""The comparison's targets, tables, plots and file, from readings that are made up here."""

import re
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ci.compare import manual, plots, results, selection, tables, targets
from ci.compare.parsers import Run
from ci.compare.results import Reading, Results
from ci.compare.systems import SYSTEMS
from ci.compare.targets import Target
from ci.compare.workloads import ROWS, WORKLOADS, Clock
from ci.harness import HarnessError

SEEDED = settings(max_examples=100, derandomize=True, deadline=None, database=None)

runs = st.lists(st.floats(0.001, 1e9), min_size=1, max_size=5)


def one_row(row: str, values: dict[str, list[float]]) -> Results:
    return {system: {row: Reading(each)} for system, each in values.items()}


def all_alike() -> Results:
    reading = Reading([100, 101, 105], maximum=900, histogram=[[90, 5], [100, 70], [900, 1]])
    return {system: dict.fromkeys(ROWS, reading) for system in SYSTEMS}


def missed(found: Results) -> list[Target]:
    return [check.target for check in targets.checks(found) if check.missed]


def lines(table: str) -> list[list[str]]:
    found = [re.split(r" *\| *", line)[1:-1] for line in table.splitlines() if line[:1] == "|"]
    return [found[0], *found[2:]]


@pytest.mark.parametrize(
    ("system", "row", "passing", "failing", "target"),
    [
        ("cell-virtual", "copy", 995, 994.9, Target.THROUGHPUT),
        ("root-virtual", "copy", 990, 989.9, Target.THROUGHPUT),
        ("cell-trusted", "fork", 1005, 1005.1, Target.THROUGHPUT),
        ("root-checked", "fork", 1010.1, 1010.2, Target.THROUGHPUT),
        ("cell-virtual", "cyclictest-1", 1020, 1020.1, Target.WAKE_UP),
        ("root-virtual", "cyclictest-20", 1020, 1020.1, Target.WAKE_UP),
    ],
)
def test_the_limits_against_native(
    system: str, row: str, passing: float, failing: float, target: Target
) -> None:
    assert missed(one_row(row, {"native": [1000], system: [passing]})) == []
    assert missed(one_row(row, {"native": [1000], system: [failing]})) == [target]


@SEEDED
@given(st.sampled_from(["kvm", "xen-dom0", "xen-domu"]), runs, runs)
def test_worse_than_a_peer_means_in_every_run(
    peer: str, ours: list[float], theirs: list[float]
) -> None:
    values = {"cell-virtual": ours, peer: theirs}
    assert missed(one_row("ipi", values)) == [Target.PEERS] * (min(ours) > max(theirs))
    assert missed(one_row("copy", values)) == [Target.PEERS] * (max(ours) < min(theirs))


@SEEDED
@given(
    st.sampled_from([name for name, row in ROWS.items() if row.clock is Clock.WALL]),
    st.dictionaries(st.sampled_from(list(SYSTEMS)), runs),
)
def test_wall_time_gates_nothing(row: str, values: dict[str, list[float]]) -> None:
    assert missed(one_row(row, values)) == []


def test_only_our_systems_have_targets() -> None:
    assert targets.checks(one_row("fork", {"native": [1], "kvm": [9], "xen-dom0": [5]})) == []


def test_a_verdict_says_how_much_it_rests_on() -> None:
    found = one_row("cyclictest-1", {"native": [1000], "cell-virtual": [1010]})
    assert lines(tables.verdicts(found))[1:] == [
        ["Cell, virtual", "not measured", "holds, at worst +1.0%, 1 of 2 checks", "not measured"]
    ]


def test_a_miss_is_named_and_leaves_the_other_verdicts() -> None:
    found = all_alike()
    found["native"]["pipe"] = Reading([202])
    found["cell-trusted"]["ipi"] = Reading([202])
    text = tables.verdicts(found)
    verdicts = ["missed, at worst 50.00%", "holds, at worst +0.0%"]
    assert ["Cell, trusted", *verdicts, "missed"] in lines(text)
    assert ["Cell, virtual", *verdicts, "holds"] in lines(text)
    assert "- Cell, trusted: IPI, one way: +100.0% against KVM guest\n" in text
    assert "- Root, virtual: Pipe: 50.00% of the speed against No hypervisor\n" in text


def test_throughput_is_a_speed_whichever_way_its_unit_runs() -> None:
    found = {
        "kvm": {"fork": Reading([500]), "copy": Reading([1000]), "pipe": Reading([7])},
        "native": {"fork": Reading([390, 400, 900]), "copy": Reading([2000])},
    }
    assert lines(tables.throughput(found)) == [
        ["System", "Pipe", "fork", "File copy"],
        ["No hypervisor", "", "400.0 µs", "2,000 MB/s"],
        ["KVM guest", "7.000 ops/s", "80.0%", "50.0%"],
    ]


def test_wall_time_shows_its_spread() -> None:
    found = {"kvm": {"wall-lat_ctx": Reading([10, 12, 20]), "wall-busy-1": Reading([9, 7], 1200)}}
    assert lines(tables.variance(found))[1] == ["KVM guest", "12.0 µs (10.0 to 20.0); 28"]
    assert lines(tables.neighbours(found))[1] == ["KVM guest", "7.00 to 9.00; 1,200"]


@SEEDED
@given(st.lists(st.dictionaries(st.integers(0, 10**6), st.integers(1, 99), min_size=1), min_size=1))
def test_no_sample_is_lost_on_the_way_to_a_plot(histograms: list[dict[int, int]]) -> None:
    reading = Reading.of([Run(1, max(each), each) for each in histograms], {}, "", "")
    every = sum(map(Counter, histograms), Counter())
    edges = plots.bin_edges([reading])
    counts = plots.binned(reading, edges)
    assert reading.maximum == max(every)
    assert sum(counts) == every.total()
    for low, high, count in list(zip(edges, edges[1:], counts, strict=False))[1:]:
        assert count == sum(n for time, n in every.items() if low <= time < high)


def test_the_manual_changes_only_between_its_marks(tmp_path: Path) -> None:
    page = tmp_path / "page.md"
    page.write_text(f"before\n{manual.BEGIN}obsolete\n{manual.END}after\n")
    manual.update(all_alike(), page)
    text = page.read_text()
    assert text.startswith(f"before\n{manual.BEGIN}")
    assert text.endswith(f"{manual.END}after\n")
    assert "obsolete" not in text
    links = re.findall(r"!\[.*\]\((.*)\)", text)
    assert len(links) == len(plots.PLOTS)
    for link in links:
        assert "Xen domU" in ElementTree.parse(tmp_path / link).getroot().itertext()

    manual.update(one_row("ipi", {"kvm": [5]}), page)
    assert "![" not in page.read_text()
    assert not list(tmp_path.glob("*/*.svg"))


def test_a_manual_without_marks_is_left_alone(tmp_path: Path) -> None:
    page = tmp_path / "page.md"
    page.write_text("text\n")
    with pytest.raises(HarnessError, match="lacks the comments"):
        manual.update(all_alike(), page)
    assert page.read_text() == "text\n"


def test_new_readings_replace_only_their_like(tmp_path: Path) -> None:
    file, expected = tmp_path / "compare.json", all_alike()
    results.merge(file, expected, lambda _: {})
    new = Reading([7.5], exits={"psci": 3}, setup="a", firmware="b", histogram=[])
    results.merge(file, {"cell-virtual": {"fork": new}}, lambda _: {})
    expected["cell-virtual"]["fork"] = new
    assert results.load(file) == expected


@pytest.mark.parametrize("text", ["", "[]", "{}", '{"systems": {"kvm": {"ipi": {"values": []}}}}'])
def test_another_file_is_not_overwritten(tmp_path: Path, text: str) -> None:
    file = tmp_path / "compare.json"
    file.write_text(text)
    with pytest.raises(HarnessError, match="holds no results"):
        results.merge(file, all_alike(), lambda _: {})
    assert file.read_text() == text


def test_choosing_systems_and_rows() -> None:
    def systems(patterns: str) -> list[str]:
        return [system.name for system in selection.systems(patterns, True, SYSTEMS)]

    def workloads(patterns: str) -> list[str]:
        return [workload.name for workload in selection.workloads(patterns, True, WORKLOADS)]

    assert systems("xen-*,native") == ["native", "xen-dom0", "xen-domu"]
    assert systems("ours") == systems("root-*,cell-*")
    assert workloads("fork,ipi-back") == ["ipi", "fork"]
    assert workloads("wall") == workloads("wall-*")
    assert selection.workloads(None, False, WORKLOADS) == list(WORKLOADS)
    with pytest.raises(HarnessError, match='no system "bao"; choose from: native, '):
        systems("kvm,bao")


def test_no_idle_row_runs_once_the_neighbour_is_busy() -> None:
    busy = [workload.with_neighbour for workload in WORKLOADS]
    assert busy == sorted(busy)
