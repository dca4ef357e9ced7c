"""`stat` on the fake kernel gets the tree that the timeline was built from."""

import pytest
from conftest import percents
from machines import (
    Mix,
    Phase,
    Task,
    alder_lake,
    big_little,
    ice_lake,
    neoverse,
    random_phases,
    sapphire_rapids,
    skylake,
    zen4,
    zen5,
)

STEADY = Task([Phase(2.0, Mix())])


def assert_tree(result, truth, tolerance=0.05):
    """Every node of the truth is there, and is right."""
    totals = ("ipc", "cycles", "instructions", "branches", "branch_misses", "seconds")
    nodes = {name: percent for name, percent in truth.items() if name not in totals}
    assert percents(result) == pytest.approx(nodes, abs=tolerance)
    assert result["metrics"]["ipc"] == pytest.approx(truth["ipc"], rel=0.01)


def qualities(result):
    return {node["quality"] for node in result["nodes"].values() if node["percent"] is not None}


# PERF_METRICS rounds each share to 1/255.
MACHINES = {
    "skylake": (skylake(smt=False, watchdog=True), "skylake", 0.05),
    "ice-lake": (ice_lake(watchdog=True), "ice-lake", 0.6),
    "sapphire-rapids": (sapphire_rapids(watchdog=True), "sapphire-rapids", 0.6),
    "sapphire-rapids guest": (sapphire_rapids(perf_metrics=False), "sapphire-rapids", 0.05),
    "n1": (neoverse("n1"), "neoverse-n1", 0.05),
    "n2 with the erratum": (neoverse("n2-r0p0"), "neoverse-n2", 0.05),
    "n2 without it": (neoverse("n2-r0p3"), "neoverse-n2", 0.05),
    "v1": (neoverse("v1", watchdog=True), "neoverse-v1", 0.05),
    "v2": (neoverse("v2"), "neoverse-v2", 0.05),
    "v2 guest with two counters": (neoverse("v2", counters=2), "neoverse-v2", 0.05),
    "v2 guest with two in all": (neoverse("v2", 2, cycle_counter=False), "neoverse-v2", 0.05),
    "v3": (neoverse("v3"), "neoverse-v3", 0.05),
    "zen4": (zen4(watchdog=True), "zen4", 0.05),
    "zen4 with stolen counters": (zen4(stolen=3), "zen4", 0.05),
    "zen4 beside another user": (zen4(competitor=[0x76, 0xC0, 0xC2]), "zen4", 0.05),
    "zen4 while threads come and go": (zen4(echild_every=3), "zen4", 0.05),
    "zen5": (zen5(), "zen5", 0.05),
}


@pytest.mark.parametrize("name", MACHINES)
def test_an_ordinary_user_gets_the_tree(fake, name):
    machine, cpu, tolerance = MACHINES[name]
    (result,) = fake.stat(machine.script(STEADY))
    (truth,) = machine.truth(STEADY).values()
    assert (result["cpu"], result["source"], qualities(result)) == (cpu, "pmu", {"measured"})
    assert_tree(result, truth, tolerance)
    assert result["verdict"][0] == "backend_bound" and fake.log["runs"] == 1


@pytest.mark.parametrize("sibling_busy", [False, True])
def test_skylake_with_smt_and_the_watchdog_at_paranoid_2(fake, sibling_busy):
    machine = skylake(smt=True, watchdog=True, paranoid=2)
    task = Task([Phase(2.0, Mix(sibling_busy=sibling_busy))])
    (result,) = fake.stat(machine.script(task))
    assert_tree(result, machine.truth(task)["skylake"])
    assert qualities(result) == {"approximate"}
    assert any("RECOVERY_CYCLES_ANY" in note for note in result["nodes"]["backend_bound"]["notes"])


def test_skylake_counts_whole_cores_with_any_thread(fake):
    machine = skylake(smt=True, watchdog=True, root=True)
    siblings = [Task([Phase(3.0, Mix(sibling_busy=True), cpu=cpu)]) for cpu in (0, 2)]
    (result,) = fake.stat(machine.script(Task([Phase(2.0)]), processes=siblings), "-a")
    assert_tree(result, machine.truth(*siblings)["skylake"])
    assert qualities(result) == {"measured"} and "CPU_CLK_UNHALTED.THREAD_ANY" in result["totals"]


MIGRATING = Task(
    [Phase(0.3, Mix.of(memory_bound=60), cpu=0), Phase(0.1, Mix.of(fetch_latency=50), cpu=2)] * 5
)


@pytest.mark.parametrize(
    "machine", [alder_lake(watchdog=True), big_little(), big_little(one_pmu=True)]
)
def test_a_task_that_migrates_has_a_result_for_each_core_type(fake, machine):
    results = fake.stat(machine.script(MIGRATING))
    truths = machine.truth(MIGRATING)
    assert len(results) == 2 and fake.log["affinity_restored"]
    for result in results:
        truth = truths[result["core"]]
        assert_tree(result, truth, 0.6)
        assert result["totals"]["instructions"] == pytest.approx(truth["instructions"], rel=0.01)
        assert result["metrics"]["core_type_percent"] == pytest.approx(truth["seconds"] * 50, 0.01)


def test_a_core_type_that_is_out_of_reach_gets_no_figures(fake):
    big, small = fake.stat(alder_lake(allowed_cpus=[0, 1]).script(STEADY))
    assert (big["cpu"], big["pmu"], small["pmu"]) == ("alder-lake", "cpu_core", "cpu_atom")
    assert big["verdict"] and not percents(small) and "nothing ran" in small["no_verdict_reason"]


