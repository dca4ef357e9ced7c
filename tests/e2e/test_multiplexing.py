"""Groups are multiplexed by wall time, so none sees only one part of every short task's life."""

import json
import random
from dataclasses import replace

import pytest
from machines import Mix, Phase, Signal, Task, alder_lake, neoverse, sapphire_rapids, skylake, zen4
from machines.workload import LEVEL_1, Site

LOADING = Mix.of(memory_bound=70, branch_mispredicts=1, fetch_latency=2)
PARSING = Mix.of(memory_bound=4, branch_mispredicts=40, fetch_latency=22)
MACHINES = {
    "zen4": zen4(watchdog=True),
    "two counters": neoverse("v1", counters=2),
    "skylake": skylake(watchdog=True),
    "sapphire-rapids": sapphire_rapids(watchdog=True),
}


def job(seconds, cpu=1, **fields):
    """It loads and then parses, so a group that saw it at one age only would be far off."""
    parts = ((0.4, LOADING, 0x1000), (0.6, PARSING, 0x2000))
    return Task([Phase(seconds * s, mix, cpu, sites=[Site(at)]) for s, mix, at in parts], **fields)


def batch(life, seconds=1.2, seed=0, spread=0.25, kind="children", **fields):
    """An idle parent whose jobs run one after another, on CPUs 1 to 3."""
    chance, jobs, start = random.Random(seed), [], 0.001
    while start < seconds:
        length = round(life * (1 + chance.uniform(-spread, spread)), 5)
        jobs.append(job(length, 1 + len(jobs) % 3, start=start))
        start = round(start + length + 0.0001, 5)
    return Task([Phase(0.0002, LOADING, sites=[Site(0x1000)])], **{kind: jobs}, **fields)


def measure(fake, script, *arguments, target=("--", "./program")):
    return json.loads(fake.run(script, *arguments, "--json", *target).stderr)["results"]


def errors(result, truth):
    """For each node of level 1, its error and the half-width of its interval on that side."""
    nodes = [(result["nodes"][name], truth[name]) for name in LEVEL_1]
    assert all(node["percent"] is not None for node, _ in nodes), result["no_verdict_reason"]
    return [
        (abs(true - n["percent"]), abs(n["high" if true > n["percent"] else "low"] - n["percent"]))
        for n, true in nodes
    ]


def assert_near(result, truth):
    """One interval in twenty may miss, so this allows twice its width, and rounding."""
    for error, margin in errors(result, truth):
        assert error < min(10, 2 * margin + 0.3)


@pytest.mark.parametrize("name", MACHINES)
@pytest.mark.parametrize("command, life", [("stat", 0.008), ("run", 0.003), ("run", 0.02)])
def test_short_lived_processes(fake, name, command, life):
    machine, task = MACHINES[name], batch(life)
    (result,) = measure(fake, machine.script(task), command)
    assert_near(result, *machine.truth(task).values())


@pytest.mark.parametrize("options", [[], ["--drill"], ["-D", 1], ["--per-thread"], ["-I", 100]])
def test_short_lived_threads(fake, options):
    machine, task = MACHINES["zen4"], batch(0.008, kind="threads")
    fake.run(machine.script(task), "stat", *options, "-o", fake.directory / "r.json", "x")
    (result,) = json.loads((fake.directory / "r.json").read_text())["results"]
    assert_near(result, *machine.truth(task).values())


def test_the_children_of_an_attached_process(fake):
    machine, server = MACHINES["zen4"], batch(0.008, tid=2000)
    script = machine.script(processes=[server], signals=[Signal(1.2)])
    (result,) = measure(fake, script, "run", target=("-p", 2000))
    assert_near(result, *machine.truth(server).values())


def test_each_core_type_has_its_own_time_slices(fake):
    machine, task = alder_lake(watchdog=True), batch(0.008, seconds=2)
    results, truths = measure(fake, machine.script(task), "run"), machine.truth(task)
    assert len(results) == 2
    for result in results:
        truth = truths[result["core"]]
        assert_near(result, truth)
        assert result["totals"]["instructions"] == pytest.approx(truth["instructions"], rel=0.1)


@pytest.mark.parametrize("life", [0.0005, 0.008])
def test_repeats_of_a_short_command_start_at_different_groups(fake, life):
    machine, task = MACHINES["zen4"], job(life)
    (result,) = measure(fake, machine.script(task), "stat", "-r", 100)
    assert_near(result, *machine.truth(task).values())


