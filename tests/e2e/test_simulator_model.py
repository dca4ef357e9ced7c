"""Each mechanism of the model, on a loop whose time follows from a core file's parameters."""

import pytest
from binaries import build, on_x86
from conftest import error_line, percents, whystall
from pytest import approx
from simulated import first_in, function_of, needs_tracer, simulate

pytestmark = [on_x86, needs_tracer]

# At 2 GHz, DRAM takes 200 cycles and gives a line every 32.
PLAIN = """title Plain
inherits zen3
model like zen3-model
model core mhz=2000 width=4 retire=4 window=128
model fetch op-cache=4096 op-width=8 decode=2 taken=1 resteer=10
model predictor returns=32 near=1024 far=4096
model l1d size=16K latency=5
model l2 size=128K latency=15
model l3 size=1M latency=40
model dram ns=100 mb=4000 misses=8
model tlb data=64 second=1024 delay=7 walk=100
model store forward=6 blocked=18
model multiply latency=3 ports=1
model divide-64 latency=13 every=8
model float-add latency=4
"""
K, M = 1 << 10, 1 << 20
CORE, MEMORY = ["backend_bound", "core_bound"], ["backend_bound", "memory_bound"]
MISPREDICTS = ["bad_speculation", "branch_mispredicts"]


@pytest.fixture(scope="session")
def program(tmp_path_factory):
    return build(tmp_path_factory.mktemp("mechanisms") / "mechanisms", "gcc", "mechanisms.c")


@pytest.fixture
def loop(program, tmp_path):
    """Gives the result, with the loop's own cycles a step and verdict, after further lines."""

    def run(name, steps, size=4096, lines=""):
        (tmp_path / "plain.core").write_text(PLAIN + lines)
        result, _ = simulate(
            tmp_path, "--catalog", tmp_path, "--cpu", "plain", "--", program, name, steps, size
        )
        function = function_of(result, "follow" if "chase" in name else name)
        return result | {"step": function["cycles"] / steps, "own": function["verdict"]}

    return run


@pytest.mark.parametrize(
    "name, cycles, verdict",
    [
        ("add_chain", 10, CORE),
        ("multiply_chain", 10 * 3, CORE),
        ("multiplies", 10, CORE),
        ("divide_chain", 10 * 13, CORE),
        ("float_chain", 10 * 4, CORE),
        ("nops", 48 / 4, ["retiring", "light_operations"]),
        ("forwarded", 10 * 6, MEMORY),
        ("not_forwarded", 10 * 18, MEMORY),
        ("few_jumps", 65, ["frontend_bound", "fetch_bandwidth"]),
    ],
)
def test_latencies_ports_and_widths(loop, name, cycles, verdict):
    result = loop(name, 10000)
    assert (result["step"], result["own"]) == (approx(cycles, rel=0.01), verdict)


@pytest.mark.parametrize("delay", [0, 2])
def test_calls_and_returns_take_the_predictor_longer(loop, delay):
    result = loop("calls", 10000, lines=f"model predictor call-delay={delay}\n")
    assert result["step"] == approx(2 * 4 * (1 + delay) + 2, rel=0.01)


@pytest.mark.parametrize("bound, cycles", [("none", 10), ("0-1", 15)])
def test_a_port_that_is_bound_at_dispatch_may_be_the_busy_one(loop, bound, cycles):
    lines = f"model core bound-ports={bound}\nmodel shift ports=0\nmodel integer ports=0-1\n"
    assert loop("shifts", 10000, lines=f"{lines}model branch ports=4\n")["step"] == approx(
        cycles, rel=0.03
    )


@pytest.mark.parametrize(
    "size, cycles, level",
    [(8 * K, 5, "L1"), (64 * K, 15, "L2"), (256 * K + 128 * K, 40, "L3"), (16 * M, 200, "DRAM")],
)
def test_a_chain_of_loads_waits_for_its_level(loop, size, cycles, level):
    result = loop("chase", 100000, size, "model tlb second=8192 delay=0\n")
    assert result["step"] == approx(cycles, rel=0.03)
    assert (result["verdict"], result["memory"]["level"]) == (MEMORY, level)
    load = first_in(result["loads"], "follow")
    assert load["levels"][level] > 95 and load["latency"]["mean"] == approx(cycles, rel=0.03)


def test_a_line_on_each_page_waits_for_the_tlb(loop):
    near = loop("chase_pages", 50000, 2 * M)
    assert near["step"] == approx(15 + 7, rel=0.03)
    far = loop("chase_pages", 50000, 6 * M)
    # The walk reads the page's entry from the second cache.
    assert far["step"] == approx(15 + 7 + 15 + 100, rel=0.1) and far["memory"]["level"] == "TLB"
    assert first_in(far["loads"], "follow")["tlb_miss_percent"] > 90


def test_a_host_with_small_pages_doubles_a_walk(loop):
    result = loop("chase_pages", 50000, 6 * M, "model tlb nested=1\n")
    assert result["step"] == approx(15 + 7 + 2 * (15 + 100), rel=0.1)


