"""`compare --run`: on the fake kernel's counters, on this machine, and in the simulator."""

import json
import random

import pytest
from binaries import on_x86
from compared import change, compare, words
from conftest import EXAMPLES, WHYSTALL, error_line, run, whystall
from guilty import library_for
from machines import Mix, Phase, Run, Signal, Task, neoverse, sapphire_rapids, zen4
from pytest import approx
from simulated import needs_tracer

G = 1e9
BOTH = ("--run", "true old", "--run", "true new")


def on_fake(fake, script, *arguments, **options):
    return json.loads(fake.run(script, "compare", "--json", *arguments, **options).stdout)


@pytest.mark.parametrize("machine", [sapphire_rapids(), zen4(), neoverse("v1")])
def test_repeats_give_intervals_nodes_and_functions(fake, tmp_path_factory, machine):
    code = library_for(machine, tmp_path_factory)
    runs = [
        code.task([code.phase("guess", 0.1), code.phase("chase", seconds + noise)])
        for noise in (-0.01, 0, 0.01)
        for seconds in (0.3, 0.1)
    ]
    said = on_fake(fake, machine.script(*runs), "-r", 3, *BOTH)
    assert fake.log["runs"] == 6
    assert [result["measurement"]["runs"] for result in said["results"]] == [3, 3]
    # Each has a standard error of 0.01 / sqrt(3) s, and t is 2.776 for 4 degrees.
    time, cycles = change(said, "time"), change(said, "cycles")
    assert (time["low"], time["high"]) == approx((-0.2227, -0.1773), abs=0.001)
    assert (cycles["difference"], cycles["significant"]) == (approx(-0.6 * G, rel=0.01), True)
    cost = change(said, "backend_bound", "cost")
    assert cost["difference"] == approx(-0.84 * 0.6 * G, rel=0.05) and cost["significant"]
    (moved,) = [each for each in said["changes"] if each["kind"] == "function"]
    assert (moved["name"], moved["percent"]) == ("chase", approx(-66.7, abs=2))


def test_a_stored_base_gates_a_command(fake, tmp_path):
    def runs(seconds):
        return zen4().script(*(Task([Phase(seconds + n / 1000, Mix())]) for n in range(4)))

    base = tmp_path / "base.json"
    fake.run(runs(0.2), "stat", "-r", 4, "-o", base, "true")
    arguments = ("compare", base, "--run", "true", "-r", 4, "--fail-if", "cycles>+3%")
    assert "Passed" in fake.run(runs(0.2), *arguments).stdout
    assert "FAILED: cycles>+3%: +9.9% in B" in fake.run(runs(0.22), *arguments, status=1).stdout


@pytest.mark.sweep
def test_the_gate_keeps_its_error_rate_on_identical_commands(fake, record_listing):
    rng, fired = random.Random(2), 0
    for _ in range(200):
        runs = (Task([Phase(rng.lognormvariate(-5, 0.1), Mix())]) for _ in range(10))
        flags = ("-r", 5, "-e", "cycles", "--fail-if", "cycles>0")
        done = fake.run(zen4().script(*runs), "compare", *flags, *BOTH, status=None)
        assert done.returncode < 2 or "within the noise" in done.stderr, done.stderr
        fired += done.returncode == 1
    record_listing([f"{fired} of 200"])
    assert 0 < fired <= 10


def test_an_interruption_keeps_the_whole_runs(fake):
    script = zen4().script(Task([Phase(0.1, Mix())]), signals=[Signal(0.55)])
    said = on_fake(fake, script, "-r", 10, *BOTH)
    assert [result["measurement"]["runs"] for result in said["results"]] == [3, 2]
    assert "B: Interrupted: this covers 2 of 10 runs." in said["warnings"]


def test_a_command_that_fails_is_an_error_unless_that_is_allowed(fake):
    task = Task([Phase(0.1, Mix())])
    script = zen4().script(task, Run(task, exit=3))
    assert "`true new` ended with status 3" in fake.run(script, "compare", *BOTH, status=2).stderr
    assert len(on_fake(fake, script, "--ignore-failure", *BOTH)["results"]) == 2


def test_commands_run_in_turn_with_their_words_and_off_standard_output(tmp_path):
    def command(word):
        return f"""sh -c 'echo "$0" | tee -a log' {word}"""

    flags = ("-r", 3, "--run", command('"a \\"b\\""'), "--run", command("c\\ d''"))
    done = whystall("compare", "--json", *flags, cwd=tmp_path)
    assert (tmp_path / "log").read_text() == done.stderr == 'a "b"\nc d\n' * 3
    assert change(json.loads(done.stdout), "time")["low"] is not None


