"""The page's first view in Chromium: the findings, the verdict, the tree and its formulas."""

import re

import pytest
from binaries import on_x86
from conftest import EXAMPLES, SHARED, needs_shared, whystall
from formulas import evaluate
from guilty import MIXES
from host import may_trace
from machines import Phase, Task, neoverse, zen4
from pages import (
    CHOSEN_ROWS,
    N2_GROUPS,
    TAG,
    across_page,
    fake_page,
    findings_page,
    intervals_page,
    numbers_in,
    report_page,
    shared_run_page,
)
from ranked import measure
from recordings.memory import Pebs, library
from simulated import needs_tracer

pytestmark = pytest.mark.sweep


@pytest.fixture
def run(tmp_path_factory):
    return shared_run_page(tmp_path_factory)


def nodes(page):
    return [text.split(" bottleneck")[0] for text in page.texts(".tree .label")]


@pytest.mark.parametrize("size", [{}, {"width": 375, "height": 667}])
def test_a_finding_comes_first_and_opens_its_line(page, tmp_path_factory, size):
    page.open(findings_page(tmp_path_factory), **size)
    assert page.texts("main h2")[0] == "Findings"
    title, *rest = page.on_first_screen(".place :is(h3, code, .evidence, .fix, .gain)")[:5]
    assert re.fullmatch(r"1\. 6\d% of the time: guess, \S+:\d+", title)
    assert rest == ["je 2f", TAG, "Fix: Select.", "The program should get 1.2 to 1.8 times faster."]
    (other,) = [text for text in page.texts(".card") if text.startswith("Other findings")]
    assert other.endswith("je 2f Short. Fix: Sort. At best the program gets 1.1 times faster.")
    page.click(".quote")
    assert page.on_first_screen(CHOSEN_ROWS)[0].endswith("je 2f")
    assert "je 0x" in page.texts(CHOSEN_ROWS)[1] and not page.js("return window.broken")


def test_without_findings_the_places_lead_beside_the_verdict(page, run):
    page.open(run)
    assert page.texts("main h2")[0] == "Where the time goes"
    assert "movq (%rdi), %rdi" in page.on_first_screen(".quote code")
    assert any(text.startswith("Try: The load at") for text in page.on_first_screen(".fix"))
    (verdict,) = page.on_first_screen(".verdict h2")
    share = (MIXES["chase"].memory_bound + MIXES["guess"].memory_bound) / 2
    assert "Backend bound › Memory bound" in verdict and "exact (PEBS)" in page.text("main")
    assert numbers_in(verdict)[0] == pytest.approx(share, abs=5)


def test_a_memory_recording_leads_with_its_slowest_loads(page, tmp_path):
    memory = Pebs(library(tmp_path, "x86_64"))
    for name, latency, times in ("hit", 40, 50), ("load", 300, 20), ("other_load", 900, 1):
        memory.access(name, "table", latency=latency, times=times)
    page.open(report_page(tmp_path, memory.write(tmp_path)))
    assert page.texts("main h2")[0] == "The slowest loads"
    assert page.on_first_screen("tbody .link") == ["load", "hit", "other_load"]
    for _ in "Summary", "Loads":
        page.click(".sort", "Mean latency")
        assert page.texts("[data-title='Mean latency']") == [f"{n} cycles" for n in (900, 300, 40)]
        page.click("nav a", "Loads")


@needs_shared
def test_a_real_memory_recording_does_too(page, tmp_path):
    page.open(report_page(tmp_path, SHARED / "recordings/pebs-ldlat-skylakex-weightstruct.data"))
    assert page.texts("main h2")[0] == "The slowest loads"
    assert page.on_first_screen("[data-title='Mean latency']")[:2] == ["249 cycles", "240 cycles"]


def test_plain_counts_show_their_estimates_as_such(page, tmp_path):
    counts = "1000000000 cycles\n800000000 instructions\n40000000 branch-misses\n"
    page.open(report_page(tmp_path, "-", stdin=counts))
    parts = page.texts("main > *")
    assert "Branch mispredicts, at an estimated 60% of cycles" in parts[0]
    assert "Estimated, not measured" in parts[1] and "40 to 80%" in parts[1]
    assert "whystall -- COMMAND" in parts[-1]


def test_drilling_down_the_tree(page, run):
    page.open(run)
    assert "Fetch latency" not in nodes(page) and "Memory bound" in nodes(page)
    page.click("[data-node=frontend_bound]")
    page.click("[data-node=fetch_latency]")
    assert page.text(".details h3").endswith("Fetch latency")
    assert page.texts(".formulas code")[0].startswith("fetch_latency = ")
    assert numbers_in(page.text(".details .large"))[0] == pytest.approx((2 + 6) / 2, abs=1)
    assert max(int(count.replace(",", "")) for count in page.texts(".details td")) > 10**9