@pytest.mark.parametrize(
    "name, lines, cycles",
    [
        ("split_loads", "", 10 * 2 / 3),
        ("split_stores", "model store ports=5", 10 * 2),
        ("page_split_stores", "model store page-split=20", 10 * (2 + 20)),
        ("vector_loads", "model load vector-ports=7", 10),
        ("vector_loads", "model load vector-ports=7 bytes=8", 10 * 2),
    ],
)
def test_split_and_wide_accesses_take_two_turns(loop, name, lines, cycles):
    assert loop(name, 10000, lines=f"{lines}\n")["step"] == approx(cycles, rel=0.02)


# A column of 64 rows falls on one set of L1, and on 4 sets of L2, which hold half of it.
COLUMNS = "model tlb data=128\nmodel load set-misses=2 set-hold=50\n"


@pytest.mark.parametrize(
    "lines, cycles",
    [
        ("", 40 / 2),
        ("model load set-hold=30", 30 / 2),
        ("model l2 size=1M", 15 / 2),
        ("model l2 size=256K hashed-bits=6\nmodel load set-misses=1", 15),
    ],
)
def test_misses_in_one_set_overlap_only_a_few_at_a_time(loop, lines, cycles):
    result = loop("column_loads", 50000, 256 * K, f"{COLUMNS}{lines}\n")
    assert (result["step"], result["own"]) == (approx(cycles, rel=0.03), MEMORY)


def test_stores_beyond_a_sets_ways_fetch_their_lines_at_commit(loop):
    lines = f"{COLUMNS}model l2 size=1M\nmodel store queue=32 refetch=20\n"
    result = loop("column_stores", 50000, 256 * K, lines)
    assert result["step"] == approx(1 + (15 + 20) * (32 - 8) / 32, rel=0.05)
    assert result["memory"]["level"] == "Stores"


def test_prefetching_does_not_hide_the_bandwidth_of_l3(loop):
    lines = "model l3 size=32M bytes=4\nmodel tlb second=8192 walk=0\n"
    assert loop("stream", 100000, 8 * M, lines)["step"] == approx(64 / 4, rel=0.05)


def test_a_stream_with_gaps_can_be_fetched_without_them(loop):
    lines = "model prefetch strides=0 gapped=16\nmodel tlb walk=0\n"
    assert loop("gapped_stream", 50000, 16 * M, lines)["step"] == approx(32, rel=0.05)


@pytest.mark.parametrize(
    "lines, overlap",
    [
        ("", 8),
        ("model dram misses=2", 2),
        ("model load misses=4", 4),
        ("model core window=32\nmodel dram misses=24", None),
    ],
)
def test_independent_misses_overlap_as_far_as_they_may(loop, lines, overlap):
    result = loop("scatter", 50000, 64 * M, f"model dram mb=99000\nmodel tlb second=32K\n{lines}\n")
    steps_in_window = 32 * 50000 / function_of(result, "scatter")["samples"]
    assert result["step"] == approx(200 / (overlap or steps_in_window), rel=0.2)


def test_a_stream_is_limited_by_bandwidth_and_without_prefetching_by_latency(loop):
    result = loop("stream", 100000, 16 * M)
    assert (result["step"], result["memory"]["limit"]) == (approx(32, rel=0.02), "bandwidth")
    assert loop("stream", 100000, 16 * M, "model dram misses=1\n")["step"] < 2 * 32
    lines = "model dram misses=1\nmodel prefetch strides=0 lines=0\n"
    assert loop("stream", 100000, 16 * M, lines)["step"] == approx(200, rel=0.05)


def test_a_prefetched_stream_behind_slow_work_is_not_memory_bound(loop):
    result = loop("slow_stream", 50000, 16 * M)
    assert (result["step"], result["verdict"]) == (approx(10 * 13 + 1, rel=0.02), CORE)


def test_stores_that_miss_fill_their_queue(loop):
    result = loop("scatter_stores", 100000, 16 * M)
    assert (result["verdict"], result["memory"]["level"]) == (MEMORY, "Stores")
    assert result["stores"][0]["function"] == "scatter_stores"


@pytest.mark.parametrize(
    "name, kind, period", [("pattern", "conditional", 512), ("targets", "indirect", 64)]
)
def test_a_regular_pattern_is_learnt_and_a_random_one_is_not(loop, name, kind, period):
    regular = loop(name, 200000, period)
    assert regular["own"][0] != "bad_speculation"
    assert sum(row["misses"] for row in regular["branches"] if row["function"] == name) < 2000
    random = loop(name, 128 * K, 128 * K)
    branch = random["branches"][0]
    assert (random["verdict"], branch["function"], branch["kind"]) == (MISPREDICTS, name, kind)
    assert (branch["miss_rate"], branch["executions"]) == (approx(0.5, abs=0.02), 128 * K)


@pytest.mark.parametrize("depth, misses", [(30, 0), (50, 50 - 32)])
def test_returns_miss_beyond_the_stack(loop, depth, misses):
    result = loop("descend", 5000, depth)
    rows = [row for row in result["branches"] if row["function"] == "descend"]
    assert sum(row["misses"] for row in rows) / 5000 == approx(misses, abs=0.1)