def test_a_command_may_overwrite_the_program_that_an_earlier_one_ran(tmp_path):
    (tmp_path / "count.sh").write_text("i=0; while [ $i -lt 50000 ]; do i=$((i + 1)); done")
    command = ("--run", "sh -c 'cp /bin/sh copy && ./copy count.sh'")
    done = whystall("compare", "--json", "-r", 1, *command, *command, cwd=tmp_path)
    assert len(json.loads(done.stdout)["results"]) == 2


def test_a_saved_results_command_is_never_run(tmp_path):
    saved = tmp_path / "saved.json"
    whystall("stat", "-o", saved, "touch", tmp_path / "ran")
    (tmp_path / "ran").unlink()
    compare(saved, saved)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "arguments, cause",
    [
        (["--run", "a | b"], "'|' would mean nothing"),
        (["--run", 'a "$HOME"'], "'$' would mean nothing"),
        (["--run", "a 'b"], "is not closed"),
        (["--run", " "], "is empty"),
        (["--run", "A=1 b"], "put `env` before it"),
        (["--run", "./no-such-program"], "no-such-program"),
        (["no-such-file.json"], "no-such-file.json"),
        (["--run", "true", "-r", 2, "--source", "simulate"], "leave out -r"),
        (["--run", "true", "-o", "/nonexistent/out.json"], "/nonexistent/out.json"),
    ],
)
def test_a_fault_is_found_before_anything_runs(tmp_path, arguments, cause):
    assert cause in error_line("compare", "--run", "touch ran", *arguments, cwd=tmp_path)
    assert not (tmp_path / "ran").exists()


@on_x86
@needs_tracer
@pytest.mark.sweep
@pytest.mark.parametrize(
    "example, size, node, function",
    [
        ("cache-misses", 1, "memory_bound", "sum_list"),
        ("mispredictions", 2, "branch_mispredicts", "keep_large"),
        ("divide-chain", 1, "core_bound", "generate"),
        ("code-footprint", 10, "fetch_latency", "scramble"),
    ],
)
def test_each_fix_shrinks_its_node(example, size, node, function):
    runs = [
        word for end in ("", "-fixed") for word in ("--run", f"{EXAMPLES / example}{end} {size}")
    ]
    said = compare("--source", "simulate", "--cpu", "skylake", *runs)
    cost = change(said, node, "cost")
    assert cost["significant"] and cost["percent"] < -50
    assert (
        f"largest change is in {cost['label'].lower()}, down" in said["comparison"]["summary"][-1]
    )
    assert next(each for each in said["changes"] if each["kind"] == "function")["name"] == function


@on_x86
@needs_tracer
@pytest.mark.sweep
def test_simulated_compares_with_simulated_only(tmp_path):
    command = f"{EXAMPLES / 'divide-chain'} 1"
    same = compare(
        "--source", "simulate", "--run", command, "--run", command, "--fail-if", "cycles>+3%"
    )
    assert change(same, "cycles")["significant"] is False
    measured = tmp_path / "measured.json"
    whystall("stat", "-o", measured, *command.split())
    text = whystall("compare", measured, "--source", "simulate", "--run", command).stdout
    assert "simulated against measured" in words(text)


def test_an_interrupted_run_passes_no_gate(fake, tmp_path):
    whole, part = tmp_path / "whole.json", tmp_path / "part.json"
    task = Task([Phase(1, Mix())])
    fake.run(zen4().script(task), "stat", "-o", whole, "true")
    fake.run(zen4().script(task, signals=[Signal(0.5)]), "stat", "-o", part, "true", status=130)
    done = whystall("compare", whole, part, "--fail-if", "cycles>+3%", status=2)
    assert "a run that was interrupted" in done.stderr


def test_every_run_reads_the_same_input(tmp_path):
    flags = ("--source", "timer", "-r", 2, "--run", "cat", "--run", "cat -")
    (tmp_path / "input").write_text("line\n")
    script = f'exec "$0" compare "$@" < {tmp_path / "input"}'
    assert run("sh", "-c", script, WHYSTALL, *flags).stderr == "line\n" * 4
    assert whystall("compare", *flags, stdin="line\n").stderr == ""


@on_x86
@needs_tracer
def test_what_the_simulator_left_out_comes_first():
    flags = ("--source", "simulate", "--run", "true", "--run", "sleep 0.5")
    said = words(whystall("compare", *flags).stdout)
    assert said.count("asleep or waiting") == 1
    assert said.index("B: The program was asleep") < said.index("CPU time in user mode")
