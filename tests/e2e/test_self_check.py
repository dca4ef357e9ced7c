"""Run-ahead's check of its model against the clock, on loops of a known pace."""

import copy
import csv
import json
import platform
import re

import pytest
from binaries import build
from conftest import BUILD, NO_SLOTS, whystall
from host import may_trace, permits_perf_events

pytestmark = pytest.mark.skipif(
    not (may_trace(descendant=True) and permits_perf_events() and platform.machine() == "x86_64"),
    reason="it needs ptrace, the kernel's timer, and a CPU that is not emulated",
)
STAGES = BUILD / "tests" / "stages-marked"
LEVEL_1 = "retiring", "frontend_bound", "bad_speculation", "backend_bound"


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    return tmp_path_factory.mktemp("self_check")


@pytest.fixture(scope="module")
def program(directory):
    return build(directory / "paces", "gcc -O2", "paces.c")


def loops_of(result):
    return result["runahead"]["self_check"]["loops"]


def measure(program, shape, *options, env=None, needs_loop=True):
    """The saved file, its result, and the program's own time for a step."""
    path = program.parent / "saved.json"
    # A loaded machine can leave a short run with too few windows.
    for milliseconds in 500, 2000, 8000:
        command = "--source", "runahead", *options, "-o", path, "--", program, shape, milliseconds
        step_ns = float(whystall(*command, env=env).stdout)
        saved = json.loads(path.read_text())
        (result,) = saved["results"]
        if result["verdict"] and (loops_of(result) or not needs_loop):
            break
    return saved, result, step_ns


def loop_in(result, function):
    (loop,) = [loop for loop in loops_of(result) if loop["function"] == function]
    return loop


@pytest.fixture(scope="module")
def long_loop(program):
    return measure(program, "long")


def test_a_loops_pace_is_that_of_the_programs_own_clock(long_loop):
    _, result, step_ns = long_loop
    loop = loop_in(result, "count_up")
    assert loop["measured_ns"] == pytest.approx(step_ns, rel=0.2)
    assert loop["percent"] > 85
    assert result["runahead"]["self_check"]["explained_percent"] > 0


def test_a_nest_is_measured_by_its_outer_counter(program):
    _, result, step_ns = measure(program, "nest")
    assert loop_in(result, "nest")["measured_ns"] == pytest.approx(100 * step_ns, rel=0.2)


def test_a_pointer_chase_is_measured_by_its_counter(program):
    _, result, step_ns = measure(program, "chase")
    assert loop_in(result, "chase")["measured_ns"] == pytest.approx(step_ns, rel=0.2)


@pytest.mark.parametrize("shape", ["restarting", "sliding", "bursts", "interleaved"])
def test_a_counter_that_misleads_gives_no_figure(program, shape):
    _, result, step_ns = measure(program, shape, needs_loop=False)
    for loop in loops_of(result):
        assert loop["measured_ns"] == pytest.approx(step_ns, rel=0.3)
    if not loops_of(result):
        assert result["runahead"]["self_check"]["explained_percent"] is None
        assert "doubtful" not in result


def test_another_cores_model_is_not_checked(program):
    _, result, _ = measure(program, "long", "--cpu", "skylake", needs_loop=False)
    assert loops_of(result) == []


@pytest.fixture(scope="module")
def slow_model(directory, long_loop):
    """An environment in which the model has a third of this machine's clock rate."""
    env = {"XDG_CACHE_HOME": str(directory), "ASAN_OPTIONS": "detect_leaks=0"}
    whystall("--source", "runahead", "--", "true", env=env)
    (path,) = directory.glob("whystall/calibration-*")
    text = re.sub(r"attempts \d+", "attempts 3", path.read_text())
    clock = round(long_loop[1]["runahead"]["clock_hz"] / 3e6)
    path.write_text(re.sub(r"mhz \d+", f"mhz {clock}", text))
    return env


def test_a_model_with_a_third_of_the_clock_is_found_out(program, long_loop, slow_model):
    _, result, step_ns = measure(program, "long", env=slow_model)
    fair = loop_in(long_loop[1], "count_up")
    loop = loop_in(result, "count_up")
    assert loop["model_ns"] == pytest.approx(3 * fair["model_ns"], rel=0.35)
    assert result.get("doubtful", False) == (loop["low"] > 150)
    assert result["functions"][0].get("doubtful") == result.get("doubtful")
    assert loop["explained_percent"] == pytest.approx(100 * loop["model_ns"] / step_ns, rel=0.2)


def doubted(env, *arguments, stages=("count_up",)):
    """A run that the slow model makes doubtful. A loaded machine may need a longer one."""
    for seconds in 0.3, 1, 4, 8:
        asked = "--source", "runahead", "--json", "--", STAGES, seconds, *stages
        result = result_of(whystall(*arguments, *asked, env=env).stderr)
        if result.get("doubtful") and result["verdict"]:
            return result
    pytest.fail(f"it is not doubtful: {result['runahead']}")


