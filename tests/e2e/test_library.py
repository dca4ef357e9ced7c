"""libwhystall in real programs, on this kernel and under the simulator."""

import json
import os
import re
import resource
import subprocess

import pytest
from conftest import BUILD, EXAMPLES, ROOT, SANITIZED, by_path, percents, run, whystall
from pytest import approx
from simulated import needs_tracer, simulate

MARKED = BUILD / "marked"
SHARED_LIBRARY = BUILD / "libwhystall.so"
unsanitized = pytest.mark.skipif(SANITIZED, reason="the library needs the sanitizers' runtime")


def calls(regions):
    return {path: region["calls"] for path, region in regions.items()}


def stat(words, *arguments, **options):
    """The regions and the warnings. A list of words may have spaces in them."""
    words = words.split() if isinstance(words, str) else words
    done = whystall("stat", "--json", *arguments, "--", MARKED, *words, **options)
    document = json.loads(done.stderr)
    return by_path(document["results"][0]), " ".join(document["warnings"])


def faults(words):
    return stat(words, "-e", "page-faults:u")[0]


def reports(words, **options):
    """What the program read itself, each time."""
    done = run(MARKED, *words.split(), **options)
    assert done.stderr == ""
    return [json.loads(line) for line in done.stdout.splitlines()]


def own_calls(report):
    return {each["path"]: each["calls"] for each in report["regions"] if not each["thread"]}


def symbols(*arguments):
    lines = subprocess.check_output(["nm", *arguments], text=True).splitlines()
    return {line.split()[-1].split("@")[0] for line in lines if " " in line.strip()}


@unsanitized
def test_nested_regions_count_what_happened_within_them(may_measure):
    regions = faults("faults=300 repeat=3 +a faults=1000 +b faults=200 -b -a ] +b faults=50 -b")
    assert calls(regions) == {"a": 3, "a/b": 3, "b": 1}
    counted = {path: region["totals"]["page-faults:u"] for path, region in regions.items()}
    assert counted == approx({"a": 3600, "a/b": 600, "b": 50}, abs=12)


@unsanitized
def test_each_thread_counts_only_itself(may_measure):
    regions = faults("+main threads=4 +work faults=500 -work ] -main")
    assert calls(regions) == {"main": 1, "work": 4}
    counted = [thread["totals"]["page-faults:u"] for thread in regions["work"]["threads"]]
    assert counted == approx([500] * 4, abs=12)
    assert regions["main"]["totals"]["page-faults:u"] < 100


@unsanitized
def test_a_child_carries_on_in_its_parents_region_with_counters_of_its_own(may_measure):
    regions = faults("+a fork +b faults=2000 -b -a ] -a")
    assert calls(regions) == {"a": 1, "a/b": 1}
    assert regions["a/b"]["totals"]["page-faults:u"] == approx(2000, abs=20)
    assert stat("+a fork +b -b ] fork _exit ] fork -a ] -a")[1].count("Unbalanced") == 0


@unsanitized
def test_forking_while_other_threads_mark_loses_nothing():
    regions, _ = stat("threads=4 repeat=20 +a fork +b -b _exit ] repeat=50 +c -c ] -a ] ]")
    assert calls(regions) == {"a": 80, "a/b": 80, "a/c": 4000}


def test_a_sleeping_region_shows_as_off_the_cpu():
    regions, _ = stat("+wait sleep=50 -wait")
    assert regions["wait"]["seconds"] >= 0.05 > 2 * regions["wait"].get("on_cpu_seconds", 0)


@pytest.mark.parametrize(
    "words, expected, note",
    [
        ("-a -a +b -b", {"b": 1}, "2 calls of 'a': an end with no beginning"),
        ("+a +b -a", {"a": 1, "a/b": 1}, "1 call of 'b': no end, so it ended with"),
        ("+a", {"a": 1}, "1 call of 'a': no end, so it ended with"),
        ("threads=2 +a ] -a", {"a": 2}, "2 calls of 'a': no end, so it ended with"),
        ("+a -a +a _exit", {"a": 1}, "1 call of 'a': no end by the end of the run"),
        ("-load -Load +b -b", {"b": 1}, "2 calls of 'load' and 'Load': an end with no beginning"),
        (
            "+a +A -A -a +A -a",
            {"a": 1, "a/A": 1, "A": 1},
            "1 call of 'a': an end with no beginning",
        ),
        ("+a +b - - -", {"a": 1, "a/b": 1}, "1 call of '': an end with no beginning"),
    ],
)
def test_unbalanced_markers_are_reported(words, expected, note):
    regions, warnings = stat(words)
    assert calls(regions) == expected and note in warnings


