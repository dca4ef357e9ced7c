"""Comparisons in Chromium."""

import re

import pytest
from conftest import whystall
from guilty import MIXES
from machines import neoverse, sapphire_rapids, zen4
from pages import N2_GROUPS, across_page, compare_page, numbers_in
from recordings import BASE, Builder, Event
from simulated import needs_tracer

pytestmark = pytest.mark.sweep


def inputs(page):
    labels, values = page.texts(".input dt"), page.texts(".input dd")
    return [(label, value) for label, value in zip(labels, values) if label != "Source"]


def test_before_and_after(page, tmp_path):
    conditions = "--fail-if", "cycles>+3%", "--fail-if", "memory_bound>+3pp"
    page.open(compare_page(tmp_path, *conditions, status=1))
    assert inputs(page) == [("Command", "./program"), ("CPU", "Sapphire Rapids")] * 2
    page.click("summary", "The other metrics")
    figures = page.texts(".pairs :is(.value, .change-cell b)")
    assert len(figures) > 100 and [f for f in figures if re.search(r"\d( [kMGTP])?$", f)] == []
    assert "3.06 G cycles" in figures and not page.texts(".marks")
    failed, passed = page.texts(".condition")
    assert "Failed: cycles>+3%" in failed and "Passed: memory_bound>+3pp" in passed
    before, after, change, low, high = numbers_in(page.texts(".pairs tbody tr")[0])
    assert (before, after) == (1.02, 2.02)
    assert change == pytest.approx(100 / 1.02, abs=0.1) and low < change < high
    assert page.texts(".strong th")[0] == "Branch mispredicts"
    code = """return [...document.querySelectorAll('.pairs table')[1].querySelectorAll('.fill')]
                  .map((e) => [e.closest('tr').cells[0].innerText, parseFloat(e.style.width)])"""
    bars = dict(page.js(code))
    chase, guess = MIXES["chase"], MIXES["guess"]
    saved = 1.02 * chase.memory_bound - 2.02 * guess.memory_bound
    added = 2.02 * guess.branch_mispredicts - 1.02 * chase.branch_mispredicts
    assert bars["Memory bound"] / bars["Branch mispredicts"] == pytest.approx(saved / added, 0.05)
    page.click(".input a", "guess.json")
    assert "Branch mispredicts" in page.text(".verdict h2")
    whystall("compare", "-o", "same.html", "chase.json", "chase.json", cwd=tmp_path)
    page.open(tmp_path / "same.html")
    assert page.texts(".pairs tbody tr")[0].endswith("no significant change")


def test_the_tilde_is_explained_and_a_ratio_has_its_unit(page, tmp_path):
    for name, misses in ("a", 1), ("b", 3):
        counts = f"{N2_GROUPS}400000000 br_retired\n{misses}0000000 br_mis_pred_retired\n"
        (tmp_path / name).write_text(f"Performance counter stats for './{name} 1':\n{counts}")
    whystall("compare", "-o", "page.html", "--cpu", "neoverse-n2", "a", "b", cwd=tmp_path)
    page.open(tmp_path / "page.html")
    assert [value for _, value in inputs(page)] == ["./a 1", "Neoverse N2", "./b 1", "Neoverse N2"]
    assert "~68.6% of slots" in page.texts(".value")
    assert page.text(".marks").startswith("~ marks an approximate figure")
    assert "A, B: BR_MIS_PRED was not counted" in page.text(".verdict")
    page.click("summary", "The other metrics")
    assert {"2.5%", "7.5%"} <= set(page.texts(".value"))


def test_a_recording_has_the_command_that_made_it(page, tmp_path):
    for name, command in ("a", ["perf", "record", "./app", "--password=hunter2"]), ("b", []):
        builder = Builder(Event("cpu-clock"), command=command, cpu="Acme 9")
        builder.sample(BASE)
        builder.write(tmp_path).rename(tmp_path / name)
    whystall("compare", "-o", "page.html", "a", "b", cwd=tmp_path)
    page.open(tmp_path / "page.html")
    command, *rest = [value for _, value in inputs(page)]
    assert command.startswith("perf record ./app") and rest == ["Acme 9", "not recorded", "Acme 9"]
    assert "hunter2" not in (tmp_path / "page.html").read_text()


def test_across_machines(page, tmp_path):
    page.open(across_page(tmp_path, [sapphire_rapids(), neoverse("v1"), zen4()]))
    rows = page.texts(".across tbody tr")
    assert rows[0] == "Width 6 slots 8 slots 6 slots"
    (backend,) = [row for row in rows if row.startswith("Backend bound")]
    assert backend.endswith("in part") and backend.count("(") == 1
    assert "stall_slot_backend" in page.text(".wordy").lower()


@needs_tracer
def test_what_the_simulator_left_out_stands_above_a_comparison(page, tmp_path):
    path = tmp_path / "page.html"
    whystall("compare", "--source", "simulate", "-o", path, "--run", "true", "--run", "sleep 0.5")
    page.open(path)
    assert "B: The program was asleep" in " ".join(page.texts(".verdict .caution"))
    assert "asleep" not in page.text(".verdict h2")
