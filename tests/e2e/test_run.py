"""The main job on the fake kernel: the verdict, its cost, and the code behind it, in one run."""

import csv
import json
import resource
import signal

import pytest
from conftest import percents, whystall
from guilty import by_name, library_for
from machines import (
    Phase,
    Run,
    Signal,
    Task,
    alder_lake,
    big_little,
    neoverse,
    no_pmu,
    sapphire_rapids,
    skylake,
    zen4,
)
from machines.workload import LEVEL_1

VENDORS = {"intel": sapphire_rapids(), "amd": zen4(root=True), "arm": neoverse("v1", spe=True)}
SKIDDING = {
    "intel guest": sapphire_rapids(perf_metrics=False, precise=0),
    "amd with the watchdog": zen4(watchdog=True),
    "arm without SPE": neoverse("v1", watchdog=True),
}
CROWDED = {
    "skylake with SMT": skylake(watchdog=True),
    "amd with two counters": zen4(guest=True, stolen=4),
    "arm with two counters": neoverse("v1", counters=2),
}
MACHINES = VENDORS | SKIDDING | CROWDED
VERDICTS = {"guess": "bad_speculation", "chase": "backend_bound", "divide": "backend_bound"}


@pytest.fixture
def library(tmp_path_factory):
    return lambda machine: library_for(machine, tmp_path_factory)


def document(fake, script, *arguments, command=("--", "./program"), **options):
    return json.loads(fake.run(script, "run", "--json", *arguments, *command, **options).stderr)


def results(*arguments, **options):
    return document(*arguments, **options)["results"]


def check_culprit(result, library, function):
    assert result["verdict"][0] == VERDICTS[function]
    first = result["blame"]["rows"][0]
    assert (first["function"], int(first["address"], 16)) == (function, library.guilty(function))
    return first


@pytest.mark.parametrize("name", VENDORS | SKIDDING)
@pytest.mark.parametrize("function, kind", [("guess", "branches"), ("chase", "loads")])
def test_a_short_program_gets_its_instruction(fake, library, name, function, kind):
    machine = MACHINES[name]
    code = library(machine)
    (result,) = results(fake, machine.script(code.task([code.phase(function, 0.05)])))
    first = check_culprit(result, code, function)
    assert result["blame"]["kind"] == kind and first["percent"] > 90
    assert first["attribution"] == ("exact" if name in VENDORS else "inferred")
    assert f".s:{first['line']}" in result["blame"]["advice"]


@pytest.mark.parametrize("name", CROWDED)
def test_a_short_program_on_few_counters(fake, library, name):
    machine = MACHINES[name]
    code = library(machine)
    (result,) = results(fake, machine.script(code.task([code.phase("chase", 0.05)])))
    check_culprit(result, code, "chase")


@pytest.mark.parametrize("name", VENDORS)
def test_alternating_functions_get_their_own_verdicts(fake, library, name):
    machine = MACHINES[name]
    code = library(machine)
    (result,) = results(fake, machine.script(code.task(code.alternating(1.5))))
    for function in ("guess", "chase"):
        found = by_name(result)[function]
        assert found["verdict"][0] == VERDICTS[function] and not found["tied"]
    check_culprit(result, code, "chase")


@pytest.mark.parametrize("name", VENDORS | SKIDDING)
@pytest.mark.parametrize("start, work", [("chase", "guess"), ("guess", "chase")])
def test_threads_whose_start_up_has_another_bottleneck(fake, library, name, start, work):
    machine = MACHINES[name]
    code = library(machine)
    threads = [Task([code.phase(work, 0.25, cpu)], start=0.3) for cpu in (1, 2, 3)]
    task = code.task([code.phase(start, 0.3)], threads=threads)
    (result,) = results(fake, machine.script(task))
    assert check_culprit(result, code, work)["percent"] > 60


@pytest.mark.parametrize("name", VENDORS)
def test_functions_are_ranked_by_the_nodes_slots_not_by_time(fake, library, name):
    machine = MACHINES[name]
    code = library(machine)
    task = code.task([code.phase("brief", 0.0011), code.phase("divide", 0.0009)] * 800)
    (result,) = results(fake, machine.script(task))
    first = check_culprit(result, code, "divide")
    assert result["functions"][0]["name"] == "brief" and result["blame"]["kind"] == "functions"
    node = "core_bound" if "core bound" in result["blame"]["measure"] else "backend_bound"
    own, other = (phase.seconds * phase.mix.shares()[node] for phase in task.phases[1::-1])
    assert first["percent"] == pytest.approx(100 * own / (own + other), abs=12)
    assert "division" in result["blame"]["advice"]