@pytest.mark.parametrize("build", [skylake, sapphire_rapids, zen4, lambda **k: neoverse("n1", **k)])
def test_counters_that_open_but_read_0(fake, build):
    (result,) = fake.stat(build(dead=True).script(STEADY))
    assert result["verdict"] is None and not percents(result) and "ipc" not in result["metrics"]
    assert "dead" in result["measurement"]["no_counters"] and result["source"] == "timer"
    assert result["metrics"]["on_cpu_seconds"] == pytest.approx(2)


def test_one_dead_event_takes_only_its_nodes(fake):
    (result,) = fake.stat(zen4(dead=[0x1000001A0]).script(STEADY))
    assert "dead" in result["nodes"]["frontend_bound"]["reason"]
    assert percents(result)["backend_bound"] == pytest.approx(42)


def test_a_dead_correction_term_is_left_out_and_marked(fake):
    (result,) = fake.stat(neoverse("v2", dead=[0x10]).script(STEADY))
    assert "BR_MIS_PRED" in result["nodes"]["backend_bound"]["notes"][0]
    assert result["nodes"]["retiring"]["quality"] == "measured"


def test_level_1_keeps_half_of_the_time(fake):
    events = ",".join(f"r{code:x}" for code in range(0x41, 0x5F))
    script = neoverse("n1").script(STEADY)
    (result,) = fake.stat(script, "-l", "1", "-e", events)
    level_1 = [group for group in result["groups"] if "STALL_BACKEND" in group["counts"]]
    assert sum(group["running"] for group in level_1) >= 0.495 * level_1[0]["enabled"]
    assert all(f"r{code:x}" in result["totals"] for code in range(0x41, 0x5F))


def test_ratios_hold_while_the_clock_speed_swings(fake):
    task = Task([Phase(0.004, Mix(ghz=ghz)) for ghz in (1.0, 4.0, 1.0, 2.0)] * 100)
    machine = neoverse("v2", counters=2)
    (result,) = fake.stat(machine.script(task))
    assert_tree(result, machine.truth(task)["neoverse-v2"])


@pytest.mark.parametrize(
    "mix, verdict",
    [
        (dict(memory_bound=60), ["backend_bound", "memory_bound"]),
        (dict(core_bound=60), ["backend_bound", "core_bound"]),
        (dict(branch_mispredicts=60), ["bad_speculation", "branch_mispredicts"]),
        (dict(fetch_bandwidth=60), ["frontend_bound", "fetch_bandwidth"]),
        (dict(smt_contention=50), ["smt_contention"]),
        (dict(light_operations=85), ["retiring", "light_operations"]),
    ],
)
def test_verdicts(fake, mix, verdict):
    script = zen4().script(Task([Phase(1.0, Mix.of(**mix))]))
    assert fake.stat(script)[0]["verdict"] == verdict
    words = " ".join(fake.run(script, "--", "./program").stderr.split())
    assert ("not a stall" in words) == (verdict[0] == "retiring")


def test_a_run_too_short_for_every_group_says_so(fake):
    script = skylake(smt=True).script(Task([Phase(0.0008, Mix())]))
    (result,) = fake.stat(script)
    assert result["verdict"] is None and "--no-multiplex" in " ".join(result["warnings"])
    (whole,) = fake.stat(script, "--no-multiplex")
    assert whole["verdict"] == ["backend_bound", "memory_bound"]
    assert fake.log["runs"] == whole["measurement"]["passes"] > 1
    assert all(group.get("running") == group.get("enabled") for group in whole["groups"])


# Each has a machine, and the mean length in seconds of a phase of steady behaviour.
TRIALS = {
    "Zen 4, phases within a time slice": (zen4(watchdog=True), 0.001),
    "Zen 4, phases as long as a round": (zen4(watchdog=True), 0.01),
    "Zen 4, slow phases": (zen4(watchdog=True), 0.1),
    "Zen 4, by the kernel each 1 ms": (zen4(watchdog=True, root=True, tick=0.001), 0.002),
    "Zen 4, by the kernel each 10 ms": (zen4(watchdog=True, root=True, tick=0.01), 0.005),
    "Skylake with SMT": (skylake(smt=True, watchdog=True), 0.005),
    "V2 with two counters": (neoverse("v2", counters=2), 0.005),
}


@pytest.mark.sweep
def test_intervals_cover_the_truth(fake, record_listing):
    covered = {name: [] for name in TRIALS}
    widths = []
    for seed in range(40 * len(TRIALS)):
        name = list(TRIALS)[seed % len(TRIALS)]
        machine, phase_seconds = TRIALS[name]
        task = Task(random_phases(seed, seconds=1.0, phase_seconds=phase_seconds))
        (truth,) = machine.truth(task).values()
        (result,) = fake.stat(machine.script(task), *(["-C", 0] if "kernel" in name else []))
        for node, figure in result["nodes"].items():
            if truth.get(node):
                covered[name].append(figure["low"] <= truth[node] <= figure["high"])
                widths.append(figure["high"] - figure["low"])
    covered["all"] = sum(covered.values(), [])
    shares = {name: 100 * sum(hits) / len(hits) for name, hits in covered.items()}
    record_listing(f"{shares[name]:.1f}% of {len(covered[name])}: {name}" for name in covered)
    assert min(shares.values()) >= 90 and sum(widths) / len(widths) < 2