def test_a_very_short_command_has_level_1_exactly_where_that_fits_one_group(fake):
    machine, task = zen4(), job(0.0035)
    (result,) = fake.stat(machine.script(task), "-l", 1, "-e", "r41,r42,r43,r44,r45")
    (truth,) = machine.truth(task).values()
    for name in LEVEL_1:
        assert result["nodes"][name]["percent"] == pytest.approx(truth[name], abs=0.05)
        assert result["nodes"][name]["quality"] == "measured"


def test_groups_that_fit_together_are_never_switched(fake):
    script = zen4(root=True).script(job(0.1))
    (result,) = fake.stat(script, "-e", "{cycles,branches},instructions:k,branch-misses:u")
    groups = [group for group in result["groups"] if group["events"]]
    assert len(groups) == 3 and all(g["running"] == g["enabled"] == 1e8 for g in groups)


def test_events_alone_are_scaled_to_the_whole_run(fake):
    codes = range(0x41, 0x4F)
    task = Task([Phase(0.2, Mix(), rates=dict.fromkeys(codes, 1))])
    (result,) = fake.stat(neoverse("n1").script(task), "-e", ",".join(f"r{c:x}" for c in codes))
    assert [result["totals"][f"r{c:x}"] for c in codes] == pytest.approx([2e8] * len(codes))


@pytest.mark.parametrize("command, share", [("stat", 0.025), ("run", 0.08)])
def test_switching_many_threads_takes_a_bounded_share_of_the_time(fake, command, share):
    machine = zen4(watchdog=True, cpus=16, switch_time=1e-6)
    sleepers = [Task([Phase(3)]) for _ in range(60)]
    task = Task([Phase(3, LOADING, sites=[Site(0x1000)])], threads=sleepers)
    (result,) = measure(fake, machine.script(task), command)
    assert_near(result, *machine.truth(task).values())
    assert 0 < fake.log["switch_time"] < share * 3e9


def test_slow_switches_still_leave_enough_time_slices_for_an_interval(fake):
    machine, task = zen4(watchdog=True, switch_time=0.001), Task([Phase(1.5, LOADING)])
    (result,) = fake.stat(machine.script(task))
    assert {result["nodes"][name]["quality"] for name in LEVEL_1} == {"measured"}
    assert fake.log["switch_time"] < 0.2 * 1.5e9


def test_the_start_up_gets_no_extra_weight_from_level_1_going_first(fake):
    machine = MACHINES["sapphire-rapids"]
    task = Task([Phase(0.008, LOADING), Phase(0.042, PARSING)])
    (result,) = measure(fake, machine.script(task), "run")
    assert max(errors(result, *machine.truth(task).values()))[0] < 0.5


# Each has a machine, a command line, and the life of a task with its spread.
TRIALS = {
    "Zen 4, stat, 8 ms": ("zen4", ["stat"], 0.008, 0.25),
    "Zen 4, run, 3 ms": ("zen4", ["run"], 0.003, 0.25),
    "Zen 4, stat, one every 3 ms exactly": ("zen4", ["stat"], 0.0029, 0),
    "Two counters, run, 20 ms": ("two counters", ["run"], 0.02, 0.25),
    "Skylake, stat, 8 ms": ("skylake", ["stat"], 0.008, 0.25),
    "Sapphire Rapids, run, 8 ms": ("sapphire-rapids", ["run"], 0.008, 0.25),
    "Sapphire Rapids, run, one every 4 ms exactly": ("sapphire-rapids", ["run"], 0.0039, 0),
    "Zen 4, 60 repeats of 5 ms": ("zen4", ["stat", "-r", 60], 0.005, 0),
}


@pytest.mark.sweep
def test_intervals_cover_the_truth_for_short_tasks(fake, record_listing):
    found = {name: [] for name in TRIALS}
    for name, (kind, command, life, spread) in TRIALS.items():
        for seed in range(40):
            task = job(life) if "-r" in command else batch(life, 0.8, seed, spread)
            # The order of the time slices is seeded from the clock.
            machine = MACHINES[kind]
            machine = replace(machine, settings=replace(machine.settings, uptime=seed))
            (result,) = measure(fake, machine.script(task), *command)
            found[name] += errors(result, *machine.truth(task).values())
    found["all"] = sum(found.values(), [])
    covered = {n: 100 * sum(e <= m + 0.01 for e, m in f) / len(f) for n, f in found.items()}
    record_listing(
        f"{covered[name]:.1f}% of {len(each)}, at worst {max(each)[0]:.1f} points off: {name}"
        for name, each in found.items()
    )
    assert min(covered.values()) >= 88 and 93 <= covered["all"] <= 99
    assert max(found["all"])[0] < 10