def test_a_result_saved_with_only_the_disassembly_keeps_its_advice(fake, library, tmp_path):
    machine = sapphire_rapids()
    code = library(machine)
    saved = document(fake, machine.script(code.task([code.phase("divide", 1)])))
    (result,) = saved["results"]
    assert result["functions"][0]["hottest"][0]["arithmetic"] == "division"
    for function in result["functions"]:
        for instruction in function.get("hottest", []):
            del instruction["arithmetic"]
    (tmp_path / "old.json").write_text(json.dumps(saved))
    (again,) = json.loads(whystall("report", "--json", tmp_path / "old.json").stdout)["results"]
    assert "Take the division" in again["blame"]["advice"]


def level_1_share(result):
    """Of the time, that of the groups of level 1, which alone get several slices of a round."""
    counting = [group for group in result["groups"] if not group.get("shared")]
    longest = max(group.get("running", 0) for group in counting)
    groups = [group for group in counting if group.get("running", 0) > 0.75 * longest]
    return sum(group["running"] for group in groups) / max(group["enabled"] for group in groups)


@pytest.mark.parametrize("name", MACHINES)
def test_the_counts_stay_right_and_level_1_keeps_half(fake, library, name):
    machine = MACHINES[name]
    code = library(machine)
    task = code.task([code.phase("guess", 0.6)])
    (result,) = results(fake, machine.script(task))
    (truth,) = machine.truth(task).values()
    for node in LEVEL_1:
        assert percents(result)[node] == pytest.approx(truth[node], abs=0.5)
    assert level_1_share(result) >= 0.5
    assert result["blame"]["seconds"] == pytest.approx(
        0.6 * truth[result["verdict"][-1]] / 100, rel=0.02
    )
    assert result["blame"]["kind"] == "branches"
    clock, *others = result["samples"]["events"]
    assert clock["samples"] == pytest.approx(0.6 * 997, rel=0.02)
    assert not any(event["samples"] for event in others if "mem-loads" in event["name"])
    # The number of interrupts that docs/figures.md gives.
    interrupts = (
        event["records"]
        for event in others
        if event["mechanism"] != "SPE" and "derived_from" not in event
    )
    assert (clock["records"] + sum(interrupts)) / 0.6 < 10000


@pytest.mark.parametrize(
    "machine",
    [alder_lake(watchdog=True), big_little(spe=True), big_little(one_pmu=True)],
    ids=["intel", "arm", "one PMU"],
)
def test_each_core_type_has_its_own_culprit(fake, library, machine):
    code = library(machine)
    task = code.task([code.phase("guess", 0.4, cpu=0), code.phase("chase", 0.3, cpu=3)])
    first, second = results(fake, machine.script(task))
    check_culprit(first, code, "guess")
    check_culprit(second, code, "chase")
    assert (list(by_name(first)), list(by_name(second))) == (["guess"], ["chase"])
    assert second["blame"]["of_seconds"] == pytest.approx(0.3, rel=0.02)
    assert min(level_1_share(first), level_1_share(second)) >= 0.5


def test_attaching(fake, library):
    machine = sapphire_rapids()
    code = library(machine)
    server = code.task([code.phase("guess", 5)], tid=2000)
    script = machine.script(processes=[server], signals=[Signal(0.2)])
    (result,) = results(fake, script, "-p", 2000, command=())
    assert result["verdict"][0] == "bad_speculation" and result["blame"]["rows"]


def test_a_delay_leaves_the_start_out_of_the_samples_too(fake, library):
    machine = sapphire_rapids()
    code = library(machine)
    task = code.task([code.phase("chase", 0.2), code.phase("guess", 0.1)])
    (result,) = results(fake, machine.script(task), "-D", 200)
    assert list(by_name(result)) == ["guess"]
    cycles = result["samples"]["events"][0]
    assert cycles["enabled"] == cycles["running"] == pytest.approx(0.1e9)


