"""Saved results that are too large to parse as one tree. Their figures are known by design."""

import json
from resource import RLIMIT_DATA, RLIMIT_NOFILE, setrlimit

import pytest
from conftest import SANITIZED, error_line, report, whystall
from machines import Mix, Phase, Task, neoverse

LAYOUTS = {
    "compact": dict(separators=(",", ":")),
    "sorted": dict(sort_keys=True, indent=1),
}


def document(*results):
    return {"warnings": [], "results": results, "format": 1}


def counted(lengths):
    """A thread for each length, which counts i cycles and 0.25 i instructions in slice i."""
    series = [[x for i in range(length) for x in (9, 9, i, i / 4)] for length in lengths]
    events = [{"name": "cycles"}, {"name": "instructions"}]
    scopes = [f"work-{i}" for i in range(len(lengths))]
    measurement = {"slice_ends": list(range(max(lengths))), "scopes": scopes}
    group = {"readings": series, "events": events, "enabled": 9, "running": 9}
    return {"groups": [group], "measurement": measurement, "source": "imported"}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_long_and_short_series_are_all_read(layout):
    lengths = [8, 70000, 3000, 0, 64, 3000, 70000, 800]
    (result,) = report(json.dumps(document(counted(lengths)), **LAYOUTS[layout]))
    cycles = {f"work-{i}": n * (n - 1) // 2 for i, n in enumerate(lengths) if n}
    assert {scope["name"]: scope["totals"]["cycles"] for scope in result["scopes"]} == cycles
    assert result["totals"]["instructions"] == sum(cycles.values()) / 4


def test_many_results_keep_their_order():
    padding = {"unknown": ["x" * 90] * 40}
    results = [{"input": f"run {i}", **counted([i + 2]), **padding} for i in range(400)]
    read = report(json.dumps(document(*results)))
    assert [(each["input"], each["totals"]["cycles"]) for each in read] == [
        (f"run {i}", (i + 2) * (i + 1) // 2) for i in range(400)
    ]


def test_a_long_string_is_read_whole():
    name = "a\\é" * 700000
    assert report(json.dumps(document({"input": name})))[0]["input"] == name


def test_reordered_documents_may_follow_one_another():
    text = "".join(json.dumps(document({"input": name})) + "\n" for name in "abc")
    assert [result["input"] for result in report(text)] == ["a", "b", "c"]


@pytest.mark.parametrize("before", [3071, 4090, 4096, 70000])
def test_a_document_is_found_after_any_amount_of_other_text(before):
    text = "x" * before + '{ "format": 1, "results": [{"input": "a"}]}'
    assert report(text)[0]["input"] == "a"


def test_a_document_is_found_after_a_long_log_with_times_like_perfs():
    log = "".join(f"{i}.123456789 served a request\n" for i in range(6000))
    assert report(log + '{"format": 1, "results": [{"input": "a"}]}')[0]["input"] == "a"


def test_damage_far_into_a_file_is_named_by_its_line():
    text = '{"format": 1, "results": [{"intervals": [\n' + "{},\n" * 400000 + "oops"
    assert "input:400002: damaged JSON" in error_line("report", "-", stdin=text)


def test_a_short_pipe_needs_no_temporary_directory():
    nowhere = {"TMPDIR": "/nonexistent"}
    whystall("report", "-", stdin=json.dumps(document(counted([5]))), env=nowhere)
    text = json.dumps(document(counted([70000])))
    assert "set TMPDIR" in error_line("report", "-", stdin=text, env=nowhere)


def within(megabytes):
    """Options that limit a run's own memory. A sanitizer reserves far more."""
    limit = (megabytes << 20,) * 2
    return {} if SANITIZED else {"preexec_fn": lambda: setrlimit(RLIMIT_DATA, limit)}


def expanded(result, **lists):
    """The document's text, in which each keyword is replaced by a list of (element, count)."""
    text = json.dumps(document(result))
    for name, (element, count) in lists.items():
        text = text.replace(f'"{name}"', "[" + (element + ",") * (count - 1) + element + "]")
    return text


def long_run(intervals, scopes=1, **lists):
    """Each scope counts 5 cycles in each interval."""
    group = {"events": [{"name": "cycles"}], "readings": ["SERIES"] * scopes}
    measurement = {"slicing": "intervals", "slice_ends": "ENDS"}
    measurement["scopes"] = [f"C{i}" for i in range(scopes)]
    result = {"source": "imported", "groups": [group], "measurement": measurement}
    result |= {"intervals": "INTERVALS"} if lists else {}
    return expanded(result, SERIES=("9,9,5", intervals), ENDS=("1000", intervals), **lists)


def total_cycles(directory, text, **options):
    whystall("report", "-o", directory / "out.prom", "-", stdin=text, **options)
    lines = (directory / "out.prom").read_text().splitlines()
    return sum(float(line.split()[-1]) for line in lines if 'event="cycles"' in line)


def test_memory_does_not_grow_with_the_saved_intervals(tmp_path):
    interval = json.dumps({"nodes": {f"node_{i}": {"reason": "x" * 200} for i in range(20)}})
    text = long_run(10000, INTERVALS=(interval, 10000))
    assert len(text) > 40 << 20 and total_cycles(tmp_path, text, **within(20)) == 50000


def test_memory_does_not_grow_with_the_readings(tmp_path):
    """As doubles they take 48 MB."""
    assert total_cycles(tmp_path, long_run(4000, scopes=500), **within(40)) == 5 * 4000 * 500


@pytest.mark.sweep
def test_there_may_be_as_many_intervals_as_the_file_has_readings_for(tmp_path):
    assert total_cycles(tmp_path, long_run(1100000)) == 5500000


@pytest.mark.parametrize(
    "text",
    [
        lambda: '{"format":1,"results":[' + "{}," * 2000000 + "{}]}",
        lambda: '{"format":1,"results":[{}]}' * 100001,
    ],
    ids=["one document", "many documents"],
)
def test_too_many_results_are_counted_and_not_built(text):
    assert "more than 100000 results" in error_line("report", "-", stdin=text(), **within(30))


def test_an_empty_result_takes_little_memory():
    text = json.dumps(document(*[{}] * 5000))
    said = whystall("report", "--json", "-", stdin=text, **within(36)).stdout
    assert said.count('"input"') == 5000


def lacking_a_catalog(intervals):
    result = json.loads(long_run(intervals))["results"][0]
    result |= {"catalogs": ["gone.json"], "metrics": {"mine": 0}}
    unknown = "x" * 4000
    result["intervals"] = [{"metrics": {"mine": i}, "unknown": unknown} for i in range(intervals)]
    return json.dumps(document(result))


def test_more_files_may_lack_a_catalog_than_can_be_open(tmp_path):
    paths = [tmp_path / f"{i}.json" for i in range(60)]
    for i, path in enumerate(paths):
        path.write_text(lacking_a_catalog(2 + i % 3))
    few = {"preexec_fn": lambda: setrlimit(RLIMIT_NOFILE, (40, 40))}
    results = json.loads(whystall("report", "--json", *paths, **few).stdout)["results"]
    last = [result["intervals"][-1]["metrics"]["mine"] for result in results]
    assert last == [1, 2, 3] * 20


@pytest.mark.parametrize("piped", [False, True])
def test_saved_intervals_stand_in_for_a_missing_catalog(tmp_path, piped):
    text = lacking_a_catalog(400)
    (tmp_path / "in.json").write_text(text)
    said = whystall("report", "--json", "-" if piped else tmp_path / "in.json", stdin=text).stdout
    intervals = json.loads(said)["results"][0]["intervals"]
    assert [interval["metrics"]["mine"] for interval in intervals] == list(range(400))
    damaged = text.replace('{"mine": 399}', '{"mine": "lost"}')
    assert 'has a bad "mine"' in error_line("report", "-", stdin=damaged)


def test_a_live_run_keeps_every_interval_as_its_readings_grow(fake, tmp_path):
    script = neoverse("v2").script(Task([Phase(1.5, Mix())]))
    fake.run(script, "stat", "-I", "1", "-o", tmp_path / "out.json", "--", "./program")
    (result,) = json.loads((tmp_path / "out.json").read_text())["results"]
    busy = [interval["metrics"]["on_cpu_seconds"] for interval in result["intervals"]]
    assert busy == pytest.approx([0.001] * 1500)
