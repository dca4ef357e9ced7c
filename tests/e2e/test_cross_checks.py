"""Imported counts that contradict each other: dead counters, and verdicts that cannot be."""

import json

import pytest
from compared import words
from conftest import SHARED, needs_shared, report, warnings, whystall

G = 10**9


def paste(counts, tree=(), cpu_ms=1000):
    """`tree` is perf's own retiring, frontend bound, bad speculation and backend bound."""
    names = "retiring", "frontend_bound", "bad_speculation", "backend_bound"
    return (
        f" Performance counter stats for './app':\n\n {cpu_ms:.2f} msec task-clock\n"
        + "".join(f" {count:,.0f} {name}\n" for name, count in counts.items())
        + " TopdownL1" * bool(tree)
        + "".join(f" # {share:.1f} % tma_{name}\n" for name, share in zip(names, tree))
        + "\n 1.000000000 seconds time elapsed\n"
    )


def screen(text, *options):
    return words(whystall("report", *options, "-", stdin=text).stdout)


def dead(result):
    return {name for name, each in result["total_details"].items() if each.get("state") == "dead"}


@pytest.mark.parametrize("cpu", [(), ("--cpu", "zen2"), ("--cpu", "skylake"), ("--cpu", "n1")])
def test_zeros_beside_cycles_are_dead(cpu):
    zeros = {"instructions", "stalled-cycles-frontend", "branches", "branch-misses"}
    text = paste({"cycles": G} | dict.fromkeys(zeros, 0))
    (result,) = report(text, *cpu)
    assert dead(result) == zeros and result["verdict"] is None
    assert not {"ipc", "frontend_stalled_cycles"} & set(result["metrics"])
    assert "<dead> instructions" in screen(text, *cpu)


def test_the_clock_shows_that_all_are_dead():
    counts = {"cycles": 0, "instructions": 0}
    assert dead(report(paste(counts))[0]) == set(counts)
    assert not dead(report(paste(counts, cpu_ms=0))[0])


def test_a_rare_event_may_be_zero():
    (result,) = report(paste({"cycles": G, "instructions": G, "iTLB-load-misses": 0}))
    assert not dead(result) and result["totals"]["iTLB-load-misses"] == 0


@pytest.mark.parametrize(
    "ipc, backend, is_dead",
    [(0.4, 1e-4, True), (0.3, 0.1, True), (0.4, 0.7, False), (3.5, 1e-3, False)],
)
def test_backend_stalls_must_account_for_a_low_ipc(ipc, backend, is_dead):
    stalls = {"stalled-cycles-frontend": 0.01 * G, "stalled-cycles-backend": backend * G}
    (result,) = report(paste({"cycles": G, "instructions": ipc * G} | stalls))
    assert ("backend_stalled_cycles" not in result["metrics"]) == is_dead
    assert ("does not count this CPU's backend stalls" in warnings(result)) == is_dead


@pytest.mark.parametrize("misses, by_branches", [(1e4, False), (2e7, True)])
def test_bad_speculation_is_held_to_the_branch_misses(misses, by_branches):
    counts = {"cycles": G, "instructions": G, "branches": G / 5, "branch-misses": misses}
    text = screen(paste(counts, (20, 15, 50, 15)))
    assert ("Make hot branches predictable" in text) == by_branches
    assert ("points to machine clears" in text) != by_branches


@pytest.mark.parametrize("ipc, verdict", [(3.5, None), (1.4, ["frontend_bound"])])
def test_retiring_is_held_to_the_ipc(ipc, verdict):
    """A fifth of six slots is 1.2 operations a cycle."""
    counts = {"cycles": G, "instructions": ipc * G, "branches": ipc * G / 5}
    (result,) = report(paste(counts, (20, 50, 10, 20)), "--cpu", "sapphire-rapids")
    assert result["verdict"] == verdict


def test_more_misses_than_accesses_are_no_ratio():
    (result,) = report(paste({"LLC-loads": G, "LLC-load-misses": 1.5 * G}))
    assert result["metrics"].get("ll_cache_read_miss_ratio") is None


@pytest.mark.parametrize("cpu", [(), ("--cpu", "gracemont")])
@pytest.mark.parametrize("slots, verdict", [(2, None), (5, ["backend_bound"])])
def test_gracemonts_events_must_fill_its_slots(cpu, slots, verdict):
    shares = {"RETIRING": 0.2, "FE_BOUND": 0.1, "BAD_SPECULATION": 0.1, "BE_BOUND": 0.6}
    counts = {f"TOPDOWN_{name}.ALL": share * slots * G for name, share in shares.items()}
    (result,) = report(paste({"CPU_CLK_UNHALTED.CORE": G} | counts), *cpu)
    assert result["verdict"] == verdict


@pytest.mark.parametrize("frontend, close", [(29, ["frontend_bound"]), (25, [])])
def test_a_small_lead_without_a_confidence_interval_is_close_and_no_tie(frontend, close):
    capture = paste({}, (65 - frontend, frontend, 5, 30))
    text, (result,) = screen(capture), report(capture)
    said = "The lead over Frontend bound is small, and there are no confidence intervals"
    assert (said in text) == bool(close) and text.count("<- close") == 2 * len(close)
    assert not {"tie", "tie:", "tied"} & set(text.split())
    assert (result["tied"], result.get("close", [])) == ([], close)
    (again,) = report(json.dumps({"format": 1, "results": [result]}))
    assert (again["tied"], again.get("close", [])) == ([], close)


@needs_shared
@pytest.mark.parametrize(
    "name, options, said, unsaid",
    [
        ("d-dead-counters", (), "<dead> instructions", "0.00 instructions"),
        ("d-dead-counters", ("--cpu", "zen2"), "Dead counters", "~0.0%"),
        ("h-zen3-matmul", (), "about 90% to the back end", "Backend stalled cycles"),
        ("h-machine-clears", (), "only 0.16% of the cycles", "predictable"),
        ("h-retiring-vs-ipc", ("--cpu", "adl"), "at least 45% of 6 slots", "Shrink"),
        ("h-retiring-vs-ipc", ("-v",), "without -d or -ddd", "~1.51"),
        ("m-near-tie", ("--cpu", "clx", "--smt", "off"), "lead over Frontend", "bottleneck"),
    ],
)
def test_public_pastes(name, options, said, unsaid):
    text = screen((SHARED / f"field/{name}.txt").read_text(), *options)
    assert said in text and unsaid not in text
