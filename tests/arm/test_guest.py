"""The real program on a real PMU driver. conftest.py says how to add a case."""

import json
import re

import pytest
from pytest import approx

guest = pytest.mark.guest

# `workloads count N` runs N times this many instructions, and about 12,000 more to start and end.
LOOP = 4_000_000
STAT = "whystall stat --json"
FIX = "sudo sysctl kernel.perf_event_paranoid=2"
# Only cycles and instructions count here, and only a name tells copies of an event apart.
TWELVE = [f"copy{number}" for number in range(12)]
TWELVE_EVENTS = ",".join(f"armv8_pmuv3/event=0x8,name={name}/u" for name in TWELVE)


def checks(ran):
    return {check["name"]: check for check in json.loads(ran.stdout)["checks"]}


def instructions(finding):
    return finding["totals"]["instructions:u"]


def perf_counts(text):
    """The counts in the output of `perf stat -x,`."""
    rows = (line.split(",") for line in text.splitlines())
    return {row[2]: int(row[0]) for row in rows if row[0].isdigit()}


@guest(f"{STAT} -- true")
def test_detects_neoverse_n1(ran):
    assert ran.result["cpu"] == "neoverse-n1"
    assert ran.result["pmu"] == "armv8_pmuv3"
    assert ran.result["source"] == "pmu"
    assert int(ran.result["machine"]["id"], 16) == 0x414FD0C1


@guest(f"{STAT} -e instructions:u -- workloads count 25")
def test_counts_a_known_loop(ran):
    assert instructions(ran.result) == approx(25 * LOOP, rel=0.001)


@guest(f"{STAT} -e instructions:u -- sh -c 'workloads count 40; workloads threads 20'")
def test_counts_children_and_their_threads(ran):
    assert instructions(ran.result) == approx((40 + 3 * 20) * LOOP, rel=0.001)


@guest(
    f"""
    {STAT} -e instructions:u -- workloads count 25
    perf stat -x, -e instructions:u -- workloads count 25 2>&1
    """
)
def test_agrees_with_perf(ran):
    assert instructions(ran.result) == approx(perf_counts(ran.stdout)["instructions:u"], rel=0.0001)


@guest(
    """
    perf stat -o counts -e cycles,instructions,stall_frontend,stall_backend -- workloads count 25
    whystall report --json --cpu neoverse-n1 counts
    """
)
def test_reads_what_perf_wrote(ran):
    (result,) = json.loads(ran.stdout)["results"]
    # The kernel's share of the run is counted too.
    assert result["totals"]["instructions"] == approx(25 * LOOP, rel=0.01)
    assert result["verdict"] is None


@guest(f"{STAT} -e {TWELVE_EVENTS} -- workloads count 100")
def test_multiplexes_twelve_events(ran):
    assert ran.result["totals"] == approx(dict.fromkeys(TWELVE, 100 * LOOP), rel=0.002)
    shares = {
        name: group["running"] / group["enabled"]
        for group in ran.result["groups"]
        for name in group["counts"]
    }
    # Six counters for twelve events.
    assert shares == approx(dict.fromkeys(TWELVE, 0.5), abs=0.1)


@guest(f"id -u; {STAT} -- workloads count 25", paranoid=2)
def test_works_unprivileged_at_paranoid_2(ran):
    assert ran.stdout == "1000\n"
    assert ran.result["source"] == "pmu"
    assert ran.result["measurement"]["privilege"] == "user"
    assert ran.result["totals"]["instructions"] == approx(25 * LOOP, rel=0.001)


@guest(f"{STAT} -- workloads count 10", paranoid=3)
def test_prints_the_fix_at_paranoid_3_and_still_times(ran):
    assert ran.result["source"] == "timer"
    assert FIX in ran.result["measurement"]["no_counters"]
    # An instruction takes a nanosecond.
    assert ran.result["metrics"]["on_cpu_seconds"] == approx(10 * LOOP / 1e9, rel=0.1)


