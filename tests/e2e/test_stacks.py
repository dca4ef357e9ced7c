"""`run` takes call stacks. Each leaf of callers.c has one chain of callers, by construction."""

import gzip
import json
import os
import re
import resource
import shutil
import tempfile
from collections import Counter
from pathlib import Path

import machines
import pytest
from binaries import build, on_x86, symbols_of
from conftest import WHYSTALL, WORKLOADS, error_line, run, running, warnings, whystall
from denied import denying
from host import may_trace, permits_perf_events
from machines import Map, Mix, Phase, Site, Task
from pages import Document
from pytest import approx
from test_places import built

CUT = "[unknown]"
GCC = "gcc -pthread -fno-optimize-sibling-calls"
CHAINS = {
    "in_callback": "main sort compare repeat",
    "in_handler": "main take_signal handle repeat",
    "in_thread": "start_thread_work repeat",
    "in_child": "main fork_child repeat",
    "read_clock": "main repeat",
    "in_large_frame": "main large_frame repeat",
    "in_generated": "main run_foreign_code call_generated repeat",
    "in_interpreted": "main run_foreign_code call_generated _PyEval_EvalFrameDefault repeat",
    "without_rules": "main run_foreign_code repeat call_assembly",
}
DEEP = {f"in_{side}": f"main {side} {'descend ' * 80} repeat" for side in ("left", "right")}
OWN = {name for leaf, chain in (CHAINS | DEEP).items() for name in [leaf, *chain.split()]}
SECRET = bytes(ord("A") + i * 7 % 26 for i in range(26))
# A loaded machine leaves the ptrace timer fewer samples, and may need the longer ones.
MILLISECONDS = 20, 80, 320, 1280

needs_perf_events = pytest.mark.skipif(not permits_perf_events(), reason="perf events are denied")
needs_ptrace = pytest.mark.skipif(not may_trace(True), reason="Yama forbids ptrace")


@pytest.fixture(scope="module")
def program():
    """Unlike pytest's own, its directory is open to every user."""
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o777)
        shutil.copy(WHYSTALL, name)
        yield build(Path(name) / "callers", f"{GCC} -fomit-frame-pointer", "callers.c")


def parse(folded):
    """The samples of each stack, without its command."""
    stacks = Counter()
    for line in folded.splitlines():
        stack, samples = line.rsplit(" ", 1)
        stacks[tuple(stack.split(";")[1:])] += int(samples)
    return stacks


def stacks_of(directory, *arguments, program=WHYSTALL, **options):
    with tempfile.TemporaryDirectory(dir=directory) as name:
        os.chmod(name, 0o777)
        said = run(program, "-o", f"{name}/x.folded", *arguments, **options).stderr
        return parse(Path(name, "x.folded").read_text()), " ".join(said.split())


def whole_chains(stacks):
    """The leaves that had a whole stack. Any other stack must be marked, and right so far."""
    whole = set()
    for stack in stacks:
        *callers, leaf = ["", *(name for name in stack if name in OWN)]
        expected = (CHAINS | DEEP).get(leaf, "").split()
        if expected and stack[0] == CUT:
            assert callers[1:] == expected[len(expected) + 1 - len(callers) :], stack
        elif expected:
            assert callers[1:] == expected, stack
            whole.add(leaf)
    return whole


@on_x86
@pytest.mark.parametrize(
    "source, denied",
    [
        pytest.param("timer", None, marks=needs_perf_events),
        pytest.param("runahead", None, marks=[needs_perf_events, needs_ptrace]),
        pytest.param("runahead", "perf_event_open", marks=needs_ptrace),
    ],
)
def test_each_source_finds_every_chain_without_frame_pointers(program, source, denied):
    options = dict(program=program.parent / "whystall", preexec_fn=denied and denying(denied))
    for length in MILLISECONDS:
        stacks, said = stacks_of(program.parent, "--source", source, program, length, **options)
        cut = sum(count for stack, count in stacks.items() if stack[0] == CUT and stack[-1] in DEEP)
        if whole_chains(stacks) == set(CHAINS) and cut and "were cut" in said:
            break
    assert whole_chains(stacks) == set(CHAINS) and cut
    assert re.search(r"\d+% of the time has call stacks that were cut", said)
    assert not any(stack[-2:] == ("[kernel]", "[kernel]") for stack in stacks)


