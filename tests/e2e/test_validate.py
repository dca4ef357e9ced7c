"""`doctor --validate`: on sound and on faulty fake machines, on saved evidence, and for real."""

import getpass
import json
import os
import re
import socket
from dataclasses import replace

import pytest
from benchmarked import MIXES, PROGRAM, loop_of, miswired, script
from binaries import tool
from conftest import FIXTURES, NO_SLOTS, ROOT, SANITIZED, WHYSTALL, error_line, run, whystall
from machines import (
    Mix,
    Phase,
    Run,
    Signal,
    Task,
    alder_lake,
    big_little,
    ice_lake,
    neoverse,
    no_pmu,
    sapphire_rapids,
    skylake,
    snapdragon_888,
    zen3,
    zen4,
    zen5,
)

SAVED = sorted((FIXTURES / "validations").glob("*.json"))
COUNTS = {"cycles", "instructions", "branches", "branch-misses"}
PRECISE = {"precise-branches", "precise-loads"}
SKID = {"skid-branches", "skid-loads"}
MODEL = {"model-bottlenecks", "model-clock", "model-counters"}


def validate(fake, machine, *arguments, status=0, **changes):
    words = ("doctor", "--validate", "--json", *arguments)
    return json.loads(fake.run(script(machine, **changes), *words, status=status).stdout)


def replay(document, status=None):
    done = whystall(
        "doctor", "--validate", "--json", "-", stdin=json.dumps(document), status=status
    )
    return json.loads(done.stdout)


def having(document, status, core=None):
    checks = (check for check in document["checks"] if core in (None, check.get("core")))
    return {check["name"] for check in checks if check["status"] == status}


def check_of(document, name):
    (check,) = (check for check in document["checks"] if check["name"] == name)
    return check


def trial_of(document, kind, benchmark):
    trials = document["evidence"][0]["trials"]
    (trial,) = (each for each in trials if (each["kind"], each["benchmark"]) == (kind, benchmark))
    return trial


@pytest.mark.parametrize(
    "machine, unchecked",
    [
        (skylake(watchdog=True), set()),
        (sapphire_rapids(), set()),
        (zen4(version=614), {"smt_contention"}),
        (zen5(), {"smt_contention"} | PRECISE),
        (neoverse("v3", spe=True, branch_records=True), set()),
        (neoverse("n1"), {"retiring", "bad_speculation", "branch-records"} | PRECISE),
    ],
    ids=["skylake", "sapphire-rapids", "zen4", "zen5-without-ibs", "v3", "n1"],
)
def test_a_sound_machine_is_trusted_in_all_that_it_has(fake, machine, unchecked):
    document = validate(fake, machine)
    has = COUNTS | PRECISE | SKID | {"consistency", "branch-records", *machine.cores[0].nodes}
    assert having(document, "trusted") == has - unchecked
    assert having(document, "unchecked") == unchecked | MODEL
    assert replay(document, status=0) == document


@pytest.mark.parametrize(
    "machine",
    [alder_lake(), big_little(one_pmu=True), snapdragon_888()],
    ids=["intel", "arm", "888"],
)
def test_each_core_type_is_checked_in_time(fake, machine):
    document = validate(fake, machine)
    for core in set(machine.cores):
        assert having(document, "trusted", core.name) >= COUNTS | SKID | set(core.nodes[:2])
    assert document["seconds"] < 20


def test_a_fault_of_one_core_type_is_not_laid_on_the_other(fake):
    document = validate(fake, miswired(alder_lake(), 0x0071, 0x0074), status=1)
    assert "frontend_bound" in having(document, "wrong", "gracemont")
    assert not having(document, "wrong", "golden-cove")


def test_a_core_type_that_is_out_of_reach_is_unchecked(fake):
    document = validate(fake, alder_lake(allowed_cpus=[0, 1]))
    assert having(document, "trusted", "golden-cove") >= COUNTS
    assert not having(document, "trusted", "gracemont")