@guest("whystall doctor --json", paranoid=3)
def test_doctor_prints_the_fix_at_paranoid_3(ran):
    access = checks(ran)["access"]
    assert (access["status"], access["cause"], access["fix"]) == ("failed", "paranoid_3", FIX)


@guest(f"{STAT} -- workloads count 10")
def test_dead_stall_counters_give_no_verdict(ran):
    assert ran.result["verdict"] is None
    assert "dead" in ran.result["no_verdict_reason"]
    for name in ("frontend_bound", "backend_bound"):
        assert ran.result["nodes"][name]["percent"] is None
        assert "dead" in ran.result["nodes"][name]["reason"]
    events = [event for group in ran.result["groups"] for event in group["events"]]
    dead = {event["name"] for event in events if event.get("state") == "dead"}
    assert dead == {"STALL_FRONTEND", "STALL_BACKEND"}
    assert ran.result["metrics"]["ipc"] == approx(1, rel=0.001)


@guest("whystall doctor --json")
def test_doctor_calls_the_stall_counters_dead(ran):
    top_down = checks(ran)["top-down"]
    assert top_down["status"] == "failed"
    assert "STALL_FRONTEND and STALL_BACKEND (dead" in top_down["finding"]


@guest(
    """
    whystall doctor --validate -o saved.json || test $? = 1
    whystall doctor --validate --json saved.json >again.json || test $? = 1
    diff saved.json again.json
    cat saved.json
    """
)
def test_validation_trusts_only_what_counts_here(ran):
    found = checks(ran)
    trusted = {name for name, check in found.items() if check["status"] == "trusted"}
    # The emulator runs an instruction a cycle, which is near enough for a chain.
    assert trusted - {"model-bottlenecks"} == {"cycles", "instructions"}
    assert found["instructions"]["finding"].count("100% of the known count") == 2
    assert "STALL_BACKEND (dead" in found["backend_bound"]["finding"]
    # It has no caches either, which the model must be seen to disagree with.
    assert found["model-counters"]["status"] == "wrong"
    trials = json.loads(ran.stdout)["evidence"][0]["trials"]
    assert [trial for trial in trials if "failure" in trial] == []


@guest("whystall doctor --json")
def test_doctor_finds_what_works(ran):
    found = checks(ran)
    assert found["counters"]["value"] == 6
    assert found["known-loop"]["value"] == approx(4_000_000, rel=0.001)
    assert [name for name, check in found.items() if check["status"] != "ok"] == ["top-down"]


# The loop is not whystall's child, and starts only after counting has.
@guest(f"(sleep 1; exec workloads count 50) & {STAT} -a -e instructions:u -- sleep 2")
def test_all_cpus_counts_other_processes(ran):
    """Beside the loop there are only the shell, sleep, and whystall itself."""
    assert 1 <= instructions(ran.result) / (50 * LOOP) < 1.02


@guest(f"(sleep 1; exec workloads count 25) & {STAT} -e instructions:u -p $!")
def test_counts_a_running_process_until_it_ends(ran):
    assert instructions(ran.result) == approx(25 * LOOP, rel=0.001)


@guest(f"{STAT} -I 50 -e instructions:u -- workloads count 55")
def test_intervals_add_up(ran):
    intervals = ran.result["intervals"]
    assert [each["time"] for each in intervals] == approx([0.05, 0.1, 0.15, 0.2, 0.22], abs=0.005)
    counts = [instructions(each) for each in intervals]
    assert counts[:-1] == approx([50_000_000] * 4, rel=0.05)
    assert sum(counts) == instructions(ran.result) == approx(55 * LOOP, rel=0.001)


@guest(f"{STAT} --per-thread -e instructions:u -- workloads threads 10")
def test_per_thread(ran):
    threads = ran.result["scopes"]
    workers = [instructions(each) for each in threads if each["name"].startswith("worker-")]
    assert workers == approx([10 * LOOP] * 3, rel=0.001)
    assert sum(map(instructions, threads)) == instructions(ran.result)