@on_x86
@needs_perf_events
def test_frame_pointers_reach_beyond_the_copy(tmp_path):
    program = build(tmp_path / "callers", f"{GCC} -fno-omit-frame-pointer", "callers.c")
    stacks, _ = stacks_of(tmp_path, "--source", "timer", program, 30)
    whole_chains(stacks)
    for leaf in DEEP:
        assert any("main" in stack and leaf in stack for stack in stacks)


@needs_perf_events
def test_a_stack_that_reaches_main_is_not_said_to_be_cut(tmp_path):
    program = build(tmp_path / "large-main", GCC, "large_main.c")
    stacks, said = stacks_of(tmp_path, "--source", "timer", program)
    assert stacks.most_common(1)[0][0][-2:] == ("main", "add_up")
    assert "were cut" not in said


@needs_perf_events
def test_an_attached_process_has_stacks(program):
    with running(program, 1000000) as process:
        for length in MILLISECONDS:
            command = "--source", "timer", "-p", process.pid, "--", "sleep", length / 200
            if "in_callback" in whole_chains(stacks_of(program.parent, *command)[0]):
                return
    pytest.fail("no stack was whole")


SWITCHES_IN_GO = """package main

//go:noinline
func leaf(n int) int {
    for i := 0; i < 4000; i++ {
        n = n*n + i
    }
    return n
}

//go:noinline
func work(done chan int) {
    sum := 0
    for i := 0; i < 20000; i++ {
        sum += len(make([]int, 5000+i%2))
        sum += leaf(i)
    }
    done <- sum
}

func main() {
    done := make(chan int)
    go work(done)
    <-done
}
"""


@on_x86
@needs_perf_events
def test_goroutines_keep_their_callers_on_the_system_stack(tmp_path):
    program = built(tmp_path, "app.go", SWITCHES_IN_GO, "go", "build")
    stacks, _ = stacks_of(tmp_path, "--source", "timer", program)
    in_leaf = {stack for stack in stacks if stack[-1] == "main.leaf" and stack[0] != CUT}
    assert {stack[-2] for stack in in_leaf} == {"main.work"}
    assert all(stack[0].startswith("runtime.goexit") for stack in in_leaf)
    switched = [stack for stack in stacks if "runtime.(*mheap).allocSpan" in stack]
    assert not switched or any("runtime.mallocgc" in stack for stack in switched)


@pytest.fixture(scope="module")
def saved(program, may_measure):
    """A result, and a copy of its temporary recording as it was when the program ended."""
    directory = program.parent
    script = (
        f"{program} 30; for file in /proc/$PPID/fd/*; do case $(readlink $file) in "
        f"{directory}/whystall-*) stat -Lc %a $file; cat $file >{directory}/recording;; esac; done"
    )
    command = "--source", "timer", "-o", directory / "saved.json", "sh", "-c", script
    assert whystall(*command, env={"TMPDIR": str(directory)}).stdout == "600\n"
    return directory / "saved.json"


def test_no_file_gets_the_contents_of_a_stack(saved):
    recording = (saved.parent / "recording").read_bytes()
    assert b"callers" in recording and SECRET[:8] not in recording
    assert SECRET[:8] not in saved.read_bytes()


def test_a_saved_result_gives_every_view_of_its_stacks(saved, tmp_path):
    def folded(*options):
        return parse(whystall("report", "--folded", *options, saved).stdout)

    assert whole_chains(folded()) >= {"in_callback", "in_thread", "in_child"}
    filtered = folded("--dsos", "callers")
    assert "in_callback" in whole_chains(filtered) and filtered.total() < folded().total()
    # Time without samples is no whole number of periods, so rounding can move a sample.
    assert set((filtered - folded()).values()) <= {1}
    (result,) = json.loads(whystall("report", "--json", "--children", saved).stdout)["results"]
    rows = {row["name"]: row["children"]["samples"] for row in result["functions"]}
    assert rows["sort"] == approx(
        sum(count for stack, count in folded().items() if "sort" in stack), abs=1
    )
    whystall("report", "-o", tmp_path / "x.pb.gz", saved)
    assert b"take_signal" in gzip.decompress((tmp_path / "x.pb.gz").read_bytes())
    whystall("report", "-o", tmp_path / "x.html", saved)
    assert any("take_signal" in each["text"] for each in Document(tmp_path / "x.html").elements)
    (result,) = json.loads(whystall("report", "--json", "--mine", "sort", saved).stdout)["results"]
    assert "sort" in [line["function"] for line in result["lines"] if line["percent"] > 2]
    assert "were cut before" in warnings(result)


