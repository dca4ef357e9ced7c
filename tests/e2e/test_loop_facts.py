"""The facts of loops that are known by construction. Cycles follow from Skylake's latencies."""

from pathlib import Path

import pytest
from conftest import APART, whystall
from looped import Mode, needs_avx2, takes_windows
from pytest import approx

pytestmark = takes_windows
sweep = pytest.mark.sweep

# As in loop_shapes.c: 40 of the 100 elements in each of 48 rows are used.
ROWS, USED, ROW_BYTES, COUNT = 48, 40, 400, 960


def has_whole_runs(loop):
    return not loop["trips_is_lower_bound"]


@pytest.fixture
def measure(tmp_path):
    def result_and_loop(mode, has_enough=has_whole_runs):
        def has_loop(result):
            return (loop := mode.loop_in(result)) and has_enough(loop)

        result = mode.measure(tmp_path / "saved.json", has_loop)
        return result, mode.loop_in(result)

    return result_and_loop


def shape(name):
    return Mode("loop_shapes", name)


def has(row, **facts):
    assert {key: row[key] for key in facts} == facts


@pytest.mark.parametrize(
    "name, trips, stride, outer_stride, line_use",
    [
        pytest.param("rows", USED, 4, ROW_BYTES, 100, marks=sweep),
        ("unrolled-rows", USED / 4, 4, ROW_BYTES, 100),
        pytest.param("columns", ROWS, ROW_BYTES, 4, 6.25, marks=sweep),
        ("unrolled-columns", ROWS / 4, ROW_BYTES, 4, 6.25),
        pytest.param("upwards", ROWS, -ROW_BYTES, 4, 6.25, marks=sweep),
    ],
)
def test_a_walk_over_a_matrix(measure, name, trips, stride, outer_stride, line_use):
    _, loop = measure(shape(name))
    has(loop, depth=1, trips=trips, vector_bits=0, calls=[])
    (access,) = loop["accesses"]
    assert shape(name).is_at(access)
    has(access, variable="matrix", loads=True, stores=True, pattern="strided", width=4)
    has(access, stride=stride, outer_stride=outer_stride, line_use_percent=line_use)
    has(access, footprint_bytes=(ROWS - 1) * ROW_BYTES + 4 * USED, split_percent=0)


@sweep
def test_a_loop_follows_the_one_around_it(measure):
    mode = shape("rows")
    result, inner = measure(mode)
    outer = result["loops"][result["loops"].index(inner) - 1]
    assert mode.is_at(outer, "outer") and mode.is_at(inner, "inner")
    has(outer, function="along_rows", depth=0, trips=ROWS)
    assert outer["percent"] >= inner["percent"]
    assert outer["instructions"] == approx(USED * inner["instructions"], rel=0.1)


@sweep
def test_a_run_that_slides_down_a_column_has_a_row_as_its_outer_stride(measure):
    _, loop = measure(shape("sliding"))
    has(loop["accesses"][0], stride=ROW_BYTES, outer_stride=ROW_BYTES)


@sweep
def test_each_array_has_its_row(measure):
    _, loop = measure(shape("two-arrays"))
    samples, weights = sorted(loop["accesses"], key=lambda access: access["variable"])
    has(loop, trips=COUNT)
    has(samples, variable="samples", loads=True, stores=False, width=2, stride=6)
    has(samples, footprint_bytes=6 * COUNT - 4, line_use_percent=approx(100 / 3, abs=0.1))
    has(weights, variable="weights", loads=False, stores=True, width=8, stride=-8)
    has(weights, footprint_bytes=8 * COUNT, line_use_percent=100)


@sweep
@pytest.mark.parametrize(
    "mode, trips", [(Mode("loop_memory", "columns"), 3000), (Mode("loop_core", "table"), 1 << 19)]
)
def test_the_trips_of_a_long_loop_are_exact_or_a_lower_bound(measure, mode, trips):
    _, loop = measure(mode, lambda loop: True)
    assert 10 < loop["trips"] <= trips
    assert loop["trips_is_lower_bound"] or loop["trips"] == trips


