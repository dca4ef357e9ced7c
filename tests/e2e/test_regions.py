"""Regions on counters. The fake kernel's tasks call the library's own code between their phases."""

import csv
import io
import json

import pytest
from conftest import BUILD, by_path, error_line, percents, run, whystall
from machines import (
    Mix,
    Phase,
    Run,
    Task,
    alder_lake,
    big_little,
    neoverse,
    sapphire_rapids,
    skylake,
    zen4,
)
from pages import report_page, result_of
from pytest import approx
from ranked import measure

MEMORY = Mix.of(memory_bound=70)
BRANCHES = Mix.of(branch_mispredicts=55)
LEVEL_1 = ("retiring", "frontend_bound", "bad_speculation", "backend_bound")


def region(name, seconds, mix, **options):
    return Phase(seconds, mix, begins=[name], ends=[name], **options)


def rounds(count, cpu=0):
    """Each is an outer region around two inner ones, and then some unmarked work."""
    load = Phase(0.0031, MEMORY, cpu, begins=["round", "load"], ends=["load"])
    parse = Phase(0.0017, BRANCHES, cpu, begins=["parse"], ends=["parse", "round"])
    return [load, parse, Phase(0.0009, Mix(), cpu)] * count


ROUNDS = Task(rounds(400))


def truth_of(machine, phases):
    (truth,) = machine.truth(Task(phases)).values()
    return truth


def truths(machine):
    load, parse, _ = rounds(1)
    parts = {"round": [load, parse], "round/load": [load], "round/parse": [parse]}
    return {path: truth_of(machine, phases * 400) for path, phases in parts.items()}


def level_1(figures):
    return {name: figures[name] for name in LEVEL_1}


def harness(fake, machine, task):
    report = json.loads(fake.run(machine.script(task), "harness").stdout)
    return [each for each in report["regions"] if not each["thread"]], report["notes"]


def values(shown):
    return {name: value for name, (_, value) in shown["figures"].items()}


# The second figure says whether the kernel lets a thread read these counters itself.
MACHINES = {
    "skylake": (skylake(smt=False), True),
    "zen4": (zen4(watchdog=True), True),
    "zen4 without rdpmc": (zen4(user_reads=False), False),
    "zen4 guest without the clock": (zen4(guest=True), False),
    "sapphire-rapids": (sapphire_rapids(), None),
    "v2": (neoverse("v2"), True),
    "v2 without perf_user_access": (neoverse("v2", user_reads=False), False),
}


@pytest.mark.parametrize("name", MACHINES)
def test_a_program_reads_each_regions_tree(fake, name):
    machine, user_reads = MACHINES[name]
    regions, _ = harness(fake, machine, ROUNDS)
    assert [(each["path"], each["depth"], each["calls"]) for each in regions] == [
        ("round", 0, 400),
        ("round/load", 1, 400),
        ("round/parse", 1, 400),
    ]
    for shown, truth in zip(regions, truths(machine).values()):
        assert level_1(values(shown)) == approx(level_1(truth), abs=1)
        assert values(shown)["ipc"] == approx(truth["ipc"], rel=0.02)
    assert regions[1]["verdict"] in ("memory_bound", "backend_bound")
    assert regions[2]["verdict"] in ("branch_mispredicts", "bad_speculation")
    assert user_reads is None or (fake.log["user_reads"] > 0) == user_reads


@pytest.mark.parametrize("user_reads", [True, False])
def test_counts_are_exact_across_the_wrap_of_narrow_counters_and_clocks(fake, user_reads):
    machine = neoverse("n1", user_reads=user_reads)
    phases = [region("long", 0.3, MEMORY), Phase(0.1, BRANCHES)] * 250
    (shown,), notes = harness(fake, machine, Task(phases))
    truth = truth_of(machine, phases[::2])
    assert truth["cycles"] > 2**33
    assert shown["figures"]["cycles"] == ["measured", approx(truth["cycles"], rel=1e-6)]
    assert notes == []
    assert (fake.log["reads"] < 250) == user_reads


def test_a_short_region_after_a_long_one_keeps_its_precision_on_perf_metrics(fake):
    machine = sapphire_rapids()
    short = region("short", 0.00001, BRANCHES)
    (_, shown), _ = harness(fake, machine, Task([region("long", 1, MEMORY), short]))
    assert level_1(values(shown)) == approx(level_1(truth_of(machine, [short])), abs=0.6)