def with_profile(saved, path, **members):
    document = json.loads(saved.read_text())
    holder = document if "profile" in document else document["results"][0]
    holder["profile"] |= members
    path.write_text(json.dumps(document))
    return path


@pytest.mark.parametrize(
    "key, members",
    [
        ("frames", dict(frames=["1 0 5"])),
        ("frames", dict(frames=["0 99999 5"])),
        ("frames", dict(frames=["0 0 5", "0 0 5"])),
        ("frames", dict(frames=[f"{i} 0 5" for i in range(5000)])),
        ("samples", dict(frames=["0 0 5"], samples=["0 0 0 0 1 1 2"], waits=[])),
        (
            "samples",
            dict(
                frames=[f"{i} 0 5" for i in range(4000)],
                samples=[f"0 0 0 0 1 1 {4000 - i}" for i in range(4000)] * 2,
                waits=[],
            ),
        ),
        ("waits", dict(waits=["0 0 600000", "0 1 600000"])),
    ],
)
def test_hostile_stacks_are_refused(saved, tmp_path, key, members):
    assert key in error_line("report", with_profile(saved, tmp_path / "x.json", **members))


@needs_perf_events
def test_waits_are_saved_with_their_callers(tmp_path):
    source = "#include <unistd.h>\nvoid nap(void) { usleep(300000); }\nint main() { nap(); }\n"
    whystall("-o", tmp_path / "x.json", built(tmp_path, "app.c", source, "gcc", "-g"))

    def asleep(*options):
        said = json.loads(whystall("report", "--json", *options, tmp_path / "x.json").stdout)
        lines = said["results"][0]["lines"]
        return sum(line["percent"] for line in lines if line["function"] in ("nap", "main"))

    assert asleep("--mine", "main") == approx(asleep(), abs=0.1)


@needs_perf_events
def test_they_can_be_turned_off(program):
    stacks, _ = stacks_of(program.parent, "--source", "timer", "--call-graph", "none", program, 5)
    assert stacks and not any("repeat" in stack[:-1] for stack in stacks)
    assert "dwarf or none" in error_line("--call-graph", "lbr", "true", status=125)


BASE = 0x555500000000


def scripted(*phases):
    """Each phase is its seconds, a function of `workloads`, and those that called it."""
    entries = {name: BASE + symbol.address for name, symbol in symbols_of(WORKLOADS).items()}

    def site(leaf, callers):
        # At a function's first byte, its return address is at the top of the stack.
        return Site(entries[leaf], callers=[entries[name] + 1 for name in callers] + [0])

    status = WORKLOADS.stat()
    return Task(
        [Phase(seconds, Mix(), sites=[site(leaf, callers)]) for seconds, leaf, callers in phases],
        maps=[Map(str(WORKLOADS), BASE, status.st_size, inode=status.st_ino)],
    )


@on_x86
@pytest.mark.parametrize("machine", [machines.sapphire_rapids(), machines.zen4(root=True)])
def test_the_sampler_of_cycles_has_stacks(fake, tmp_path, machine):
    script = machine.script(scripted((0.3, "count", ["main"]), (0.1, "count", ["retire", "main"])))
    fake.run(script, "-o", tmp_path / "x.folded", "--", "./program")
    stacks = parse((tmp_path / "x.folded").read_text())
    shares = {"retire" in stack: count / stacks.total() for stack, count in stacks.items()}
    assert {stack[0] for stack in stacks} == {"main"}
    assert shares == approx({False: 0.75, True: 0.25}, abs=0.02)


@on_x86
@pytest.mark.sweep
def test_a_long_run_is_thinned_and_keeps_its_shares(fake, tmp_path):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (160 << 20,) * 2)

    # Unthinned, these samples would take 320 MB.
    task = scripted((10, "count", ["main"] * 1000), (30, "retire", ["main"] * 1000))
    command = "--json", "-F", 1000, "--", "./program"
    done = fake.run(machines.no_pmu().script(task), *command, preexec_fn=limit_files)
    (result,) = json.loads(done.stderr)["results"]
    assert "samples end" not in done.stderr
    assert result["functions"][0]["name"] == "retire"
    assert result["functions"][0]["percent"] == approx(75, abs=20)
