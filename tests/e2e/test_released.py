"""The files that a released version wrote still open whole. See fixtures/released/README.md."""

import csv
import json

import pytest
from conftest import FIXTURES, percents, released, report, whystall
from guilty import MIXES
from machines.workload import LEVEL_1
from pages import Document
from pytest import approx
from recorded import Recording, needs_perf, perf_rows

RELEASED = FIXTURES / "released"
# Each saved result, and words of its own that every report of it must show.
RESULTS = {
    "simulated": ["keep_large"],
    "simulated-regions": ["regions.c"],
    "timer": ["keep_large"],
    "run-trees": ["guess", "chase"],
    "run-branches": ["guess"],
    "run-loads": ["chase"],
    "stat-intervals": ["./demo"],
    "stat-repeats": ["./demo"],
    "stat-slower": ["./demo"],
    "stat-threads": ["main-5000", "worker-5001"],
    "stat-hybrid": ["cpu_core", "cpu_atom"],
    "imported": ["perf-stat.csv"],
    "stacks": ["brief", "guess", "chase"],
    "sorted": ["guilty-x86_64-linux-gnu.so.s:"],
    "rank-0": ["./demo"],
    "rank-1": ["./demo"],
    "ranks-merged": ["./demo"],
    "compared": ["stat-repeats.json", "stat-slower.json"],
}
RECORDINGS = ["stacks.data", "topdown.data"]


def open_saved(directory, name, *arguments):
    (directory / f"{name}.json").write_text(released(name))
    command = ["compare", "--fail-if", "cycles>+50%"] if name == "compared" else ["report"]
    return whystall(*command, *arguments, f"{name}.json", cwd=directory).stdout