@pytest.mark.parametrize(
    "machine, config, counts_as, node, event",
    [
        (skylake(), 0x140014A3, 0x02A6, "memory_bound", "CYCLE_ACTIVITY.STALLS_MEM_ANY"),
        (sapphire_rapids(False), 0x10A4, 0x02A4, "memory_bound", "TOPDOWN.MEMORY_BOUND_SLOTS"),
        (
            zen4(),
            0x100001EA0,
            0x1000001A0,
            "backend_bound",
            "de_no_dispatch_per_slot.backend_stalls",
        ),
        (zen5(), 0x1000000C2, 0x00C1, "heavy_operations", "ex_ret_ucode_ops"),
        (zen4(), 0x1000000C2, 0x0076, "heavy_operations", "ex_ret_ucode_ops"),
        (sapphire_rapids(False), 0x019C, 0x003C, "frontend_bound", "IDQ_UOPS_NOT_DELIVERED.CORE"),
        (neoverse("v2"), 0x3E, 0x3D, "frontend_bound", "STALL_SLOT_FRONTEND"),
        (neoverse("v3"), 0x8164, 0x816A, "memory_bound", "STALL_BACKEND_MEMBOUND"),
    ],
    ids=["skylake", "sapphire-rapids", "zen4", "zen5", "above-its-parent", "shared", "v2", "v3"],
)
def test_an_encoding_that_counts_another_event_is_named(
    fake, machine, config, counts_as, node, event
):
    document = validate(fake, miswired(machine, config, counts_as), status=1)
    assert check_of(document, node)["status"] == "wrong"
    assert event in check_of(document, node)["suspects"]
    assert having(document, "trusted") >= COUNTS | SKID
    saved = json.dumps(document)
    text = whystall("doctor", "--validate", "-", stdin=saved, status=1).stdout
    assert f"{event} ({config:#x})" in " ".join(text.split())


def test_a_wrong_encoding_in_a_core_file_is_named(fake, tmp_path):
    (tmp_path / "cores").mkdir()
    text = (ROOT / "cores" / "amd" / "zen4.core").read_text()
    wrong = "event ex_no_retire.load_not_complete event=0xa9\n"
    (tmp_path / "cores" / "zen4.core").write_text(text + wrong)
    document = validate(fake, zen4(), "--catalog", tmp_path / "cores", status=1)
    assert having(document, "wrong") - {"consistency"} == {"memory_bound", "core_bound"}
    assert "ex_no_retire.load_not_complete" in check_of(document, "memory_bound")["suspects"]
    assert set(check_of(document, "memory_bound")["suspects"]) <= {
        "ex_no_retire.load_not_complete",
        "ex_no_retire.not_complete",
    }
    assert str(tmp_path) not in json.dumps(document)


def test_a_node_below_a_wrong_one_is_not_trusted(fake):
    document = validate(fake, miswired(zen4(), 0x100001EA0, 0x100001EA0, 0.3), status=1)
    assert having(document, "wrong") == {"backend_bound", "consistency"}
    assert having(document, "unchecked") >= {"memory_bound", "core_bound"}


def test_a_count_that_is_doubled_is_wrong(fake):
    document = validate(fake, miswired(ice_lake(), 0x003C, 0x003C, 2.1), status=1)
    assert having(document, "wrong") & COUNTS == {"cycles"}


def test_a_figure_between_the_bounds_does_not_pass(fake):
    document = validate(fake, zen4(), mixes={"pointers": Mix.of(memory_bound=55, core_bound=40)})
    assert having(document, "unchecked") >= {"memory_bound", "core_bound"}


def test_a_busy_sibling_is_no_fault(fake):
    def halved(mix):
        leaves = {name: share / 2 for name, share in mix.shares().items() if name in vars(mix)}
        return replace(mix, **leaves | {"smt_contention": 50})

    document = validate(fake, zen4(), mixes={name: halved(mix) for name, mix in MIXES.items()})
    assert having(document, "trusted") >= {"retiring", "frontend_bound", "backend_bound"}


def test_a_dead_event_is_named_and_not_trusted(fake):
    check = check_of(validate(fake, neoverse("n1", dead=[0x24])), "backend_bound")
    assert check["status"] == "unchecked" and "STALL_BACKEND (dead" in check["finding"]


@pytest.mark.parametrize(
    "machine", [skylake(), zen4(version=614), neoverse("v2", spe=True)], ids=["pebs", "ibs", "spe"]
)
def test_precise_samples_on_the_next_instruction_are_wrong(fake, machine):
    document = validate(fake, machine, misplaced=1, status=1)
    assert having(document, "wrong") >= PRECISE
    assert having(document, "trusted") >= SKID


def test_skid_that_passes_the_next_branch_and_load_is_wrong(fake):
    document = validate(fake, skylake(), skid=5, status=1)
    assert having(document, "wrong") == SKID
    (landed,) = trial_of(document, "skid", "pointers")["landed"]
    assert landed["offset"] == loop_of("pointers")[7][0] - loop_of("pointers")[2][0]


