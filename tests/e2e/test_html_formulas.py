"""The counts that a page lists beside a node's formula give that node's figure."""

import csv

import pytest
from conftest import SHARED, needs_shared, whystall
from formulas import evaluate
from guilty import MIXES
from machines import Phase, Task, neoverse, sapphire_rapids, zen4
from pages import N2_GROUPS, data_of, fake_page, report_page, result_of, trees_recording

# In these, perf printed the nodes without the counts behind them.
PERCENTAGES_ONLY = {
    "hybrid-default-metricgroup.json",
    "hybrid-default-new.txt",
    "kbl-topdown-percore.txt",
    "spr-default-metricgroup.csv",
    "v3ae-default-repeat.txt",
}


def check_formulas(page):
    """Returns whether each known node has a formula."""
    data = data_of(page)
    listed = []
    for result, extras in zip(data["results"], data["page"]["results"]):
        for name, node in result["nodes"].items():
            formula = extras["formula_traces"][name].get("formula")
            if node["percent"] is None:
                continue
            listed.append(bool(formula))
            if formula:
                assert formula["lines"][0].startswith(f"{name} = ")
                figure = evaluate(formula["lines"], formula["counts"])
                assert figure == pytest.approx(formula["value"], abs=1e-5), name
                assert min(max(100 * figure, 0), 100) == pytest.approx(node["percent"], abs=1e-3)
    return listed


def test_each_node_lists_the_cycles_of_its_own_group(tmp_path):
    page = report_page(tmp_path, "--cpu", "neoverse-n2", "-", stdin=N2_GROUPS)
    assert check_formulas(page) == [True] * 4
    traces = result_of(page)["formula_traces"]
    cycles = {name: trace["formula"]["counts"]["CPU_CYCLES"] for name, trace in traces.items()}
    assert cycles["retiring"] == 1000e6 and cycles["backend_bound"] == 1020e6
    # Its correction comes from the first group, and is scaled by the two counts of cycles.
    assert {1000e6, 1010e6} <= set(traces["frontend_bound"]["formula"]["counts"].values())


@pytest.mark.parametrize("machine", [sapphire_rapids(), zen4(), neoverse("v1")])
def test_a_multiplexed_run(tmp_path, machine):
    phases = [Phase(0.13, MIXES[name]) for name in ("chase", "guess", "divide")]
    page = fake_page(tmp_path, machine.script(Task(phases)), "stat", "-l", 3)
    listed = check_formulas(page)
    assert len(listed) >= 4 and all(listed)


def test_a_tree_from_samples(tmp_path, tmp_path_factory):
    listed = check_formulas(report_page(tmp_path, trees_recording(tmp_path, tmp_path_factory)))
    assert len(listed) >= 4 and all(listed)


@needs_shared
@pytest.mark.sweep
def test_every_node_of_the_real_captures(tmp_path):
    page = tmp_path / "page.html"
    with open(SHARED / "captures" / "MANIFEST.tsv") as manifest:
        rows = list(csv.DictReader(manifest, delimiter="\t"))
    listed = {}
    for row in rows:
        cpu = [] if row["--cpu"] == "-" else ["--cpu", row["--cpu"]]
        whystall("report", "-o", page, *cpu, SHARED / "captures" / row["file"])
        listed[row["file"]] = check_formulas(page)
    assert {name for name, nodes in listed.items() if not all(nodes)} == PERCENTAGES_ONLY
    assert sum(map(sum, listed.values())) > 100
