"""The targets and options of `stat`, and `doctor`, on the fake kernel."""

import csv
import errno
import io
import json
import signal

import pytest
from conftest import percents, report, whystall
from machines import Mix, Phase, Run, Signal, Task, alder_lake, neoverse, no_pmu
from machines import sapphire_rapids, skylake, zen4

MEMORY = Mix.of(memory_bound=60)
BRANCHY = Mix.of(branch_mispredicts=60)
MEMORY_VERDICT = ["backend_bound", "memory_bound"]
BRANCHY_VERDICT = ["bad_speculation", "branch_mispredicts"]
SECOND = Task([Phase(1.0, MEMORY)])
ASLEEP = Task([Phase(0.5)])


def family(**identity):
    worker = Task([Phase(1.0, BRANCHY, cpu=1)], name="worker", tid=501 if identity else None)
    return Task([Phase(1.0, MEMORY)], name="main", threads=[worker], **identity)


def verdicts(result):
    return {scope["name"]: scope["verdict"] for scope in result["scopes"]}


def test_threads_and_children_count(fake):
    child = Task([Phase(0.5, MEMORY, cpu=2)], start=0.2)
    task = Task([Phase(1.0, MEMORY)], threads=[Task([Phase(1.0, MEMORY, cpu=1)])], children=[child])
    (result,) = fake.stat(zen4().script(task))
    truth = zen4().truth(task)["zen4"]
    assert result["totals"]["instructions"] == pytest.approx(truth["instructions"], rel=0.001)
    assert result["metrics"]["on_cpu_seconds"] == pytest.approx(2.5)


def test_each_thread_of_a_command(fake):
    (result,) = fake.stat(zen4().script(family()), "--per-thread")
    by_name = {name.split("-")[0]: verdict for name, verdict in verdicts(result).items()}
    assert by_name == {"main": MEMORY_VERDICT, "worker": BRANCHY_VERDICT}


def test_attaching_ends_with_the_process(fake):
    script = zen4().script(processes=[family(tid=500)])
    (result,) = fake.stat(script, "-p", 500, "--per-thread", command=())
    assert verdicts(result) == {"main-500": MEMORY_VERDICT, "worker-501": BRANCHY_VERDICT}
    (result,) = fake.stat(script, "-t", 501, command=())
    assert result["verdict"] == BRANCHY_VERDICT


def test_cpus_cores_and_cgroups(fake):
    web = Task([Phase(9.0, MEMORY)], cgroup="web")
    batch = Task([Phase(9.0, BRANCHY, cpu=1)], cgroup="batch")
    script = neoverse("v3", root=True).script(ASLEEP, processes=[web, batch])
    assert fake.stat(script, "-C", 1)[0]["verdict"] == ["bad_speculation"]
    assert fake.stat(script, "-G", "web")[0]["verdict"] == MEMORY_VERDICT
    both = verdicts(fake.stat(script, "-G", "web,batch")[0])
    assert both == {"web": MEMORY_VERDICT, "batch": ["bad_speculation"]}
    assert "overlap" in fake.run(script, "stat", "-G", "web,/", "x", status=125).stderr
    cores = list(verdicts(fake.stat(script, "-a", "--per-core")[0]).values())
    assert cores == [MEMORY_VERDICT, ["bad_speculation"], None, None]


def test_cgroups_keep_their_case(fake):
    lower = Task([Phase(9.0, MEMORY)], cgroup="web")
    upper = Task([Phase(9.0, BRANCHY, cpu=1)], cgroup="Web")
    script = neoverse("v3", root=True).script(ASLEEP, processes=[lower, upper])
    assert fake.stat(script, "-G", "Web")[0]["verdict"] == ["bad_speculation"]
    both = verdicts(fake.stat(script, "-G", "web,Web", "-G", "web")[0])
    assert both == {"web": MEMORY_VERDICT, "Web": ["bad_speculation"]}


