"""Saved results that are too large to parse as one tree. Their figures are known by design."""

import json

import pytest
from conftest import error_line, report, whystall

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


def test_damage_far_into_a_file_is_named_by_its_line():
    text = '{"format": 1, "results": [{"intervals": [\n' + "{},\n" * 400000 + "oops"
    assert "input:400002: damaged JSON" in error_line("report", "-", stdin=text)


def test_a_short_pipe_needs_no_temporary_directory():
    nowhere = {"TMPDIR": "/nonexistent"}
    whystall("report", "-", stdin=json.dumps(document(counted([5]))), env=nowhere)
    text = json.dumps(document(counted([70000])))
    assert "set TMPDIR" in error_line("report", "-", stdin=text, env=nowhere)