@guest(
    """
    eval "$(whystall plan --cpu neoverse-n1 -m MPKI -- workloads count 100)" 2>counts
    whystall report --json --cpu neoverse-n1 counts
    """
)
def test_a_plan_runs_under_perf_and_is_read_back(ran):
    (result,) = json.loads(ran.stdout)["results"]
    # The emulator takes a cycle for each instruction.
    assert result["metrics"]["ipc"] == approx(1, rel=0.01)
    assert result["totals"]["r8"] == approx(100 * LOOP, rel=0.02)
    # The emulator's two stall counters are dead.
    assert {name for name, count in result["totals"].items() if count is None} == {"r23", "r24"}
    assert len(result["groups"]) > 3
    assert result["verdict"] is None and "dead" in result["nodes"]["backend_bound"]["reason"]


@guest("whystall list events --json")
def test_lists_what_the_pmu_advertises(ran):
    advertised = {event["name"]: event["advertised"] for event in json.loads(ran.stdout)["events"]}
    assert advertised["CPU_CYCLES"] and not advertised["L1D_CACHE_REFILL"]


def script_rows(text):
    return [line.split() for line in text.splitlines()]


@guest(
    "whystall record -c 100000 -- workloads count 25\n"
    "perf script -F comm,period,event,ip,sym\nperf buildid-list >&2",
    paranoid=2,
)
def test_records_real_cycle_overflows(ran):
    assert "cycles:u: counter overflow" in ran.stderr and "/bin/workloads" in ran.stderr
    rows = [(row[0], row[1], row[2], row[4]) for row in script_rows(ran.stdout)]
    # The emulated core takes a cycle for each instruction.
    in_loop = rows.count(("workloads", "100000", "cycles:u:", "count"))
    assert in_loop == approx(25 * LOOP / 100000, rel=0.02)


@guest(
    "whystall record -g -e '{cycles,instructions}' -- sh -c 'workloads threads 5; ls -R /sys' "
    ">/dev/null\nperf script -G -F comm,event,ip,sym,dso\nperf report --header-only >&2"
)
def test_records_threads_and_the_kernel(ran):
    rows = script_rows(ran.stdout)
    in_threads = {row[1] for row in rows if row[0] == "worker" and row[3] == "count_in_thread"}
    assert in_threads == {"cycles:", "instructions:"}
    in_kernel = [row[3] for row in rows if row[4] == "([kernel.kallsyms])"]
    assert in_kernel and "[unknown]" not in in_kernel
    assert "cpuid : 0x00000000414fd0c1" in ran.stderr and "arch : aarch64" in ran.stderr


@guest(
    "whystall record -e branch-misses -b --call-graph dwarf -- workloads count 5\nperf evlist",
    paranoid=2,
)
def test_a_dead_event_is_recorded_as_the_timer(ran):
    assert "instead of branch-misses" in ran.stderr
    assert ran.stdout.split() == ["cpu-clock:u", "dummy:u"]


@guest("! whystall record -e cycles:pp -- true")
def test_precision_that_the_driver_would_ignore_is_refused(ran):
    assert "cannot sample cycles:pp precisely" in ran.stderr


WRITES = "-e syscalls:sys_enter_write -- dd if=/dev/zero of=/dev/null bs=77 count=25"


@guest(
    f"mount -t tracefs none /sys/kernel/tracing\nwhystall record {WRITES}\n"
    f"whystall record -o - {WRITES} > piped\numount /sys/kernel/tracing\n"
    "perf script\nperf script -i - < piped\nwhystall report >&2\nwhystall report piped >&2"
)
def test_records_a_tracepoint_with_its_fields(ran):
    assert ran.stdout.count("count: 0x0000004d") == 2 * 25
    # dd also writes its summary.
    assert len(re.findall(r"sys_enter_write +2[5-9] samples", ran.stderr)) == 2, ran.stderr