def test_cgroups_that_differ_only_in_case_are_two(fake):
    lower = Task([Phase(9.0, MEMORY)], cgroup="web")
    upper = Task([Phase(9.0, BRANCHY, cpu=1)], cgroup="Web")
    script = neoverse("v3", root=True).script(ASLEEP, processes=[lower, upper])
    both = verdicts(fake.stat(script, "-G", "web", "-G", "Web")[0])
    assert both == {"web": MEMORY_VERDICT, "Web": ["bad_speculation"]}


def test_each_core_of_a_command_is_not_scaled_up(fake):
    task = Task([Phase(1.5, MEMORY, cpu=0), Phase(0.5, BRANCHY, cpu=1)])
    machine = neoverse("v2")
    (result,) = fake.stat(machine.script(task), "--per-core")
    assert [scope["metrics"]["on_cpu_seconds"] for scope in result["scopes"]] == [1.5, 0.5]
    truth = machine.truth(task)["neoverse-v2"]
    assert result["totals"]["instructions"] == pytest.approx(truth["instructions"], rel=0.01)


def test_all_cpus_of_a_hybrid(fake):
    tasks = [Task([Phase(9.0, MEMORY, cpu=0)]), Task([Phase(9.0, BRANCHY, cpu=2)])]
    results = fake.stat(alder_lake(root=True).script(ASLEEP, processes=tasks), "-a")
    assert [result["verdict"] for result in results] == [MEMORY_VERDICT, BRANCHY_VERDICT]


TWO_PHASES = zen4().script(Task([Phase(1.0, MEMORY), Phase(0.9, BRANCHY)]))


def test_intervals(fake):
    (result,) = fake.stat(TWO_PHASES, "-I", 500)
    expected = [MEMORY_VERDICT] * 2 + [BRANCHY_VERDICT] * 2
    assert [each["verdict"] for each in result["intervals"]] == expected
    table = csv.DictReader(io.StringIO(fake.run(TWO_PHASES, "stat", "-I500", "-x,", "x").stderr))
    timed = [row["name"] for row in table if row["kind"] == "verdict" and row["time"]]
    assert timed == [".".join(verdict) for verdict in expected]
    lines = fake.run(TWO_PHASES, "stat", "-I", 500, "x").stderr.splitlines()
    assert lines[1].endswith("Memory bound") and lines[3].endswith("Branch mispredicts")


def test_delay(fake):
    (result,) = fake.stat(TWO_PHASES, "-D", 1000)
    assert percents(result)["branch_mispredicts"] == pytest.approx(60, abs=0.1)
    (late,) = fake.stat(TWO_PHASES, "-D", 5000)
    assert not percents(late) and "shorten -D" in late["measurement"]["warnings"][0]


def test_repeats_give_a_mean_and_student_s_interval(fake):
    runs = [Task([Phase(0.2, Mix.of(memory_bound=share))]) for share in (50, 60, 70)]
    (result,) = fake.stat(zen4().script(*runs), "-r", 3)
    node = result["nodes"]["memory_bound"]
    assert node["percent"] == pytest.approx(60, abs=0.2) and fake.log["runs"] == 3
    assert node["high"] - node["percent"] == pytest.approx(4.303 * 10 / 3**0.5, rel=0.03)
    assert result["metrics"]["elapsed_seconds"] == pytest.approx(0.2)


def test_user_or_kernel_only(fake):
    task = Task([Phase(1.0, MEMORY), Phase(1.0, BRANCHY, kernel=1)])
    script = zen4(root=True).script(task)
    assert fake.stat(script, "-u")[0]["verdict"] == MEMORY_VERDICT
    assert fake.stat(script, "--all-kernel")[0]["verdict"] == BRANCHY_VERDICT
    (unprivileged,) = fake.stat(zen4().script(task))
    assert "50% of the CPU time was in the kernel" in unprivileged["warnings"][0]


def test_levels_and_events(fake):
    script = zen4().script(SECOND)
    assert fake.stat(script, "-l", 1)[0]["verdict"] == ["backend_bound"]
    (result,) = fake.stat(script, "-e", "cycles,r00c0:u,cpu/event=0xc2/,ex_ret_brn_misp")
    truth = zen4().truth(SECOND)["zen4"]
    wanted = [truth[name] for name in ("cycles", "instructions", "branches", "branch_misses")]
    assert list(result["totals"].values()) == pytest.approx(wanted) and not result["nodes"]
    assert fake.stat(script, "--topdown", "-e", "branches")[0]["verdict"] == MEMORY_VERDICT