def losses(old, new, path=""):
    """Where `new` lacks or changes a value of `old`. It may have more keys."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in old.items():
            if key in new:
                yield from losses(value, new[key], f"{path}/{key}")
            else:
                yield f"{path}/{key} is missing"
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new)):
            yield from losses(*pair, f"{path}/{index}")
    elif old != new or isinstance(old, bool) != isinstance(new, bool):
        yield f"{path} was {old!r:.80}, and is {new!r:.80}"


def test_every_stored_result_is_tested():
    assert {path.name.split(".")[0] for path in RELEASED.glob("*.json*")} == set(RESULTS)


@pytest.mark.parametrize("name", RESULTS)
def test_a_result_is_written_again_whole(tmp_path, name):
    again = json.loads(open_saved(tmp_path, name, "--json"))
    assert list(losses(json.loads(released(name)), again)) == []


@pytest.mark.parametrize("name", RESULTS)
def test_a_result_renders(tmp_path, name):
    text, table = open_saved(tmp_path, name), open_saved(tmp_path, name, "--csv")
    assert len({len(row) for row in csv.reader(table.splitlines())}) == 1
    open_saved(tmp_path, name, "-o", "page.html")
    page = " ".join(element["text"] for element in Document(tmp_path / "page.html").elements)
    for word in RESULTS[name]:
        assert word in text and word in table and word in page, word


def test_regions_render(tmp_path):
    """Only as text and CSV, since the page leaves regions out."""
    text = open_saved(tmp_path, "simulated-regions")
    table = open_saved(tmp_path, "simulated-regions", "--csv")
    for region in ("round", "generate", "filter"):
        assert region in text and region in table


def test_two_ranks_merge_as_they_did():
    merged = whystall("report", "--json", "rank-0.json", "rank-1.json", cwd=RELEASED).stdout
    assert list(losses(json.loads(released("ranks-merged")), json.loads(merged))) == []


def recorded(name):
    (result,) = json.loads(whystall("report", "--json", RELEASED / name).stdout)["results"]
    return result


def samples_by_event(result):
    events = result["samples"]["events"]
    return {event["name"]: event["samples"] for event in events if event["samples"]}


@pytest.mark.parametrize("name", RECORDINGS)
def test_a_recording_keeps_its_samples_and_its_own_header_feature(name):
    header = (RELEASED / name).read_bytes()[:104]
    assert int.from_bytes(header[72:], "little") >> 127 & 1
    result = recorded(name)
    events = Recording(RELEASED / name).events
    assert samples_by_event(result) == {key: len(event.samples) for key, event in events.items()}
    # perf's own features have no place for the time for which an event ran: 40 ms, as scripted.
    sampled = [event for event in result["samples"]["events"] if event["samples"]]
    assert {(event["enabled"], event["running"]) for event in sampled} == {(40e6, 40e6)}
    assert result["cpu"] == "sapphire-rapids"


@needs_perf
@pytest.mark.parametrize("name", RECORDINGS)
def test_perf_finds_the_same_samples(name):
    rows = perf_rows(RELEASED / name, "event")
    counts = {event.rstrip(":"): count for (event,), count in rows.items()}
    assert samples_by_event(recorded(name)) == counts


def test_a_recording_gives_the_scripted_stacks():
    """30 ms and 10 ms at 3 GHz under one caller, with a sample in a million cycles."""
    lines = whystall("report", "--folded", RELEASED / "stacks.data").stdout.splitlines()
    stacks = {int(count): stack.split(";") for stack, count in map(str.split, lines)}
    assert sorted(stacks) == [30, 90] and len(stacks[30]) == 3
    assert stacks[30][:2] == stacks[90][:2] and stacks[30][2] != stacks[90][2]


def test_a_recording_gives_the_scripted_tree():
    figures = percents(recorded("topdown.data"))
    for node in (*LEVEL_1, "memory_bound"):
        truth = 0.75 * MIXES["guess"].shares()[node] + 0.25 * MIXES["chase"].shares()[node]
        assert figures[node] == approx(truth, abs=0.1), node


CATALOG = ("--catalog", RELEASED / "cores")
COUNTS = (RELEASED / "counts.txt").read_text()


def on_demo_core(counts=COUNTS, cpu="demo-one@r1p2", smt="on"):
    (result,) = report(counts, *CATALOG, "--cpu", cpu, "--smt", smt, "-l", 2, "-m", "demo_group")
    return result


def test_a_core_file_gives_the_tree_that_it_defines():
    result = on_demo_core()
    slots = 4 * 1_000_000
    backend = 1 - (1_400_000 + 400_000) / slots
    fractions = {
        "retiring": 1_200_000 / slots,
        "frontend_bound": 400_000 / slots,
        "bad_speculation": (1_400_000 - 1_200_000) / slots,
        "backend_bound": backend,
        "far_bound": backend * 30_000 / 50_000,
        "near_stalls": 50_000 / 1_000_000,
    }
    assert percents(result) == approx({name: 100 * share for name, share in fractions.items()})
    assert result["verdict"] == ["backend_bound", "far_bound"]
    assert result["meaning"] == "Loads wait for far memory."
    assert result["advice"] == "Keep the data near."
    near = result["nodes"]["near_stalls"]
    assert (near["unit"], near["quality"], near["lower_bound"]) == ("cycles", "approximate", True)
    assert result["nodes"]["absent_bound"]["percent"] is None


def test_a_core_file_gives_the_metrics_that_it_defines():
    result = on_demo_core()
    expected = {
        "code_mpki": 1000 * 5_000 / 2_000_000,
        "fallback": 250_000 / 1_000_000,
        "by_smt": 2 * 1.2,
        "operators": 1.2 + 0 + 10,
        "per_second": 1_000_000 / 0.5,
        "by_facts": None,
        "impossible": None,
    }
    assert {name: result["metrics"][name] for name in expected} == approx(expected)
    assert result["metric_details"]["fallback"]["notes"] == ["a weaker event stands in"]
    assert result["metric_details"]["impossible"]["impossible"]
    assert on_demo_core(smt="off")["metrics"]["by_smt"] == approx(1.2)
    assert on_demo_core(cpu="demo1@r1p1")["metrics"]["by_smt"] == approx(1.2)


def test_a_core_file_s_check_withholds_the_verdict():
    result = on_demo_core(COUNTS.replace("1,400,000", "1,100,000"))
    assert result["verdict"] is None
    assert "more retired than was issued" in result["no_verdict_reason"]


def test_a_core_file_s_events_keep_their_encodings():
    listed = whystall("list", "events", *CATALOG, "--cpu", "demo").stdout
    assert "event=0x9c,umask=0x01,cmask=1,edge=1,inv=1,any=1,eq=1" in listed
    assert "event=0xb7,umask=0x01,config1=0x10001" in listed
    assert "UNWANTED" not in listed and "DROPPED" not in listed
    line = whystall("plan", *CATALOG, "--cpu", "demo-hybrid").stdout
    assert "cpu_core/event=0xc2,umask=0x02/" in line and "cpu_atom/event=0xc2,umask=0x02/" in line


def reversed_keys(pairs):
    return dict(reversed(pairs))


@pytest.mark.parametrize("name", ["simulated", "run-trees", "stat-hybrid", "compared"])
def test_the_order_of_keys_does_not_matter(name):
    text = released(name)
    texts = [
        text,
        json.dumps(json.loads(text), sort_keys=True),
        json.dumps(json.loads(text, object_pairs_hook=reversed_keys)),
    ]
    assert len({whystall("report", "--json", "-", stdin=each).stdout for each in texts}) == 1