@pytest.mark.parametrize("name", MACHINES)
def test_stat_shows_regions_and_says_that_they_shared_the_counters(fake, name):
    machine, _ = MACHINES[name]
    (result,) = fake.stat(machine.script(ROUNDS))
    for path, truth in truths(machine).items():
        found = by_path(result)[path]
        assert level_1(percents(found)) == approx(level_1(truth), abs=3)
        assert (found["calls"], found["seconds"]) == (400, approx(truth["seconds"]))
        assert found["totals"]["instructions"] == approx(truth["instructions"], rel=0.03)
        assert found["counted_percent"] < 90 and "were multiplexed" in found["notes"][0]
        assert {found["nodes"][node]["quality"] for node in LEVEL_1} == {"approximate"}
    whole = truth_of(machine, ROUNDS.phases)
    assert level_1(percents(result)) == approx(level_1(whole), abs=3)


@pytest.mark.parametrize("marked", [True, False])
def test_what_leaves_regions_out_says_so(fake, tmp_path, marked):
    task = Task(rounds(20) if marked else [Phase(0.1, MEMORY)])
    paths = measure(tmp_path, [(zen4(), task)] * 2)
    assert ("Regions are not merged" in whystall("report", *paths).stdout) == marked
    assert ("Regions are not compared" in whystall("compare", *paths).stdout) == marked
    repeated = fake.run(zen4().script(task), "compare", "-r", 2, "--run", "true", "--run", "true")
    assert ("Regions are not compared" in repeated.stdout) == marked
    page = report_page(tmp_path, "--no-merge", paths[0])
    assert ("regions" in result_of(page)["pruned"]) == marked


def test_run_shows_regions_too(fake):
    text = fake.run(skylake(smt=False).script(ROUNDS), "run", "--", "./program").stderr
    rows = [line.split() for line in text.splitlines()]
    (load,) = [row for row in rows if row[:1] == ["load"]]
    assert load[1:4] == ["400", "1.24", "s"] and load[-2:] == ["Memory", "bound"]
    assert load[4].startswith("~") and "were multiplexed" in text
    assert max(map(len, text.splitlines())) <= 80


def test_a_region_that_missed_its_time_slice_has_no_figures_and_a_glimpse_no_verdict(fake):
    phases = [region(f"once{number}", 0.001, MEMORY) for number in range(40)]
    phases.append(region("glimpse", 0.02, MEMORY))
    done = fake.run(sapphire_rapids().script(Task(phases)), "stat", "-l", "1", "--json", "--", "x")
    document = json.loads(done.stderr)
    *once, glimpse = document["results"][0]["regions"]
    missed = [each for each in once if each["counted_percent"] == 0]
    assert 10 <= len(missed) <= 30
    for each in missed:
        assert percents(each) == {} and "were never scheduled" in each["no_verdict_reason"]
    assert glimpse["verdict"] is None and "too little" in glimpse["no_verdict_reason"]
    assert glimpse["nodes"]["backend_bound"]["quality"] == "approximate"
    assert any("were never scheduled" in warning for warning in document["warnings"])


def test_threads_are_kept_apart_and_summed(fake):
    machine = neoverse("v2")
    mine, theirs = region("work", 1, MEMORY), region("work", 0.5, BRANCHES, cpu=1)
    task = Task([mine], "main", threads=[Task([theirs], "helper")])
    (result,) = fake.stat(machine.script(task))
    (work,) = result["regions"]
    assert (work["calls"], work["seconds"]) == (2, approx(1.5))
    assert level_1(percents(work)) == approx(level_1(truth_of(machine, [mine, theirs])), abs=2)
    threads = {thread["name"]: thread for thread in work["threads"]}
    for name, phase in (("main-5000", mine), ("helper-5001", theirs)):
        truth = truth_of(machine, [phase])
        assert level_1(percents(threads[name])) == approx(level_1(truth), abs=0.1)
    text = fake.run(machine.script(task), "stat", "-v", "--", "x").stderr
    assert "[helper-5001]" in text and "Region work\n  Retiring" in text


@pytest.mark.parametrize("machine", [alder_lake(), big_little()], ids=["intel", "arm"])
def test_time_on_the_other_type_of_core_is_never_scaled_up(fake, machine):
    other = len(machine.cores) - 1
    phases = [Phase(0.6, MEMORY, begins=["moves"]), Phase(1.2, BRANCHES, other, ends=["moves"])]
    regions, _ = harness(fake, machine, Task(phases))
    assert fake.log["user_reads"] == 0
    assert len({shown["core"] for shown in regions}) == 2
    # The type where most of it ran comes first.
    for shown, phase in zip(regions, reversed(phases)):
        truth = truth_of(machine, [phase])
        assert values(shown)["instructions"] == approx(truth["instructions"], rel=0.01)