def test_an_installed_program_needs_no_symbols(fake, tmp_path):
    tool("strip", "-o", tmp_path / "stripped", PROGRAM)
    document = validate(fake, skylake(), program=tmp_path / "stripped")
    assert having(document, "trusted") >= PRECISE | SKID | {"branch-records"}


def test_branch_records_without_predictions_are_checked_by_their_directions(fake):
    check = check_of(validate(fake, zen3(), status=None), "branch-records")
    assert check["status"] == "trusted" and "taken, by BRS" in check["finding"]


@pytest.mark.parametrize(
    "machine", [no_pmu(), zen4(paranoid=3), skylake(dead=True)], ids=["absent", "denied", "dead"]
)
def test_without_counters_or_a_model_nothing_passes(fake, machine):
    document = validate(fake, machine, status=3)
    assert {check["status"] for check in document["checks"]} == {"unchecked"}


def test_a_benchmark_that_fails_leaves_its_nodes_unchecked(fake):
    document = validate(fake, zen4(), endings={"far-jumps": 2})
    assert having(document, "unchecked") >= {"frontend_bound", "fetch_latency", "backend_bound"}
    assert "retiring" in having(document, "trusted")


@pytest.mark.parametrize("at", [0.5, 2.3], ids=["counting", "sampling"])
def test_an_interrupt_ends_it_and_saves_nothing(fake, tmp_path, at):
    words = ("doctor", "--validate", "-o", tmp_path / "out.json")
    done = fake.run(script(zen4(), signals=[Signal(at)]), *words, status=2)
    assert "interrupted" in done.stderr and not (tmp_path / "out.json").exists()


def test_no_trial_starts_once_time_is_out(fake):
    slow = Run(Task([Phase(9, MIXES["additions"])]))
    done = fake.run(zen4().script(slow), "doctor", "--validate", "--json", status=None)
    document = json.loads(done.stdout)
    assert document["seconds"] < 20
    assert "time ran out" in check_of(document, "retiring")["finding"]


def test_the_file_is_small_and_the_answer_is_shown_too(fake, tmp_path):
    release = {"/proc/sys/kernel/osrelease": "6.12.3-built-on-the-attic-box"}
    words = ("doctor", "--validate", "-o", tmp_path / "out.json")
    done = fake.run(script(skylake(files=release)), *words)
    assert re.search(r"^trusted +memory_bound ", done.stderr, re.M) and done.stdout == ""
    text = (tmp_path / "out.json").read_text()
    assert len(text) < 50_000 and "/" not in text
    assert json.loads(text)["kernel"] == "6.12.3" and "attic" not in text


def test_saved_counts_are_judged_anew(fake):
    document = validate(fake, zen4())
    for group in trial_of(document, "tree", "pointers")["groups"]:
        for name in filter(lambda name: "load_not_complete" in name, group["counts"]):
            group["counts"][name] //= 10
    assert having(replay(document, status=1), "wrong") == {"memory_bound", "core_bound"}


@pytest.mark.parametrize("name", sorted(COUNTS))
def test_each_count_is_held_against_its_known_value(fake, name):
    document = validate(fake, zen4())
    for benchmark in ("chain", "branches"):
        for group in trial_of(document, "counts", benchmark)["groups"]:
            for event in filter(lambda event: event.split(":")[0] == name, group["counts"]):
                group["counts"][event] //= 2
    assert having(replay(document, status=1), "wrong") == {name}


def modelled(document, factor=1.0, misread=()):
    """Gives the model the machine's true mixes, and `factor` times the true time."""
    for name in ("additions", "multiplies", "pointers", "branches"):
        trial = trial_of(document, "model", name)
        del trial["failure"]
        counts = {}
        for group in trial_of(document, "tree", name)["groups"]:
            counts |= {event: n / group["running"] for event, n in group["counts"].items()}
        percent = 100 * factor
        trial["windows"] = 10
        trial["ipc"] = counts["instructions"] / counts["cycles"] / factor
        trial["nodes"] = MIXES[dict(misread).get(name, name)].shares()
        trial["loop"] = {"seconds": 0.5, "percent": 98, "measured_ns": 1, "model_ns": factor}
        trial["loop"] |= {"explained_percent": percent, "low": percent - 5, "high": percent + 5}
        trial["loop"]["slots"] = NO_SLOTS
    return document