def test_thread_names_that_differ_only_in_case_are_two(tmp_path):
    lower, upper = tmp_path / "worker", tmp_path / "Worker"
    lower.symlink_to(MARKED)
    upper.symlink_to(MARKED)
    # exec changes a thread's name, and keeps its ID.
    regions, _ = stat(["exec", lower, "+a", "-a", "exec", upper, "+a", "-a", "+a", "-a"])
    threads = {each["name"].split("-")[0]: each["calls"] for each in regions["a"]["threads"]}
    assert threads == {"worker": 1, "Worker": 2}


def test_regions_survive_a_crash():
    regions, _ = stat("repeat=7 +a -a ] abort", status=134)
    assert calls(regions) == {"a": 7}


def test_runaway_nesting_and_names_are_bounded():
    regions, warnings = stat("repeat=100 +a ] repeat=100 -a ] +b -b")
    assert len(regions) == 33 and regions["b"]["depth"] == 0
    assert "68 calls of regions were left out" in warnings and "Unbalanced" not in warnings
    regions, warnings = stat([f"{sign}{number}" for number in range(1100) for sign in "+-"])
    assert len(regions) == 1024 and "76 calls of regions were left out" in warnings


def test_threads_that_come_and_go_leave_nothing_behind():
    words = "start +a -a descriptors repeat=40 threads=8 +a -a ] ] descriptors read"
    before, after, report = reports(words)
    assert before == after and own_calls(report) == {"a": 321}
    threads = {each["thread"]: each["calls"] for each in report["regions"] if each["thread"]}
    assert len(threads) == 65 and threads["other threads"] == 321 - 64


def test_the_program_keeps_half_of_its_descriptors():
    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (24, 24))

    (report,) = reports("start threads=40 +a sleep=300 -a ] read", preexec_fn=limit)
    notes = " ".join(report["notes"])
    assert own_calls(report) == {"a": 40}
    assert "raise `ulimit -n`" in notes or "Fix:" in notes


def test_reading_while_other_threads_mark():
    *during, last = reports("start threads=3 repeat=3000 +a -a ] read ] read")
    assert all(3000 <= own_calls(report)["a"] <= 9000 for report in during) and len(during) == 3
    assert own_calls(last) == {"a": 9000}


def test_a_child_reads_only_its_own_regions():
    child, parent = reports("start +a -a fork +b -b read ] read")
    assert (own_calls(child), own_calls(parent)) == ({"b": 1}, {"a": 1})


def test_a_harness_works_under_whystall_too():
    done = whystall("stat", "--json", "--", MARKED, "+a", "-a", "start", "+a", "-a", "read")
    assert own_calls(json.loads(done.stdout)) == {"a": 2}
    assert calls(by_path(json.loads(done.stderr)["results"][0])) == {"a": 2}


@pytest.mark.parametrize("key", [None, "", "nonsense"])
def test_markers_do_nothing_while_nothing_measures(key):
    env = None if key is None else {"WHYSTALL_REGIONS": key}
    before, after, report = reports("descriptors +a -b -a descriptors read", env=env)
    assert before == after and report["regions"] == []
    assert "whystall_start()" in report["notes"][0]


def test_the_key_of_a_run_that_has_ended_is_ignored():
    key = whystall("stat", "--", "printenv", "WHYSTALL_REGIONS").stdout.strip()
    (report,) = reports("+a -a read", env={"WHYSTALL_REGIONS": key})
    assert len(key) == 16 and report["regions"] == []


def test_names_stay_text(tmp_path):
    name = '=\x1b[2J"é\n</script>'
    long = "x" * 300
    words = [f"+{name}", f"-{name}", f"+{long}", f"-{long}", "+A", "-A", "+a", "-a", f"-{name}"]
    assert list(stat(words)[0]) == [name, long[:127], "A", "a"]
    for form in ([], ["--csv"]):
        text = whystall("stat", "-v", *form, "--", MARKED, *words).stderr
        assert "\x1b" not in text and "\\x1b[2J" in text


def test_only_the_headers_names_are_visible():
    declared = set(re.findall(r"(whystall_\w+)\(", (ROOT / "include/whystall.h").read_text()))
    assert symbols("-g", "--defined-only", BUILD / "libwhystall.a") == declared
    assert symbols("-D", "--defined-only", SHARED_LIBRARY) == declared | {"WHYSTALL_0.1"}


@pytest.mark.skipif(SANITIZED, reason="the sanitizers keep code that nothing calls")
def test_nothing_in_it_can_print_exit_or_signal():
    forbidden = r"stdout|stderr|puts|printf|perror|write|_?exit|abort|__assert.*|raise|kill|sig.*"
    needed = symbols("-D", "-u", SHARED_LIBRARY)
    assert "syscall" in needed
    assert [name for name in needed if re.fullmatch(forbidden, name)] == []


