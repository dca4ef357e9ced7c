"""Each finding on loops, on a program that has its cause by construction and on a fixed twin."""

import csv
import io
import json
import math
import re
from collections import namedtuple

import pytest
from conftest import assert_reads_back, whystall
from looped import Mode, needs_avx2, takes_windows
from pages import result_of
from test_finding_words import KINDS

pytestmark = takes_windows

# The evidence and the fix are patterns. A number that the windows only estimate is a group, and
# `ranges` has its bounds.
Case = namedtuple("Case", "slow fixed evidence fix ranges variable", defaults=["", [], None])


def core(name, *flags):
    return Mode("loop_core", name, *flags)


def memory(name):
    return Mode("loop_memory", name)


# Skylake's first caches have 64 sets of 8 lines, and its TLB has 1,536 entries. It takes 4 cycles
# to multiply floats, 42 to divide, and 15 for a blocked load; and it has one port for shuffles.
CASES = {
    "loop_interchange": Case(
        memory("columns"),
        memory("rows"),
        "`grid` steps 4,160 bytes and uses 8 of each 64-byte line",
        variable="grid",
    ),
    "loop_tiling": Case(
        memory("transpose"),
        memory("tiles"),
        "`grid` steps 4,160 bytes .* uses 8 bytes",
        "32 by 32",
        variable="grid",
    ),
    "cache_conflicts": Case(
        memory("conflicts"),
        memory("padded"),
        "steps 4,096 bytes.* 1 of .* 64 sets.* 8 of its 128 lines",
        "4,160",
        variable="aligned_rows",
    ),
    "sparse_data": Case(
        memory("sparse"),
        memory("dense"),
        r"4 of the 128 bytes of each `account`.* 6% of each line",
        variable="accounts",
    ),
    "pointer_chasing": Case(
        memory("list"),
        memory("array"),
        r"over ([\d.]+) MB",
        "array",
        [(3.8, 4)],
        variable="nodes",
    ),
    "random_access": Case(
        memory("random"),
        memory("prefetched"),
        r"at random in (\d+) MB and waits for DRAM",
        "prefetch",
        [(31, 32)],
        variable="table",
    ),
    "tlb_misses": Case(
        memory("pages"),
        memory("packed"),
        r"over ([\d.]+) MB in pages of 4 KB.* covers 6 MB",
        "MADV_HUGEPAGE",
        [(6, 14)],
        variable="table",
    ),
    "memory_bandwidth": Case(
        memory("streaming"),
        memory("cached"),
        r"(\d+) GB/s of 4-byte integers from DRAM.* read 18 GB/s",
        ranges=[(9, 20)],
    ),
    "split_accesses": Case(
        memory("split"),
        memory("unsplit"),
        r"(\d+)% of the loop's accesses, of 8 bytes each",
        ranges=[(90, 100)],
        variable="lines",
    ),
    "store_forwarding": Case(
        memory("spans"), memory("whole"), "load of 8 bytes .* stores of 1 .* 15 cycles"
    ),
    "dependency_chain": Case(
        core("reduction"),
        core("accumulators"),
        r"`mulsd .*: ([\d.]+) cycles .* (\d+)% of",
        "accumulators",
        [(3.6, 4.2), (90, 100)],
    ),
    "slow_instruction": Case(
        core("divide"),
        core("mask"),
        r"`div .* 42 cycles.* every (\d+) cycles.* divisor does not change",
        ranges=[(42, 48)],
    ),
    "not_vectorized": Case(
        core("bytes"),
        core("bytes", "-O3 -mavx2"),
        "one element of 1 byte at a time, where a vector holds 32",
        "-O3",
    ),
    "port_pressure": Case(
        core("shuffles"),
        core("shuffle"),
        r"6 instructions .*`pshufd`.* 1 port.* (\d+)% busy",
        ranges=[(90, 100)],
    ),
    "unpredictable_branch": Case(
        core("branch"),
        core("branchless"),
        r"mispredicted (\d+)% of the time.* stored",
        ranges=[(42, 58)],
    ),
    "branch_ladder": Case(
        core("ladder"),
        core("table"),
        r"3 branches .* mispredicted (\d+)%",
        "table",
        [(20, 58)],
    ),
    "indirect_branch": Case(
        core("indirect"),
        core("grouped"),
        r"(?=.*north)(?=.*south)(?=.*east)(?=.*west).*target (\d+)% .* mispredicted (\d+)%",
        ranges=[(70, 80), (67, 83)],
    ),
    "small_calls": Case(
        core("calls"), core("inlined"), "calls east, which runs only 2 instructions", "-flto"
    ),
    "code_footprint": Case(
        core("large"), core("small"), r"(\d+) KB of code.* holds 32 KB", "BOLT", [(33, 132)]
    ),
    "not_optimized": Case(
        core("bytes", "-O0"),
        core("bytes"),
        r"without optimisation: (\d+)% of",
        "-O2",
        [(20, 60)],
    ),
    "not_stalled": Case(
        core("inlined"), core("divide"), r"runs ([\d.]+) instructions a cycle", ranges=[(2.8, 3.1)]
    ),
}
EACH_KIND = [
    pytest.param(kind, marks=[needs_avx2] if kind == "not_vectorized" else []) for kind in CASES
]


