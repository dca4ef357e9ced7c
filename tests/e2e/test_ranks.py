"""A job's ranks: each measured by itself, and merged by `report`."""

import csv
import io
import json
import os
import random
import shutil
import socket

import pytest
from binaries import on_x86
from compared import words
from conftest import WHYSTALL, WORKLOADS, error_line, percents, run, whystall
from machines import Mix, Phase, Task, alder_lake, neoverse, sapphire_rapids, zen4
from pytest import approx
from ranked import measure
from simulated import needs_tracer

MEMORY = Mix.of(light_operations=8, heavy_operations=2, memory_bound=75)
BUSY = Mix.of(light_operations=75, heavy_operations=5)


def merged(*paths):
    return json.loads(whystall("report", "--json", *paths).stdout)


def steady(count, machine=zen4()):
    return [(machine, Task([Phase(1 + rank / 100, MEMORY)])) for rank in range(count)]


@pytest.mark.parametrize("machine", [zen4(watchdog=True), sapphire_rapids(), neoverse("v2")])
def test_counts_are_summed_and_percentages_are_not_averaged(tmp_path, machine):
    tasks = [Task([Phase(9, MEMORY)]), Task([Phase(1, BUSY)])]
    (result,) = merged(*measure(tmp_path, [(machine, task) for task in tasks]))["results"]
    (truth,) = machine.truth(*tasks).values()
    assert percents(result)["retiring"] == approx(0.9 * 10 + 0.1 * 80, abs=0.3)
    for node, percent in percents(result).items():
        assert node not in truth or percent == approx(truth[node], abs=0.5)
    assert result["metrics"]["elapsed_seconds"] == approx(9)
    assert result["metrics"]["on_cpu_seconds"] == approx(10)


def test_a_prometheus_file_has_all_the_ranks_of_a_file_with_several(tmp_path):
    paths = measure(tmp_path, steady(4))
    (tmp_path / "three.json").write_text("".join(path.read_text() for path in paths[1:]))
    whystall("report", *paths, "-o", tmp_path / "apart.prom")
    whystall("report", paths[0], tmp_path / "three.json", "-o", tmp_path / "joined.prom")
    assert (tmp_path / "joined.prom").read_text() == (tmp_path / "apart.prom").read_text()


def test_the_order_of_the_files_does_not_matter(tmp_path):
    paths = measure(tmp_path, steady(4) + steady(2, neoverse("v2")))
    first = merged(*paths)
    for seed in range(5):
        assert merged(*random.Random(seed).sample(paths, len(paths))) == first


def test_machines_and_core_types_stay_apart(tmp_path):
    hybrid = Task([Phase(1, MEMORY, cpu=0), Phase(1, BUSY, cpu=2)])
    paths = measure(tmp_path, steady(2) + [(alder_lake(), hybrid)] * 2)
    results = merged(*paths)["results"]
    assert [(each["ranks"]["merged"], round(percents(each)["retiring"])) for each in results] == [
        ("0-1", 10),
        ("2-3", 10),
        ("2-3", 80),
    ]


def test_the_spread_and_the_outliers_are_named_and_survive_saving(tmp_path):
    ranks = steady(9)
    ranks[3] = (zen4(), Task([Phase(3, MEMORY)]))
    ranks[6] = (zen4(), Task([Phase(1.06, BUSY)]))
    paths = measure(tmp_path, ranks)
    said = whystall("report", *paths).stdout
    assert "sum of 9 ranks on 5 hosts" in words(said)
    assert "Time 1.00 s 0 1.05 s 3.00 s 3" in words(said)
    rows = list(csv.DictReader(io.StringIO(whystall("report", "--csv", *paths).stdout)))
    assert {row["scope"] for row in rows if row["kind"] == "outlier"} == {"rank 3", "rank 6"}
    assert "3 on node1 Time 3.00 s" in words(said) and "6 on node3" in said
    whystall("report", "-o", tmp_path / "sum.json", *paths)
    assert whystall("report", tmp_path / "sum.json").stdout == said
    assert len(merged("--no-merge", *paths)["results"]) == 9