@pytest.mark.parametrize(
    "changes, wrong, unchecked",
    [
        ({}, set(), set()),
        ({"factor": 2.5}, {"model-clock", "model-counters"}, set()),
        ({"factor": 1.52}, set(), {"model-clock", "model-counters"}),
        ({"misread": {"pointers": "multiplies"}}, {"model-bottlenecks", "model-counters"}, set()),
    ],
    ids=["right", "slow", "doubtful", "misread"],
)
def test_the_model_is_held_against_the_clock_and_the_counters(fake, changes, wrong, unchecked):
    document = replay(modelled(validate(fake, zen4()), **changes))
    assert having(document, "wrong") == wrong
    assert having(document, "trusted") & MODEL == MODEL - wrong - unchecked


@pytest.mark.parametrize(
    "percent, guest, status", [(50, True, "unchecked"), (50, False, "wrong"), (25, True, "wrong")]
)
def test_a_shared_core_explains_half_the_pace_and_no_less(percent, guest, status):
    document = json.loads((FIXTURES / "validations" / "zen5-guest-no-pmu.json").read_text())
    document |= {"virtual_machine": guest, "smt_on": False}
    loop = trial_of(document, "model", "additions")["loop"]
    loop |= {"explained_percent": percent, "low": percent - 1, "high": percent + 1}
    assert check_of(replay(document), "model-clock")["status"] == status


@pytest.mark.parametrize("path", SAVED, ids=lambda path: path.stem)
def test_evidence_from_real_machines_keeps_its_verdicts(path):
    saved = json.loads(path.read_text())
    judged = replay(saved)
    for status in ("trusted", "wrong"):
        assert having(judged, status) == having(saved, status)


@pytest.mark.parametrize(
    "old, new, message",
    [
        ('"validation_format": 1', '"validation_format": 2', "newer than this whystall"),
        ('"validation_format"', '"format"', "is no saved validation"),
        ('"evidence": [', '"evidence": [[', "damaged JSON"),
        ('"kind": "model"', '"kind": "tree"', 'has a bad "core"'),
        ('"benchmark": "chain"', '"benchmark": "loop"', 'has a bad "benchmark"'),
    ],
)
def test_a_bad_file_gets_one_error(old, new, message):
    text = (FIXTURES / "validations" / "zen5-guest-no-pmu.json").read_text()
    assert message in error_line("doctor", "--validate", "-", stdin=text.replace(old, new))


@pytest.mark.parametrize("name", ["chain", *MIXES])
def test_each_benchmark_runs(name):
    cpu = min(os.sched_getaffinity(0))
    assert run(WHYSTALL, "--benchmark", name, cpu, 20, 0).stdout == ""


def test_this_machine_is_validated_and_not_named(tmp_path):
    home = tmp_path / "home-of-somebody"
    home.mkdir()
    env = {"HOME": str(home), "TMPDIR": str(home), "USER": "somebody"}
    env["LSAN_OPTIONS"] = "detect_leaks=0"
    done = whystall("doctor", "--validate", "-o", home / "out.json", env=env, status=None)
    assert done.returncode in (0, 1, 3), done.stderr
    text = (home / "out.json").read_text()
    document = json.loads(text)
    assert "/" not in text and "somebody" not in text
    words = set(re.findall(r"[\w.-]+", text)) - set(re.findall(r"[\w.-]+", SAVED[0].read_text()))
    assert not words & {socket.gethostname(), getpass.getuser()}
    assert json.dumps(replay(document, status=done.returncode)) == json.dumps(document)
    trial = trial_of(document, "model", "multiplies")
    if "failure" in trial or not trial["nodes"]:
        pytest.skip("run-ahead took no window here")
    # On any core, a chain of multiplications waits for its results.
    assert max(trial["nodes"], key=trial["nodes"].get) in ("backend_bound", "core_bound")


def test_windows_that_missed_the_benchmark_are_no_evidence():
    """A program with LeakSanitizer can be paused only until that has started."""
    env = {} if SANITIZED else {"LD_PRELOAD": "liblsan.so.0"}
    done = whystall("doctor", "--validate", "--json", env=env, status=None)
    document = json.loads(done.stdout)
    assert having(document, "unchecked") >= MODEL
    for name in ("additions", "multiplies", "pointers", "branches"):
        assert not trial_of(document, "model", name).get("nodes")
    assert replay(document, status=done.returncode) == document