def test_the_counts_on_the_screen_give_each_figure(page, tmp_path):
    page.open(report_page(tmp_path, "--cpu", "neoverse-n2", "-", stdin=N2_GROUPS))
    for node in "retiring", "frontend_bound", "backend_bound":
        page.click(f"[data-node={node}]")
        counts = dict(row.replace(",", "").split() for row in page.texts(".details tbody tr"))
        figure = f"{100 * evaluate(page.texts('.formulas code'), counts):.1f}%"
        assert page.text(".large") == f"~{figure}"
        assert page.text(".outcome") == f"These counts give {figure}."
    assert counts == {"STALL_SLOT_BACKEND": "3500000000", "CPU_CYCLES": "1020000000"}


def test_an_unavailable_node_has_its_reason_and_no_figure(page, tmp_path):
    script = neoverse("n1").script(Task([Phase(1.0, MIXES["chase"])]))
    page.open(fake_page(tmp_path, script, "stat"))
    page.click("[data-node=retiring]")
    assert page.text("[data-node=retiring] .figure") == "n/a"
    assert page.text(".details .caution").startswith("Unavailable: ")
    assert page.text("[data-node=retiring] .reason") in page.text(".details .caution")
    assert not page.texts("[data-node=retiring] .fill")


def test_a_tie_and_an_approximation_are_marked(page, tmp_path):
    page.open(intervals_page(tmp_path, [(10, 50, 5, 35), (10, 35, 5, 50)] * 5))
    assert "It is a tie: the confidence intervals overlap" in page.text(".verdict")
    assert page.texts(".tree .tag") == ["tied"] * 2
    assert page.text("[data-node=frontend_bound] .figure").startswith("~42.5% ±")
    assert "~ Approximate: " in page.text("main") and "95% confidence interval" in page.text("main")


@pytest.mark.parametrize(
    "mixes, said",
    [
        ([(10, 43, 5, 42)], "lead over Backend bound is small, and there are no confidence"),
        ([(70, 10, 5, 15), (70, 19, 5, 6)] * 3, "Frontend bound could be large enough to matter"),
    ],
)
def test_what_is_close_without_overlapping_is_no_tie(page, tmp_path, mixes, said):
    page.open(intervals_page(tmp_path, mixes))
    assert said in page.text(".verdict") and page.texts(".tree .tag") == ["close"] * 2
    assert not re.search(r"\btied?\b", page.text("main"))


@needs_tracer
def test_a_simulated_run_says_so_first(page, tmp_path):
    path = tmp_path / "page.html"
    whystall("--source", "simulate", "--cpu", "zen4", "-o", path, EXAMPLES / "mispredictions", 1)
    page.open(path)
    assert page.texts("main > *")[0].startswith("Simulated, not measured.")
    assert page.text("header .tag") == page.text(".verdict .tag") == "simulated"
    page.click(".place .link", "keep_large")
    assert page.texts(CHOSEN_ROWS)[0].endswith("if (value >= 128)")
    page.open(path, "0/flame")
    assert page.text(".readout").startswith("Widths are shares of all simulated cycles.")

    saved = tmp_path / "simulated.json"
    whystall("--source", "simulate", "--cpu", "zen4", "-o", saved, EXAMPLES / "mispredictions", 1)
    across_page(tmp_path, [zen4()] * 2)
    whystall("compare", "-o", path, tmp_path / "0.json", saved)
    page.open(path)
    assert page.texts("thead th")[1:3] == ["A", "B, simulated"]


@on_x86
@pytest.mark.skipif(not may_trace(descendant=True), reason="Yama forbids ptrace")
def test_a_run_ahead_page_marks_only_the_causes_as_simulated(page, tmp_path):
    saved, path = tmp_path / "saved.json", tmp_path / "page.html"
    whystall("--source", "runahead", "-o", saved, EXAMPLES / "mispredictions", 100)
    whystall("report", saved, "-o", path)
    page.open(path)
    assert page.text("header .tag") == "time measured, causes simulated"
    assert page.text(".verdict .tag") == "simulated" and "not measured" not in page.text("main")
    said = " ".join(whystall("report", saved).stdout.replace("`", "").split())
    first = page.texts(".place:first-of-type :is(.quote code, .evidence, .fix, .gain)")
    assert first and all(text in said for text in first)
    loops = " ".join(whystall("report", "--loops", saved).stdout.split())
    page.click(".place .link")
    assert bool(page.texts(".loop")) == ("in keep_large" in loops)
    assert all(title in loops for title in page.texts(".loop h4"))
    page.back()
    for title in page.texts("nav a"):
        page.click("nav a", title)
        assert page.texts(".card"), title
    whystall("compare", "-o", path, saved, saved)
    page.open(path)
    rows = {row.split()[0]: row for row in page.texts("tbody tr")}
    assert "(s)" in rows["Cycles"] and "(s)" not in rows["Time"]


def test_a_sum_over_ranks_shows_their_spread_and_outliers(page, tmp_path):
    seconds = [1, 1.01, 1.02, 3, 1.04]
    ranks = [(zen4(), Task([Phase(each, MIXES["chase"])])) for each in seconds]
    page.open(report_page(tmp_path, *measure(tmp_path, ranks)))
    (card,) = [text for text in page.texts(".card") if text.startswith("Over the ranks")]
    assert "Time 1.00 s 0 1.02 s 3.00 s 3" in card and "3 on node1 Time 3.00 s 1.02 s" in card