@pytest.mark.parametrize("command", ["stat", "run"])
def test_repeats_are_checked_and_only_run_names_functions(slow_model, command):
    result = doubted(slow_model, command, "-r", 2)
    assert 50 < sum(loop["percent"] for loop in loops_of(result)) <= 100.01
    assert "advice" not in result
    if command == "run":
        assert result["functions"][0]["name"] == "count_up" and result["functions"][0]["doubtful"]
    else:
        assert "functions" not in result


def test_only_the_parts_that_run_a_misjudged_loop_are_doubtful(slow_model):
    options = "run", "--per-thread", "-I", 100
    result = doubted(slow_model, *options, stages=("+guess", "+count_up"))
    assert {"guess", "count_up"} <= {function["name"] for function in result["functions"]}
    threads = {scope["name"].split("-")[0]: scope for scope in result["scopes"]}
    regions = {region["name"]: region for region in result["regions"]}
    assert threads["count_up"]["doubtful"] and regions["count_up"]["doubtful"]
    assert any(interval.get("doubtful") for interval in result["intervals"])
    if {loop["function"] for loop in loops_of(result)} == {"count_up"}:
        for part in threads["guess"], regions["guess"], result["intervals"][0]:
            assert "doubtful" not in part


def test_live_intervals_and_comparisons_say_what_is_doubtful(slow_model):
    for seconds in 0.3, 1, 4, 8:
        options = "--source", "runahead", "--per-thread", "-I", 100
        said = whystall("stat", *options, STAGES, seconds, "count_up", env=slow_model).stderr
        if "(doubtful). " in said:
            break
    assert "The intervals were shown before the model was checked" in " ".join(said.split())
    assert re.search(r"\ncount_up-\d+ .*\(doubt", said)
    for seconds in 0.3, 1, 4, 8:
        commands = ("--run", f"{STAGES} {seconds} count_up", "--run", "true")
        said = whystall(
            "compare", "--source", "runahead", "-r", 2, *commands, env=slow_model
        ).stdout
        if "A: The verdict is doubtful" in said:
            break
    assert "A: The verdict is doubtful" in said


def reported(long_loop, *options, **changes):
    """The report of the saved run, had its loop been found to be otherwise."""
    saved = copy.deepcopy(long_loop[0])
    loop = loop_in(saved["results"][0], "count_up")
    explained = changes["explained_percent"]
    loop |= {"low": explained - 1, "high": explained + 1} | changes
    saved["results"][0]["runahead"]["self_check"]["loops"] = [loop]
    return whystall("report", *options, "-", stdin=json.dumps(saved)).stdout


def result_of(text):
    return json.loads(text)["results"][0]


def test_the_gap_is_unexplained_in_every_format(long_loop):
    gap = {"explained_percent": 40, "percent": 90}
    result = result_of(reported(long_loop, "--json", **gap))
    assert result["doubtful"] and result["unexplained_percent"] == pytest.approx(54)
    assert sum(result["nodes"][name]["percent"] for name in LEVEL_1) == pytest.approx(46, abs=0.1)

    text = " ".join(reported(long_loop, **gap).split())
    assert "explains only 40% of the measured time of the loop in count_up (90%" in text
    assert "Unexplained 54.0%" in text and "(doubtful)." in text and "Try:" not in text

    rows = csv.DictReader(reported(long_loop, "--csv", **gap).splitlines())
    first = {row["kind"]: row for row in reversed(list(rows))}
    assert first["verdict"]["quality"] == "doubtful"
    assert float(first["unexplained"]["value"]) == pytest.approx(54)
    assert float(first["explained_percent"]["value"]) == 40


def test_the_gap_comes_out_of_the_loops_own_causes(long_loop):
    """The chain is core bound, so a gap that is all retiring must leave that alone."""
    before = result_of(reported(long_loop, "--json", explained_percent=100))["nodes"]
    gap = {"explained_percent": 50, "percent": 4, "slots": NO_SLOTS | {"slots.light": 100}}
    result = result_of(reported(long_loop, "--json", **gap))
    change = {name: result["nodes"][name]["percent"] - before[name]["percent"] for name in LEVEL_1}
    assert change == pytest.approx(dict.fromkeys(LEVEL_1, 0) | {"retiring": -2}, abs=0.05)
    assert "doubtful" not in result


@pytest.mark.parametrize(
    ("changes", "doubtful"),
    [
        ({"explained_percent": 75}, False),
        ({"explained_percent": 140}, False),
        ({"explained_percent": 50, "high": 90}, False),
        ({"explained_percent": 300}, True),
    ],
)
def test_only_a_sure_and_large_error_is_doubtful(long_loop, changes, doubtful):
    result = result_of(reported(long_loop, "--json", **changes))
    assert result.get("doubtful", False) == doubtful
    assert "unexplained_percent" not in result


def test_a_gap_on_one_side_moves_no_share_in_a_comparison(long_loop, directory):
    for name, explained in ("a.json", 100), ("b.json", 40):
        (directory / name).write_text(reported(long_loop, "--json", explained_percent=explained))
    text = whystall("compare", directory / "a.json", directory / "b.json").stdout
    assert "B: The verdict is doubtful" in text
    before, after = re.search(r"\nBackend bound +([\d.]+)% +([\d.]+)%", text).groups()
    assert float(after) == pytest.approx(float(before), abs=10)