@pytest.mark.parametrize(
    "name, bits", [("narrow", 128), pytest.param("wide", 256, marks=[needs_avx2, sweep])]
)
def test_vectors(measure, name, bits):
    _, loop = measure(shape(name))
    has(loop, trips=COUNT, vector_bits=bits, pace_is_measured=False)
    has(loop["accesses"][0], width=bits // 8, stride=bits // 8, footprint_bytes=COUNT * bits // 8)
    assert loop["max_vector_bits"] >= bits
    # One addition of floats in each iteration, at 3.8 GHz.
    assert loop["gflops"] == approx(bits / 32 / loop["cycles"] * 3.8, rel=0.02)


@needs_avx2
def test_zen_4s_peak_is_that_of_its_256_bit_units(tmp_path):
    mode = shape("narrow")
    on_zen4 = "--source", "runahead", "--cpu", "zen4"
    loop = mode.loop_in(mode.measure(tmp_path / "saved.json", mode.loop_in, model=on_zen4))
    # Two multiply-adds of eight floats a cycle, at 3.7 GHz.
    assert loop["peak_gflops"] == approx(2 * 2 * 8 * 3.7)


@pytest.mark.skipif("avx512bw" not in Path("/proc/cpuinfo").read_text(), reason="no AVX-512")
def test_the_peak_is_that_of_the_measured_units(tmp_path, monkeypatch):
    monkeypatch.setitem(APART, "XDG_CACHE_HOME", str(tmp_path))
    whystall("stat", "--source", "runahead", "--", "true")
    (cache,) = tmp_path.glob("whystall/calibration-*")
    values = dict(line.split() for line in cache.read_text().splitlines())
    assert values["vector_unit_bytes"] in ("32", "64")
    values["vector_unit_bytes"] = "32"
    cache.write_text("".join(f"{key} {value}\n" for key, value in values.items()))
    mode = shape("narrow")
    result = mode.measure(tmp_path / "saved.json", mode.loop_in, model=("--source", "runahead"))
    gigahertz = result["runahead"]["clock_hz"] / 1e9
    assert mode.loop_in(result)["peak_gflops"] == approx(2 * 2 * 8 * gigahertz)


@pytest.mark.parametrize(
    "mode, form, cycles",
    [
        # An exclusive or and a multiplication. The other multiplication is off the chain.
        (shape("chain"), "recurrence", 1 + 3),
        pytest.param(Mode("loop_core", "reduction"), "reduction", 4, marks=sweep),
    ],
)
def test_the_critical_path(measure, mode, form, cycles):
    _, loop = measure(mode)
    has(loop, chain_form=form, chain_cycles=approx(cycles, rel=0.1), cycles=approx(cycles, rel=0.1))
    assert {site["line"] for site in loop["chain"]} == mode.lines()


@sweep
def test_a_list_is_chased(measure):
    _, loop = measure(Mode("loop_memory", "list"), lambda loop: True)
    has(loop, chain_form="pointers")
    has(loop["accesses"][0], variable="nodes", pattern="chased", stride=None)
    has(loop["accesses"][0], footprint_bytes=approx(4 << 20, rel=0.05))
    assert loop["accesses"][0]["miss_percent"] > 90


def test_the_fields_of_a_node_have_one_row(measure):
    _, loop = measure(shape("fields"), lambda loop: True)
    (access,) = loop["accesses"]
    has(access, variable="nodes", pattern="chased", loads=True, stores=True)
    has(access, footprint_bytes=approx(24 << 15, rel=0.05))


def test_a_chain_through_recursive_calls_gets_no_advice_on_a_loop(tmp_path):
    result = shape("recursion").measure(
        tmp_path / "saved.json", lambda result: result["runahead"]["windows"] >= 6
    )
    assert result["lines"][0]["function"] == "hash_below"
    assert "dependency_chain" not in [finding["kind"] for finding in result["findings"]]


def test_calls(measure):
    _, loop = measure(shape("calls"))
    often, seldom = sorted(loop["calls"], key=lambda call: call["line"])
    assert {often["line"], seldom["line"]} == shape("calls").lines()
    has(often, targets=["each_time"], per_iteration=approx(1, abs=0.01), instructions=2)
    has(seldom, targets=["at_times"], per_iteration=approx(0.25, abs=0.01), change_percent=0)


@sweep
def test_a_call_to_one_of_four_targets_at_random(measure):
    _, loop = measure(Mode("loop_core", "indirect"), lambda loop: True)
    (call,), (branch,) = loop["calls"], loop["branches"]
    assert sorted(call["targets"]) == ["east", "north", "south", "west"]
    has(call, change_percent=approx(75, abs=5), instructions=2)
    has(branch, shape="indirect", miss_percent=approx(75, abs=8), taken_percent=None)
    (table,) = (access for access in loop["accesses"] if access["variable"] == "moves")
    has(table, pattern="irregular", loads=True, stores=False, footprint_bytes=32)


@sweep
@pytest.mark.parametrize(
    "name, arms", [("select", "short_arms"), ("branch", "storing_arm"), ("long-arm", "other")]
)
def test_a_branch_on_a_random_bit(measure, name, arms):
    mode = Mode("loop_core", name)
    _, loop = measure(mode, lambda loop: True)
    (branch,) = loop["branches"]
    assert mode.is_at(branch)
    has(branch, shape=arms, taken_percent=approx(50, abs=5), miss_percent=approx(50, abs=8))


@sweep
def test_a_ladder(measure):
    mode = Mode("loop_core", "ladder")
    _, loop = measure(mode, lambda loop: True)
    rungs = sorted(loop["branches"], key=lambda branch: branch["line"])
    assert [(rung["line"], rung["shape"]) for rung in rungs] == [
        (line, "ladder") for line in sorted(mode.lines())
    ]
    # Each rung takes one of the values that are left, and the compiler may test either way.
    rarer = [min(rung["taken_percent"], 100 - rung["taken_percent"]) for rung in rungs]
    assert rarer == approx([100 / 4, 100 / 3, 100 / 2], abs=6)


def test_a_loop_of_random_length(measure):
    _, loop = measure(Mode("loop_core", "exit"), lambda loop: loop["depth"] == 1)
    has(loop, trips=approx(6.5, abs=0.5))
    has(loop["branches"][0], shape="loop_exit", taken_percent=approx(100 - 100 / 6.5, abs=2))


def test_a_list_that_fits_the_first_cache_is_chased_too(tmp_path):
    mode = Mode("loop_memory", "short-list")
    loop = mode.loop_in(mode.measure(tmp_path / "saved.json", mode.loop_in))
    assert {access["pattern"] for access in loop["accesses"]} == {"chased"}