def test_slot_fractions_get_their_leader(fake):
    (result,) = fake.stat(sapphire_rapids().script(SECOND), "-e", "topdown-mem-bound")
    slots, memory = result["totals"].values()
    assert memory / slots == pytest.approx(0.6, abs=0.005)


def test_braces_that_do_not_fit_are_split(fake):
    (result,) = fake.stat(zen4(watchdog=True).script(SECOND), "-e", "{r76,rc0,rc1,rc2,rc3,rd1}")
    assert all(group["running"] for group in result["groups"]) and len(result["groups"]) == 2
    assert "was split" in result["measurement"]["warnings"][0]


def test_uncore_events_are_scaled(fake):
    script = skylake(root=True, uncore=True).script(ASLEEP)
    for cpus in ("-a", "-C1"):
        (result,) = fake.stat(script, cpus, "-e", "uncore_imc/cas_count_read/")
        assert list(result["totals"].values()) == pytest.approx([500], rel=0.01)


def test_events_that_get_no_counter_are_still_listed(fake):
    script = skylake(competitor=[0xC4, 0xC5, 0x10E, 0x2C2]).script(SECOND)
    (result,) = fake.stat(script, "-e", "cycles,branches")
    assert result["totals"] == {"cycles": pytest.approx(3e9), "branches": None}


@pytest.mark.parametrize("terminal", [True, False])
def test_ctrl_c_still_reports(fake, terminal):
    script = zen4().script(Task([Phase(60.0, MEMORY)]), signals=[Signal(1.0, terminal=terminal)])
    (result,) = fake.stat(script, status=128 + signal.SIGINT)
    assert result["verdict"] == MEMORY_VERDICT
    assert fake.log["signals"] == ([] if terminal else [signal.SIGINT])


def test_repeats_that_ctrl_c_ended_can_be_read_again(fake):
    script = zen4().script(SECOND, signals=[Signal(2.5)])
    saved = fake.run(script, "stat", "--json", "-r", 5, "./program", status=130).stderr
    (live,), (read,) = json.loads(saved)["results"], report(saved)
    assert (read["measurement"]["runs"], read["totals"]) == (2, live["totals"])


def test_a_second_ctrl_c_does_not_wait_for_the_command(fake):
    run = Run(Task([Phase(60.0, MEMORY)]), ignores_signals=True)
    (result,) = fake.stat(zen4().script(run, signals=[Signal(1.0), Signal(1.5)]), status=130)
    assert result["metrics"]["elapsed_seconds"] == pytest.approx(1.5, abs=0.01)


def test_exit_status(fake):
    fake.run(zen4().script(Run(SECOND, exit=7)), "stat", "x", status=7)
    fake.run(zen4().script(Run(SECOND, killed_by=11)), "stat", "x", status=139)
    fake.run(zen4().script(Run(SECOND, exec_errno=errno.EACCES)), "stat", "x", status=126)


def test_no_pmu_says_so_in_one_line_and_counts_the_rest(fake):
    script = no_pmu(guest=True).script(Task([Phase(0.25, MEMORY, faults=40), Phase(0.75)]))
    (result,) = fake.stat(script)
    assert (result["source"], result["verdict"]) == ("timer", None)
    assert result["metrics"]["off_cpu_seconds"] == pytest.approx(0.75)
    assert result["totals"]["page-faults"] == 40 and result["totals"]["context-switches"] > 0
    assert "No hardware counters: the hypervisor" in fake.run(script, "stat", "x").stderr


@pytest.mark.parametrize(
    "settings, fix",
    [
        (dict(paranoid=3), "sysctl kernel.perf_event_paranoid=2"),
        (dict(paranoid=4), "sysctl kernel.perf_event_paranoid=2"),
        (dict(seccomp=True), "--cap-add PERFMON"),
        (dict(enosys=True), "CONFIG_PERF_EVENTS"),
    ],
)
def test_denied_access_prints_the_fix_and_reports_from_wait4(fake, settings, fix):
    script = zen4(**settings).script(Task([Phase(0.5, MEMORY, faults=40)]))
    (result,) = fake.stat(script)
    assert result["metrics"]["on_cpu_seconds"] == pytest.approx(0.5) and result["source"] == "timer"
    assert result["totals"]["page-faults"] == 40
    assert fix in fake.run(script, "stat", "x").stderr