def test_stat_gives_a_hybrids_region_to_the_type_where_it_ran(fake):
    machine = alder_lake()
    phases = [region("big", 1, MEMORY), region("small", 1, BRANCHES, cpu=len(machine.cores) - 1)]
    for result, phase in zip(fake.stat(machine.script(Task(phases))), phases):
        (ran,) = [each for each in result["regions"] if percents(each)]
        truth = truth_of(machine, [phase])
        assert [ran["name"]] == phase.begins
        assert ran["totals"]["instructions"] == approx(truth["instructions"], rel=0.01)


def test_repeats_give_means_and_intervals(fake):
    machine = skylake(smt=False)
    runs = [Task([region("work", 1, Mix.of(memory_bound=share))]) for share in (50, 60, 70)]
    (result,) = fake.stat(machine.script(*runs), "-r", "3")
    (work,) = result["regions"]
    assert (work["calls"], work["seconds"], work["threads"]) == (1, approx(1), [])
    node = work["nodes"]["memory_bound"]
    assert node["percent"] == approx(60, abs=1)
    # Student's t for two degrees of freedom, times the standard error of 50, 60 and 70.
    assert node["high"] - node["percent"] == approx(4.303 * 10 / 3**0.5, rel=0.1)


def test_no_multiplex_counts_each_call_once(fake):
    machine = skylake(smt=False)
    (result,) = fake.stat(machine.script(ROUNDS), "--no-multiplex")
    load = by_path(result)["round/load"]
    assert fake.log["runs"] > 1 and load["calls"] == 400
    assert percents(load)["memory_bound"] == approx(70, abs=1)


def test_a_program_without_permission_is_timed_and_told_the_fix(fake):
    regions, notes = harness(fake, zen4(paranoid=3), ROUNDS)
    assert (regions[0]["calls"], regions[0]["verdict"]) == (400, "")
    assert "perf_event_paranoid=2" in notes[0]


def test_the_programs_locale_does_not_reach_the_formulas(tmp_path):
    # Only the decimal point matters, and the sources of whole locales need not be installed.
    source = 'LC_NUMERIC\ndecimal_point ","\nthousands_sep ""\ngrouping -1\nEND LC_NUMERIC\n'
    run("localedef", "-c", tmp_path / "comma", stdin=source, status=None)
    if not (tmp_path / "comma" / "LC_NUMERIC").exists():
        pytest.skip("localedef made no locale")
    machine = neoverse("n2-r0p0")
    (tmp_path / "script").write_text(machine.script(ROUNDS))
    env = {"LOCPATH": str(tmp_path), "LC_ALL": "", "LC_NUMERIC": "comma"}
    done = run(BUILD / "tests" / "whystall-fake", tmp_path / "script", "harness", env=env)
    shown = json.loads(done.stdout)["regions"][0]
    assert level_1(values(shown)) == approx(level_1(truths(machine)["round"]), abs=1)


def test_without_locked_memory_the_counters_are_read_by_system_call(fake):
    machine = neoverse("n1", lockable_pages=1)
    regions, _ = harness(fake, machine, ROUNDS)
    assert values(regions[1])["cycles"] == approx(truths(machine)["round/load"]["cycles"])


@pytest.mark.parametrize("machine", [zen4(), alder_lake()], ids=["one type", "hybrid"])
def test_a_saved_result_gives_the_same_regions(fake, tmp_path, machine):
    helper = Task(rounds(30, len(machine.cores) - 1))
    script = machine.script(Run(Task(rounds(50), threads=[helper])))
    saved = tmp_path / "saved.json"
    fake.run(script, "stat", "-o", saved, "--", "x")
    again = json.loads(whystall("report", "--json", saved).stdout)
    assert again["results"][0]["regions"] and again == json.loads(saved.read_text())
    live = fake.run(script, "stat", "-v", "--", "x").stderr
    assert whystall("report", "-v", saved).stdout == live.lstrip("\n")
    rows = csv.DictReader(io.StringIO(whystall("report", "--csv", saved).stdout))
    cells = {(row["scope"], row["name"]): row["value"] for row in rows}
    assert cells["region;round/load", "calls"] == "80"


@pytest.mark.parametrize(
    "key, value", [("depth", 3), ("name", None), ("slices", 0), ("threads", []), ("calls", -1)]
)
def test_a_damaged_region_is_one_error(fake, tmp_path, key, value):
    saved = tmp_path / "saved.json"
    task = Task(rounds(5), threads=[Task(rounds(5, 1))])
    fake.run(zen4().script(task), "stat", "-o", saved, "--", "x")
    document = json.loads(saved.read_text())
    document["results"][0]["regions"][1][key] = value
    saved.write_text(json.dumps(document))
    assert "save it again" in error_line("report", saved)