@unsanitized
def test_the_header_serves_old_c_and_cpp_with_the_shared_library(tmp_path):
    flags = ["-Wall", "-Wextra", "-Werror", "-pedantic", "-I", ROOT / "include"]
    run("cc", *flags, "-std=c99", "-fsyntax-only", "-xc", ROOT / "include/whystall.h")
    source = """#include <whystall.h>
        int main() { try { whystall::scope outer("a"); throw 1; } catch (int) {} }"""
    linking = ["-o", tmp_path / "program", "-L", BUILD, "-lwhystall", f"-Wl,-rpath,{BUILD}"]
    run("g++", *flags, "-std=c++11", "-xc++", "-", *linking, stdin=source)
    done = whystall("stat", "--json", "--", tmp_path / "program")
    assert calls(by_path(json.loads(done.stderr)["results"][0])) == {"a": 1}
    assert "Unbalanced" not in done.stderr


@unsanitized
def test_a_thread_outlives_a_plugin_that_holds_the_static_library(tmp_path):
    plugin = """#include <whystall.h>
        void work(void) { whystall_region_begin("a"); whystall_region_end("a"); }"""
    host = """#include <dlfcn.h>
        #include <pthread.h>
        static pthread_barrier_t step;
        static void *call(void *work) {
            ((void (*)(void))work)();
            pthread_barrier_wait(&step), pthread_barrier_wait(&step);
            return 0;
        }
        int main(void) {
            pthread_t thread;
            void *plugin = dlopen("./plugin.so", RTLD_NOW);
            pthread_barrier_init(&step, 0, 2);
            pthread_create(&thread, 0, call, dlsym(plugin, "work"));
            pthread_barrier_wait(&step), dlclose(plugin), pthread_barrier_wait(&step);
            return pthread_join(thread, 0);
        }"""
    linking = ["-xnone", BUILD / "libwhystall.a", "-ljansson", "-lm", "-o", tmp_path / "plugin.so"]
    run("cc", "-shared", "-fPIC", "-I", ROOT / "include", "-xc", "-", *linking, stdin=plugin)
    run("cc", "-pthread", "-xc", "-", "-ldl", "-o", tmp_path / "host", stdin=host)
    done = whystall("stat", "--json", "--", "./host", cwd=tmp_path)
    assert calls(by_path(json.loads(done.stderr)["results"][0])) == {"a": 1}


def simulated(tmp_path, words, *arguments):
    model = "neoverse-v1" if os.uname().machine == "aarch64" else "zen3"
    return by_path(simulate(tmp_path, "--cpu", model, *arguments, "--", MARKED, *words.split())[0])


@needs_tracer
@unsanitized
class TestSimulated:
    def test_the_examples_steps_get_their_own_verdicts(self, tmp_path):
        result, _ = simulate(tmp_path, "--", EXAMPLES / "regions")
        regions = by_path(result)
        assert calls(regions) == {"round": 40, "round/generate": 40, "round/filter": 40}
        assert regions["round/generate"]["verdict"] == ["backend_bound", "core_bound"]
        assert regions["round/filter"]["verdict"] == ["bad_speculation", "branch_mispredicts"]
        assert regions["round"]["nodes"]["retiring"]["quality"] == "simulated"
        again = json.loads(whystall("report", "--json", tmp_path / "result.json").stdout)
        assert again["results"][0]["regions"] == result["regions"]

    def test_instructions_go_to_their_region_thread_and_process(self, tmp_path):
        words = "+a count=50000 +b count=25000 -b threads=2 +t count=75000 -t ] "
        regions = simulated(tmp_path, words + "fork +c count=100000 -c ] -a count=500000")
        counted = {path: region["totals"]["instructions"] for path, region in regions.items()}
        expected = {"a": 700_000, "a/b": 100_000, "t": 600_000, "a/c": 400_000}
        assert counted == approx(expected, rel=0.05)
        threads = [thread["totals"]["instructions"] for thread in regions["t"]["threads"]]
        assert threads == approx([300_000] * 2, rel=0.01)

    def test_windows_are_scaled_to_each_regions_instructions(self, tmp_path):
        regions = simulated(tmp_path, "repeat=100 +a count=750000 -a +b count=250000 -b ]")
        counted = {path: region["totals"]["instructions"] for path, region in regions.items()}
        assert counted == approx({"a": 300e6, "b": 100e6}, rel=0.002)

    def test_a_region_between_windows_has_no_figures(self, tmp_path):
        words = " ".join(f"count=10000000 +r{n} divide=1000 -r{n}" for n in range(5))
        missed = [each for each in simulated(tmp_path, words).values() if not percents(each)]
        assert missed
        for region in missed:
            assert "--every-instruction" in region["no_verdict_reason"]
            assert (region["calls"], region["seconds"]) == (1, None)

    def test_very_short_calls_are_marked(self, tmp_path):
        regions = simulated(tmp_path, "repeat=100 +a count=10 -a ]")
        assert "markers matter" in regions["a"]["nodes"]["retiring"]["notes"][0]
