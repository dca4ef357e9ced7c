"""perf's --control protocol, on the fake kernel's counters and on real software events."""

import json
import os
import shutil

import pytest
from conftest import WHYSTALL, error_line, run, whystall
from guilty import library_for
from machines import Mix, Phase, Signal, Task, neoverse, sapphire_rapids, zen4
from pytest import approx

SETUP = Mix.of(branch_mispredicts=70)
WORK = Mix.of(light_operations=8, heavy_operations=2, memory_bound=75)
# Touches so many new pages between each two commands, and waits for each acknowledgement.
CLIENT = """
import mmap, os, sys
control, ack = (os.open(path, os.O_RDWR) for path in sys.argv[1:3])
for step in sys.argv[3:]:
    if step.isdigit():
        pages = mmap.mmap(-1, 4096 * int(step))
        for page in range(int(step)):
            pages[4096 * page] = 1
    else:
        os.write(control, step.encode() + b"\\n")
        assert os.read(ack, 5) == b"ack\\n\\0"
"""
STEPS = (9000, "enable", 1000, "disable", 9000, "enable", "enable", 2000, "disable", 9000)


@pytest.fixture
def fifos(tmp_path):
    paths = [tmp_path / "control", tmp_path / "ack"]
    for path in paths:
        os.mkfifo(path)
    return paths


def controlled(fifos, *steps):
    return (
        "--control",
        f"fifo:{fifos[0]},{fifos[1]}",
        "--",
        "/usr/bin/python3",
        "-Ic",
        CLIENT,
        *fifos,
        *steps,
    )


def orders(fifo, *times):
    words = ["enable\n", "disable\n"] * len(times)
    return [Signal(time, path=str(fifo), text=word) for time, word in zip(times, words)]


@pytest.mark.parametrize("machine", [sapphire_rapids(), zen4(), neoverse("v2")])
def test_only_the_enabled_stretches_make_the_tree_and_the_time(fake, fifos, machine):
    task = Task([Phase(1, SETUP), Phase(0.5, WORK)] * 2 + [Phase(1, SETUP)])
    script = machine.script(task, signals=orders(fifos[0], 1, 1.5, 2.5, 3))
    (result,) = fake.stat(script, "-D", -1, "--control", f"fifo:{fifos[0]}")
    (truth,) = machine.truth(Task([Phase(1, WORK)])).values()
    assert result["nodes"]["backend_bound"]["percent"] == approx(truth["backend_bound"], abs=0.5)
    assert result["metrics"]["ipc"] == approx(truth["ipc"], rel=0.01)
    assert result["metrics"]["elapsed_seconds"] == approx(1, rel=0.001)


def test_the_main_job_samples_only_while_enabled(fake, fifos, tmp_path_factory):
    machine = zen4()
    code = library_for(machine, tmp_path_factory)
    task = code.task([code.phase("guess", 1), code.phase("chase", 0.5)] * 2)
    script = machine.script(task, signals=orders(fifos[0], 1, 1.5, 2.5))
    done = fake.run(script, "--json", "-D", -1, "--control", f"fifo:{fifos[0]}", "--", "true")
    (result,) = json.loads(done.stderr)["results"]
    assert [function["name"] for function in result["functions"]] == ["chase"]


def test_a_pause_is_no_lost_time_slice_to_a_sampler(fake, fifos, tmp_path):
    machine = zen4()
    script = machine.script(Task([Phase(3, WORK)]), signals=orders(fifos[0], 1, 1.25, 2, 2.25))
    flags = ("-D", -1, "--control", f"fifo:{fifos[0]}", "-F", 1000, "-o", tmp_path / "perf.data")
    assert "had a counter" not in fake.run(script, "record", *flags, "true").stderr
    assert samples_in(tmp_path / "perf.data") == approx(500, rel=0.05)


def samples_in(path):
    return json.loads(whystall("report", "--json", path).stdout)["results"][0]["samples"]["records"]


def test_record_can_start_late(fake, tmp_path):
    script = zen4().script(Task([Phase(1, WORK)]))
    fake.run(script, "record", "-D", 700, "-F", 1000, "-o", tmp_path / "perf.data", "true")
    assert samples_in(tmp_path / "perf.data") == approx(300, rel=0.05)


def faults_of(done):
    return json.loads(done.stderr)["results"][0]["totals"]["page-faults"]


def test_stat_counts_what_perf_does(fifos):
    flags = ("stat", "-e", "page-faults", "-D", -1)
    assert faults_of(whystall(*flags, "--json", *controlled(fifos, *STEPS))) == approx(3000, abs=50)
    if shutil.which("perf"):
        theirs = run("perf", *flags, "-x", ",", *controlled(fifos, *STEPS)).stderr
        assert int(theirs.splitlines()[-1].split(",")[0]) == approx(3000, abs=50)


def test_descriptors_work_as_fifos_do(fifos):
    command = controlled(fifos, *STEPS)[2:]
    script = f'exec "$0" "$@" 7<>{fifos[0]} 8<>{fifos[1]}'
    flags = ("stat", "--json", "-e", "page-faults", "-D", -1, "--control", "fd:7,8")
    assert faults_of(run("sh", "-c", script, WHYSTALL, *flags, *command)) == approx(3000, abs=50)


@pytest.mark.parametrize("name", ["", " page-faults"])
def test_record_samples_only_while_enabled(fifos, tmp_path, name):
    steps = [step + name if isinstance(step, str) else step for step in STEPS]
    flags = ("-e", "page-faults", "-c", 1, "-D", -1, "-o", tmp_path / "perf.data")
    done = whystall("record", *flags, *controlled(fifos, "ping", "evlist", "snapshot", *steps))
    assert samples_in(tmp_path / "perf.data") == approx(3000, abs=50)
    assert "\npage-faults" in done.stderr and "ignored 'snapshot'" in done.stderr


def test_stop_ends_the_recording_and_the_command(fifos, tmp_path):
    script = f"echo stop > {fifos[0]}; exec sleep 600"
    flags = ("--control", f"fifo:{fifos[0]}", "-o", tmp_path / "perf.data")
    whystall("record", *flags, "--", "sh", "-c", script, status=143)
    assert whystall("report", "--dump", tmp_path / "perf.data").stderr == ""


def test_what_was_never_enabled_or_not_understood_is_said(fifos):
    said = whystall("stat", "-D", -1, *controlled(fifos, "enable cycles", "\x1b[2J")).stderr
    assert "never said enable" in said and "ignored 'enable cycles'" in said
    assert "\x1b" not in said


def test_bad_arguments_are_refused(fifos, tmp_path):
    (tmp_path / "plain").touch()
    for flags, words in [
        (("-D", -1), "add --control"),
        (("--control", "pipe"), "fifo:CONTROL"),
        (("--control", f"fifo:{tmp_path / 'plain'}"), "mkfifo"),
        (("--control", f"fifo:{fifos[0]},{fifos[0]}"), "give two pipes"),
        (("--control", "fd:99"), "open for reading"),
    ]:
        assert words in error_line("stat", *flags, "--", "echo", "ran", status=125)