def test_like_ranks_have_no_outlier(tmp_path):
    assert "No rank stands out" in whystall("report", *measure(tmp_path, steady(5))).stdout


def test_missing_and_unreadable_ranks_are_named_and_the_rest_reported(tmp_path):
    paths = measure(tmp_path, steady(5), size=8)
    paths[1].write_text(paths[1].read_text()[:900])
    paths[2].write_text("")
    document = merged(*paths, tmp_path / "gone.json")
    (result,) = document["results"]
    assert (result["ranks"]["merged"], result["ranks"]["missing"]) == ("0,3-4", "1-2,5-7")
    assert result["metrics"]["on_cpu_seconds"] == approx(3.07)
    said = " ".join(document["warnings"])
    assert all(name in said for name in (paths[1].name, paths[2].name, "gone.json", "1-2,5-7"))


def test_two_jobs_are_never_added_up(tmp_path):
    measure(tmp_path, steady(3))
    paths = measure(tmp_path, steady(2), size=3, job="8")
    # Opening this would wait for ever, so the refusal must come first.
    unread = tmp_path / "fifo"
    os.mkfifo(unread)
    assert "different jobs" in error_line("report", *paths, unread)
    assert "two results of rank 0" in error_line("report", paths[0], paths[0], unread)


def test_a_rank_in_the_name_needs_a_launcher(tmp_path):
    assert "use %p" in error_line("stat", "-o", tmp_path / "%r.json", "true", status=125)
    whystall("stat", "-o", tmp_path / "100%%.%x%.json", "true")
    assert [path.name for path in tmp_path.iterdir()] == ["100%.%x%.json"]


def launcher(name):
    if not shutil.which(name):
        pytest.skip(f"{name} is absent")
    if name == "mpirun.mpich":
        return (name, "-launcher", "fork")
    flags = ("--oversubscribe", "--mca", "plm", "isolated", "--mca", "oob_tcp_if_include", "lo")
    return (name, *flags, *["--allow-run-as-root"] * (os.geteuid() == 0))


@pytest.mark.parametrize("name", ["mpirun.openmpi", "mpirun.mpich"])
def test_real_launchers(tmp_path, name):
    flags = ("stat", "-o", tmp_path / "out.%h.%r.json", "--", WORKLOADS, "count", 1)
    run(*launcher(name), "-n", 6, WHYSTALL, *flags)
    paths = [tmp_path / f"out.{socket.gethostname()}.{rank}.json" for rank in range(6)]
    assert sorted(tmp_path.iterdir()) == paths
    (result,) = merged(*paths)["results"]
    assert (result["ranks"]["merged"], result["ranks"]["size"]) == ("0-5", 6)
    each = [json.loads(path.read_text())["results"][0]["totals"] for path in paths]
    assert result["totals"]["page-faults"] == sum(totals["page-faults"] for totals in each)


@on_x86
@needs_tracer
def test_simulated_ranks_merge_and_stay_simulated(tmp_path):
    flags = ("--source", "simulate", "--cpu", "zen3", "-o", tmp_path / "%r.json")
    run(*launcher("mpirun.openmpi"), "-n", 2, WHYSTALL, *flags, "--", WORKLOADS, "count", 5)
    (result,) = merged(*tmp_path.iterdir())["results"]
    assert result["source"] == result["nodes"]["retiring"]["quality"] == "simulated"
    assert result["simulation"]["instructions"] == approx(2 * 20e6, rel=0.03)


def test_warnings_are_merged_only_if_they_differ_in_nothing_but_numbers(tmp_path):
    start = "The kernel would not count some of the events in"
    endings = ["12 threads.", "1,300 threads.", "/srv/app.", "/srv/App."]
    paths = measure(tmp_path, steady(len(endings)))
    for path, ending in zip(paths, endings):
        saved = json.loads(path.read_text())
        saved["results"][0]["measurement"]["warnings"] = [f"{start} {ending}"]
        path.write_text(json.dumps(saved))
    (result,) = merged(*paths)["results"]
    kept = [text.split(start)[1].strip() for text in result["measurement"]["warnings"]]
    assert kept == ["12 threads.", "/srv/app.", "/srv/App."]