def of_kind(kind, result):
    return [finding for finding in result["findings"] if finding["kind"] == kind]


def measure_slow(kind, saved):
    """Too few windows give no finding, and too short a run gives the loop little of the time."""
    return CASES[kind].slow.measure(
        saved,
        lambda result: result["runahead"]["windows"] >= 4
        and any(finding["percent"] >= 40 for finding in of_kind(kind, result)),
    )


def test_every_kind_has_a_case():
    assert CASES.keys() == KINDS


@pytest.mark.parametrize("kind", EACH_KIND)
def test_the_cause_is_found_at_its_line(kind, tmp_path):
    case = CASES[kind]
    (finding,) = of_kind(kind, measure_slow(kind, tmp_path / "saved.json"))
    assert case.slow.is_at(finding) and finding.get("variable") == case.variable, finding
    numbers = re.search(case.evidence, finding["evidence"])
    assert numbers and re.search(case.fix, finding["fix"]), finding
    for number, (least, most) in zip(numbers.groups(), case.ranges, strict=True):
        assert least <= float(number) <= most, finding
    assert (finding["speedup"] is None) == (kind == "not_stalled")


@pytest.mark.sweep
@pytest.mark.parametrize("kind", EACH_KIND)
def test_the_fixed_twin_does_not_get_it(kind, tmp_path):
    twin = CASES[kind].fixed
    result = twin.measure(tmp_path / "saved.json", twin.loop_in)
    # The code that fills the arrays beforehand may have findings of its own.
    function = twin.loop_in(result)["function"]
    assert [finding for finding in of_kind(kind, result) if finding["function"] == function] == []


def test_the_gap_between_two_mappings_is_no_data(tmp_path):
    halves = memory("halves")
    result = halves.measure(tmp_path / "saved.json", halves.loop_in)
    assert of_kind("tlb_misses", result) == []
    sizes = [access["footprint_bytes"] for access in halves.loop_in(result)["accesses"]]
    assert max(sizes) == pytest.approx(4 << 20, rel=0.02)


def test_findings_are_ranked_by_gain_and_not_by_time(tmp_path):
    """Half of the time is in a loop with nothing to gain, a third divides, and a sixth calls."""
    kinds = "slow_instruction", "small_calls", "not_stalled"
    result = core("calls").measure(
        tmp_path / "saved.json",
        lambda result: all(of_kind(kind, result) for kind in kinds),
        *["inlined"] * 3,
        *["divide"] * 2,
    )
    findings = [finding for finding in result["findings"] if finding["kind"] in kinds]
    assert findings[-1]["kind"] == "not_stalled"
    gains = [finding["speedup"] for finding in findings if finding["speedup"]]
    expected = [math.sqrt(gain["low"] * gain["high"]) for gain in gains]
    assert len(expected) == 2 and expected == sorted(expected, reverse=True)
    for finding in findings[:2]:
        # Amdahl's law, with room for the error of the share.
        assert 100 - 100 / finding["speedup"]["high"] < finding["percent"] + 10


def words(*arguments):
    return " ".join(whystall(*arguments).stdout.split())


def test_a_saved_result_has_the_finding_and_its_loop_in_each_view(tmp_path):
    saved = tmp_path / "saved.json"
    result = measure_slow("cache_conflicts", saved)
    (finding,) = of_kind("cache_conflicts", result)
    place = f"loop_memory.c:{finding['line']}"
    assert_reads_back(saved)
    (again,) = json.loads(whystall("report", "--json", "--sort=dso", saved).stdout)["results"]
    assert (again["findings"], again["loops"]) == (result["findings"], result["loops"])

    text = words("report", saved)
    assert place in text and finding["evidence"] in text and finding["fix"] in text
    assert "128 iterations a run" not in text
    text = words("report", "--loops", saved)
    assert "128 iterations a run" in text
    assert f"update aligned_rows {finding['line']} 8 4,096" in text

    listing = words("annotate", "-i", saved, "update_aligned_rows")
    assert "128 iterations a run" in listing and "stride 4,096" in listing

    whystall("report", "--loops", "-o", tmp_path / "out.md", saved)
    markdown = (tmp_path / "out.md").read_text()
    assert "- **Trips:** 128" in markdown and "| 8 | 4,096 |" in markdown
    assert "Pad each row" in markdown

    rows = list(csv.DictReader(io.StringIO(whystall("report", "--loops", "--csv", saved).stdout)))
    values = {(row["kind"], float(row["value"])) for row in rows if row["value"]}
    assert {("loop_trips", 128), ("loop_access_stride", 4096)} <= values

    whystall("report", "--loops", "-o", tmp_path / "out.html", saved)
    page = result_of(tmp_path / "out.html")
    assert (page["findings"], page["loops"]) == (result["findings"], result["loops"])


def vector_advice(mode, saved):
    result = mode.measure(saved, lambda result: of_kind("not_vectorized", result))
    (finding,) = of_kind("not_vectorized", result)
    return finding["evidence"] + finding["fix"]


def test_a_search_for_a_byte_is_sent_to_memchr(tmp_path):
    assert "Call memchr" in vector_advice(core("search"), tmp_path / "saved.json")


def test_a_count_of_comparisons_is_no_chain_of_carries(tmp_path):
    assert "carr" not in vector_advice(core("zeros"), tmp_path / "saved.json")