@pytest.mark.parametrize(
    "arguments, words",
    [
        (["-a"], "perf_event_paranoid=0"),
        (["-k"], "perf_event_paranoid=1"),
        (["-p", 600], "another user"),
        (["-p", 601], "no process 601"),
        (["-C", 9], "choose from 0-3"),
        (["-e", "ex_ret_opz"], "did you mean 'ex_ret_ops'?"),
        (["-e", "cpu/event=0x1000/"], "does not fit"),
        (["-e", "cycles,"], "bad event list"),
        (["-e", "cycles:G"], "use :u or :k"),
        (["-e", "sched:nothing"], "/sys/kernel/tracing"),
        (["--cpu", "skylake"], "leave out --cpu"),
        (["-r", 2, "-I", 10], "choose one"),
    ],
)
def test_what_cannot_be_measured_is_refused_before_the_command_runs(fake, arguments, words):
    foreign = Task([Phase(9.0, MEMORY, cpu=1)], tid=600, foreign=True)
    done = fake.run(zen4().script(SECOND, processes=[foreign]), "stat", *arguments, "x", status=125)
    assert words in done.stderr and done.stderr.count("\n") == 1 and fake.log["runs"] == 0


def test_the_descriptor_limit_is_raised_or_named(fake):
    assert fake.stat(zen4(root=True, soft_limit=30).script(SECOND), "-a")[0]["verdict"]
    script = zen4(root=True, soft_limit=30, hard_limit=30).script(SECOND)
    assert "ulimit" in fake.run(script, "stat", "-a", "x", status=125).stderr


@pytest.mark.parametrize("flags", [[], ["-I", 300], ["-r", 2], ["--per-thread"], ["-e", "cycles"]])
def test_a_saved_result_reports_identically(fake, tmp_path, flags):
    task = Task([Phase(0.5, MEMORY), Phase(0.5, BRANCHY, cpu=2)])
    saved = tmp_path / "saved.json"
    fake.run(alder_lake().script(task), "stat", *flags, "-o", saved, "x")
    assert whystall("report", "--json", saved).stdout == saved.read_text()


def diagnose(fake, machine):
    checks = json.loads(fake.run(machine.script(), "doctor", "--json").stdout)["checks"]
    return {check["name"]: check for check in checks}


@pytest.mark.parametrize(
    "machine, causes",
    [
        (zen4(root=True), set()),
        (zen4(root=True, watchdog=True), {"watchdog"}),
        (zen4(paranoid=2), {"paranoid_2"}),
        (zen4(paranoid=3, perfmon=True), {"paranoid_3"}),
        (zen4(paranoid=4), {"paranoid_4"}),
        (zen4(seccomp=True), {"seccomp"}),
        (zen4(root=True, interrupts=False), {"no_sampling"}),
        (no_pmu(root=True, guest=True), {"hypervisor"}),
        (no_pmu(root=True, guest=False), {"no_driver"}),
        (zen4(root=True, dead=True), {"dead_counters", "missing_events", "no_sampling"}),
    ],
)
def test_doctor_tells_the_causes_apart(fake, machine, causes):
    checks = diagnose(fake, machine)
    del checks["simulator"]
    assert {check["cause"] for check in checks.values() if "cause" in check} == causes


@pytest.mark.parametrize(
    "machine, working",
    [
        (zen4(), 6),
        (zen4(watchdog=True), 5),
        (zen4(stolen=2), 4),
        (skylake(smt=True, watchdog=True), 4),
        (neoverse("v2", counters=2), 2),
    ],
)
def test_doctor_counts_the_counters_that_work(fake, machine, working):
    checks = diagnose(fake, machine)
    assert checks["counters"]["value"] == working
    assert checks["known-loop"]["status"] == checks["sampling"]["status"] == "ok"