def test_jumps_beyond_the_btb_wait_for_the_decoder(loop):
    small = loop("many_jumps", 20)
    assert small["step"] > 16384 * 10 and small["own"] == ["frontend_bound", "fetch_latency"]
    assert loop("many_jumps", 20, lines="model predictor far=32K\n")["step"] < small["step"] / 2


def test_code_beyond_the_op_cache_comes_at_the_decoders_pace(loop):
    result = loop("long_code", 100)
    assert result["step"] == approx(24000 / 2, rel=0.03)
    assert result["own"] == ["frontend_bound", "fetch_bandwidth"]
    cached = loop("long_code", 100, lines="model fetch op-cache=64K\n")
    assert cached["step"] < 0.6 * result["step"]


@pytest.mark.parametrize("latency, close", [(98, ["core_bound"]), (80, [])])
def test_a_narrow_lead_is_close_and_no_tie(loop, latency, close):
    lines = f"model l1d latency=100\nmodel multiply latency={latency}\n"
    result = loop("mixed_chain", 10000, lines=lines)
    assert (result["verdict"], result["tied"], result.get("close", [])) == (MEMORY, [], close)


def test_every_slot_is_in_one_node_and_one_function(loop):
    result = loop("pattern", 100000, 64 * K)
    totals, nodes = result["totals"], percents(result)
    slots = sum(count for name, count in totals.items() if name.startswith("slots."))
    assert slots == totals["slots"] == approx(4 * totals["cycles"], abs=4)
    assert sum(function["cycles"] for function in result["functions"]) == approx(
        totals["cycles"], rel=0.01
    )
    for parent in ("retiring", "frontend_bound", "bad_speculation", "backend_bound"):
        children = [name for name, node in result["nodes"].items() if node.get("parent") == parent]
        assert len(children) == 2 and sum(map(nodes.get, children)) == approx(nodes[parent])


@pytest.mark.sweep
def test_windows_give_the_time_of_the_whole(loop):
    result = loop("multiply_chain", 10_000_000)
    assert result["simulation"]["detailed_percent"] < 30
    assert result["step"] == approx(30, rel=0.01)
    assert result["totals"]["instructions"] == approx(12 * 10_000_000, rel=0.01)


@pytest.mark.sweep
def test_a_window_finds_in_the_caches_what_was_touched_before_it(loop):
    result = loop("revisit", 400, 256 * M)
    assert result["simulation"]["traced_percent"] < 40
    assert first_in(result["loads"], "follow")["levels"].get("DRAM", 0) < 2


@pytest.mark.parametrize(
    "cpu, width", [("skylake", 4), ("golden-cove", 6), ("zen4", 6), ("zen5", 8)]
)
def test_what_if_takes_the_other_cores_width(program, tmp_path, cpu, width):
    result, _ = simulate(tmp_path, "--cpu", cpu, "--", program, "nops", 20000)
    assert function_of(result, "nops")["cycles"] / 20000 == approx(48 / width, rel=0.02)
    assert result["core"] == cpu and not result["simulation"]["calibrated"]


@pytest.mark.parametrize(
    "cpu, words", [("neoverse-v1", "another instruction set"), ("redwood-cove", "has no model")]
)
def test_what_if_lists_the_cores_that_it_takes(cpu, words):
    said = error_line("--source", "simulate", "--cpu", cpu, "--", "true", status=125)
    assert words in said and "alder-lake" in said and "neoverse-n2" not in said


@pytest.mark.parametrize(
    "line, words",
    [
        ("model l2 size=1", "size must be a whole number from 65536"),
        ("model l2 size=1.5M", "not '1.5M'"),
        ("model l2 size", "not ''"),
        ("model l2 colour=3", "l2 has no 'colour', but size, ways, latency, bytes and hashed-bits"),
        ("model l9 size=1M", "no part 'l9'"),
        ("model shift ports=0-99", "each below 16"),
        ("model like nothing", "'nothing' is not a file that gives a model"),
        ("model like plain", "'plain' is not a file that gives a model"),
    ],
)
def test_a_wrong_parameter_is_named_with_its_line(tmp_path, line, words):
    (tmp_path / "plain.core").write_text(f"{PLAIN}{line}\n")
    flags = ("--source", "simulate", "--catalog", tmp_path, "--cpu", "plain")
    said = error_line(*flags, "--", "touch", tmp_path / "ran", status=125)
    assert words in said and f"plain.core:{PLAIN.count(chr(10)) + 1}" in said
    assert not (tmp_path / "ran").exists()


def test_a_missing_parameter_is_named(tmp_path):
    (tmp_path / "bare-model.core").write_text("family Bare\nmodel core mhz=1000\n")
    (tmp_path / "bare.core").write_text("title Bare\ninherits zen3\nmodel like bare-model\n")
    flags = ("--source", "simulate", "--catalog", tmp_path, "--cpu", "bare")
    assert "lacks `model core width=`" in whystall(*flags, "--", "true", status=125).stderr