# With no calibration in the cache, the model waits for the end, and leaves the one CPU to windows.
RUN = guest("TMPDIR=. XDG_CACHE_HOME=$PWD whystall --json -- workloads count 100", paranoid=2)


@RUN
def test_run_counts_and_samples_at_once(ran):
    assert ran.result["totals"]["instructions"] == approx(100 * LOOP, rel=0.005)
    clock = ran.result["samples"]["events"][0]
    assert (clock["name"], clock["mechanism"]) == ("cycles:u", "overflow")
    assert clock["period"] == approx(100 * LOOP, rel=0.02)
    # The emulator's stall counters are dead, so this is where and not why.
    blame = ran.result["blame"]
    assert (blame["kind"], blame["rows"][0]["function"]) == ("time", "count")


@RUN
def test_windows_add_nothing_to_the_counts_or_the_samples(ran):
    result, windows = ran.result, ran.result["windows"]
    assert result["source"] == "pmu" and "runahead" not in result
    assert windows["pauses"]["count"] >= windows["count"] >= 3
    # The copy runs more instructions than its windows have, so counting it would show.
    assert windows["instructions"] > 0.001 * 100 * LOOP
    assert result["totals"]["instructions"] == approx(100 * LOOP, rel=0.001)
    assert result["functions"][0]["name"] == "count" and result["functions"][0]["percent"] > 99
    assert result["wall_time"]["asleep"] < 1


@RUN
def test_samples_of_cycles_give_a_loops_pace(ran):
    (loop,) = ran.result["windows"]["self_check"]["loops"]
    # An instruction takes a nanosecond, and the loop has four.
    assert (loop["function"], loop["measured_ns"]) == ("count", approx(4, rel=0.05))


@guest(
    "workloads count 100000 &\n"
    "whystall --json --pause -p $! -- sleep 0.2\nwhystall --json -p $! -- sleep 0.1 2>&1"
)
def test_an_attached_process_is_paused_only_if_asked(ran):
    assert ran.result["windows"]["count"] > 0 and "--pause" not in ran.stderr
    (unasked,) = json.loads(ran.stdout)["results"]
    assert "windows" not in unasked and "--pause would add" in ran.stdout


# The emulator retires an instruction in each cycle, which makes these 75% and 25%.
EMULATED_CORE = """title Emulated
id 0x41d0c
inherits neoverse-n1
node backend_bound = 0.75 * INST_RETIRED / CPU_CYCLES
node frontend_bound = 0.25 * INST_RETIRED / CPU_CYCLES
"""


@guest(
    f"echo '{EMULATED_CORE}' > emulated.core\n"
    f"whystall --json -u --catalog emulated.core --cpu emulated --topdown -e {TWELVE_EVENTS} "
    "-- workloads threads 60"
)
def test_run_switches_samplers_on_while_counters_are_multiplexed(ran):
    function = ran.result["functions"][0]
    assert (function["name"], function["verdict"]) == ("count_in_thread", ["backend_bound"])
    assert ran.result["windows"]["count"] > 0
    assert function["nodes"]["backend_bound"]["percent"] == approx(75, abs=2)
    assert ran.result["nodes"]["backend_bound"]["percent"] == approx(75, abs=0.5)
    assert ran.result["blame"]["rows"][0]["function"] == "count_in_thread"
    level_1 = [group for group in ran.result["groups"] if "cycles" in group["counts"]]
    # Level 1 gets half of the time slices, less the switches, which are slow in the emulator.
    assert sum(group["running"] for group in level_1) >= 0.4 * level_1[0]["enabled"]
    clock, *others, faults, _tracker = ran.result["samples"]["events"]
    # A software event takes no counter, and so is never multiplexed.
    assert faults["name"] == "page-faults:u" and "running" not in faults
    assert clock["running"] == approx(clock["enabled"], rel=0.01)
    assert others and all(event["running"] < 0.9 * event["enabled"] for event in others)
