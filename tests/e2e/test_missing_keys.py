"""A saved result that has lost a key is refused or shows less, and never a made-up figure."""

import json

import pytest
from conftest import FIXTURES, error_line, released, report, whystall


def without(name, *path, null=False):
    document = json.loads(released(name))
    parent = document["results"][0]
    for key in path[:-1]:
        parent = parent[key]
    del parent[path[-1]]
    if null:
        parent[path[-1]] = None
    return json.dumps(document)


@pytest.mark.parametrize(
    "name, path",
    [
        ("simulated", ("measurement", "user")),
        ("simulated", ("measurement", "system")),
        ("simulated", ("simulation", "kernel_seconds")),
        ("simulated", ("simulation", "clock_hz")),
        ("stat-repeats", ("measurement", "runs")),
        ("stacks", ("samples", "records")),
        ("stacks", ("functions", 0, "period")),
        ("ranks-merged", ("ranks", "count")),
        ("stat-repeats", ("measurement", "slicing")),
        ("stat-intervals", ("measurement", "slice_ends")),
        ("stat-intervals", ("groups", 0, "enabled")),
        ("stat-intervals", ("groups", 1, "readings")),
        ("stat-threads", ("groups", 1, "readings")),
    ],
    ids=str,
)
@pytest.mark.parametrize("null", [False, True])
def test_a_lost_figure_is_named(name, path, null):
    assert f'"{path[-1]}"' in error_line("report", "-", stdin=without(name, *path, null=null))


@pytest.mark.parametrize(
    "name, path, key",
    [
        ("run-trees", ("functions", 0, "events"), "samples"),
        ("stat-intervals", ("measurement",), "slice_ends"),
    ],
    ids=str,
)
def test_a_lost_object_is_no_object_of_zeros(name, path, key):
    assert f'"{key}"' in error_line("report", "-", stdin=without(name, *path))


@pytest.mark.parametrize("path", [("measurement",), ("groups", 0, "counts")], ids=str)
def test_a_rank_that_lost_its_counts_is_left_out_of_the_sum(path):
    other = FIXTURES / "released" / "rank-0.json"
    (result,) = report(without("rank-1", *path), other)
    assert result["ranks"]["count"] == 1 and f'"{path[-1]}"' in result["ranks"]["unreadable"][0]


def test_counts_that_lost_their_share_of_the_time_are_not_added_as_0():
    document = json.loads(without("rank-1", "groups", 1, "running_percent"))
    document["results"][0]["groups"][1]["counts"]["context-switches"] = 7
    (result,) = report(json.dumps(document), FIXTURES / "released" / "rank-0.json")
    assert '"running_percent"' in result["ranks"]["unreadable"][0]


@pytest.mark.parametrize("name", ["stat-intervals", "stat-threads", "stat-repeats"])
def test_without_any_readings_the_sums_give_the_whole_run_alone(name):
    document = json.loads(released(name))
    (saved,) = document["results"]
    for group in saved["groups"]:
        del group["readings"]
    (result,) = report(json.dumps(document))
    assert "intervals" not in result and "scopes" not in result
    assert result["totals"] == pytest.approx(saved["totals"], rel=1e-3)


def test_a_simulation_without_its_times_is_refused():
    assert '"user"' in error_line("report", "-", stdin=without("simulated", "measurement"))


@pytest.mark.parametrize("key", ["user", "system", "elapsed"])
def test_a_time_that_may_be_unknown_is_left_out(key):
    said = whystall("report", "--json", "-", stdin=without("timer", "measurement", key)).stdout
    metrics = json.loads(said)["results"][0]["metrics"]
    assert metrics.get(f"{key}_seconds") is None
    assert all(value is None or value >= 0 for value in metrics.values())