@pytest.mark.parametrize(
    "options", [["-r", 2], ["-I", 20], ["--no-multiplex"], ["--per-thread"], ["-e", "cycles"]]
)
def test_options_that_only_count_give_what_stat_gives(fake, library, options):
    machine = zen4()
    code = library(machine)
    script = machine.script(Run(code.task([code.phase("chase", 0.05)]), exit=3))
    (result,) = results(fake, script, *options, status=3)
    del result["blame"], result["measurement"]["selection"]["blame"]
    assert [result] == fake.stat(script, *options, status=3)


def test_drilling_goes_with_sampling(fake, library):
    machine = sapphire_rapids()
    code = library(machine)
    (result,) = results(fake, machine.script(code.task([code.phase("chase", 0.5)])), "--drill")
    check_culprit(result, code, "chase")
    assert result["measurement"]["selection"]["drill"] and level_1_share(result) >= 0.5


@pytest.mark.parametrize("machine", [no_pmu(), zen4(dead=True)], ids=["no PMU", "dead"])
def test_without_counters_it_says_where_not_why(fake, library, machine):
    code = library(machine)
    script = machine.script(code.task([code.phase("divide", 0.075), code.phase("chase", 0.025)]))
    (result,) = results(fake, script)
    assert (result["source"], result["verdict"], result["blame"]["kind"]) == ("timer", None, "time")
    shares = [(row["function"], round(row["percent"])) for row in result["blame"]["rows"]]
    assert shares == [("divide", 75), ("chase", 25)]
    assert "where, not why" in fake.run(script, "--", "./program").stderr


def test_a_pmu_that_never_interrupts_gives_the_verdict_and_the_timer(fake, library):
    machine = zen4(interrupts=False)
    code = library(machine)
    said = document(fake, machine.script(code.task([code.phase("guess", 0.1)])))
    (result,) = said["results"]
    check_culprit(result, code, "guess")
    assert (result["blame"]["kind"], result["blame"]["measure"]) == ("time", "CPU time")
    assert any("never interrupts" in warning for warning in said["warnings"])


def test_where_all_is_denied_it_does_what_stat_does(fake):
    script = zen4(paranoid=3).script(Task([Phase(0.05)]))
    said, _, note = fake.run(script, "--", "./program").stderr.partition("Note: ")
    assert said == fake.run(script, "stat", "--", "./program").stderr.partition("Note: ")[0]
    assert note.startswith("Only the timer ran")


def limit_files():
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (30000, 30000))


@pytest.mark.parametrize(
    "settings, options, complaint",
    [
        ({"lockable_pages": 0}, {}, "no memory may be locked"),
        ({"soft_limit": 40, "hard_limit": 40}, {}, "file descriptors"),
        ({}, {"preexec_fn": limit_files}, "samples end within"),
        ({"lockable_pages": 8, "wake_delay": 0.1}, {}, "lost"),
    ],
)
def test_trouble_with_sampling_costs_neither_counts_nor_run(
    fake, library, settings, options, complaint
):
    machine = sapphire_rapids(**settings)
    code = library(machine)
    script = machine.script(Run(code.task([code.phase("chase", 0.5)]), exit=7))
    said = document(fake, script, status=7, **options)
    assert percents(said["results"][0])["backend_bound"] == pytest.approx(84, abs=0.5)
    assert any(complaint in warning for warning in said["warnings"]), said["warnings"]


@pytest.mark.parametrize("machine", [sapphire_rapids(), neoverse("v1"), no_pmu()])
def test_one_screen_that_a_saved_result_gives_again(fake, library, tmp_path, machine):
    code = library(machine)
    script = machine.script(
        code.task([code.phase("chase", 0.0013), code.phase("guess", 7e-4)] * 500)
    )
    text = fake.run(script, "--", "./program").stderr
    assert all(len(line) <= 80 or line.startswith("No hardware") for line in text.splitlines())
    assert len(text.splitlines()) <= 40
    saved = tmp_path / "saved.json"
    fake.run(script, "-o", saved, "--", "./program")
    assert "\n" + whystall("report", saved).stdout == text
    assert json.loads(whystall("report", "--json", saved).stdout) == json.loads(saved.read_text())
    rows = csv.DictReader(whystall("report", "--csv", saved).stdout.splitlines())
    assert next(row["name"] for row in rows if row["kind"] == "blame") == "chase"
