"""The HTML page as a file: who writes it, what its data holds, and how it is bounded."""

import json
import os
import random

import pytest
from binaries import disassembly
from conftest import EXAMPLES, ROOT, SHARED, needs_shared, whystall
from guilty import MIXES
from machines import Phase, Task, neoverse, sapphire_rapids, zen4
from pages import (
    SCRIPT,
    TAG,
    Document,
    across_page,
    add_stack,
    compare_page,
    data_of,
    hostile_recording,
    hybrid_page,
    intervals_page,
    many_functions,
    report_page,
    result_of,
    run_page,
    sharing_recording,
    stacks_recording,
    threads_page,
)
from recordings import BASE, EXACT, IN_USER, USER
from simulated import needs_tracer

MAX_BYTES = 10**7
RELEASED = ROOT / "tests/fixtures/released"
STEADY = (20, 10, 10, 60)


def code_of(result, name):
    (excerpt,) = [excerpt for excerpt in result["code"]["functions"] if excerpt["name"] == name]
    return excerpt


def quoted_at(excerpt, address):
    (row,) = [row for row in excerpt["instructions"] if row["address"] == address]
    place = row["file"], row["line"]
    (line,) = [line for line in excerpt["source"] if (line["file"], line["line"]) == place]
    return row, line["text"]


def stacks_of(flame, graph="top_down"):
    """Each frame's total, by the names down to it."""
    paths = []
    for caller, name, _, _ in flame[graph]:
        paths.append((*(paths[caller] if caller >= 0 else ()), flame["names"][name]))
    return {path: frame[2] for path, frame in zip(paths, flame[graph])}


def test_the_page_stands_alone_and_forbids_the_network(tmp_path):
    document = Document(intervals_page(tmp_path, [STEADY]))
    (policy,) = [meta["content"] for meta in document.named("meta") if "http-equiv" in meta]
    rules = {name: values for name, *values in map(str.split, policy.split(";"))}
    assert rules.pop("default-src") == rules.pop("base-uri") == rules.pop("form-action")
    assert "default-src 'none'" in policy
    assert all(value.startswith(("'sha256-", "'script'")) for (value,) in rules.values())
    assert not [element for element in document.elements if {"src", "href"} & element.keys()]


def test_names_cannot_break_out_of_the_data(tmp_path):
    recording, source = hostile_recording(tmp_path)
    page = report_page(tmp_path, recording)
    assert len(Document(page).named("script")) == 2 and not Document(page).named("img")
    excerpt = code_of(result_of(page), SCRIPT)
    assert (excerpt["module"], excerpt["files"]) == (f"{TAG}.so", [str(source)])
    assert [line["text"] for line in excerpt["source"]] == source.read_text().splitlines()


@pytest.mark.parametrize("machine", [sapphire_rapids(), zen4(root=True), neoverse("v1", spe=True)])
def test_a_run_has_the_code_of_its_branch_and_its_load(tmp_path, tmp_path_factory, machine):
    page, code = run_page(tmp_path, tmp_path_factory, machine)
    result = result_of(page)
    guilty = {"guess": ("je 2f", "b.eq 2f"), "chase": ("movq (%rdi), %rdi", "ldr x0, [x0]")}
    for function, table in ("guess", "branches"), ("chase", "loads"):
        address = hex(code.guilty(function))
        assert result[table][0]["address"] == address
        assert quoted_at(code_of(result, function), address)[1] == guilty[function][code.arm]
    assert not result["groups"] and "profile" not in result


@needs_tracer
def test_a_simulated_run_has_code_with_costs(tmp_path):
    page = tmp_path / "page.html"
    program = EXAMPLES / "mispredictions"
    whystall("--source", "simulate", "--cpu", "zen4", "-o", page, "--", program, 1)
    result = result_of(page)
    row, text = quoted_at(code_of(result, "keep_large"), result["branches"][0]["address"])
    assert text in (ROOT / "examples" / "mispredictions.c").read_text().splitlines()
    assert text.strip() == "if (value >= 128)"
    misses = [event["name"] for event in result["code"]["events"]].index("mispredictions")
    assert row["costs"][misses] > 0.8 * result["code"]["events"][misses]["total"]
    quoted = {row["address"] for f in result["code"]["functions"] for row in f["instructions"]}
    named = [site for site in result["branches"] + result["loads"] if site["function"]]
    assert named and all(site["address"] in quoted for site in named)


def test_stat_keeps_intervals_and_threads(tmp_path):
    result = result_of(threads_page(tmp_path))
    assert result["timeline"]["ends"][:40] == pytest.approx([i / 20 for i in range(1, 41)], 0.02)
    verdicts = {scope["name"].split("-")[0]: scope["verdict"][0] for scope in result["scopes"]}
    assert verdicts == {"main": "backend_bound", "worker": "bad_speculation"}


def test_each_core_type_and_each_compared_input_is_a_result(tmp_path):
    results = data_of(hybrid_page(tmp_path))["results"]
    assert [result["verdict"][0] for result in results] == ["bad_speculation", "backend_bound"]
    across = data_of(across_page(tmp_path, [neoverse("v1"), zen4()]))
    assert [column["width"] for column in across["comparison"]["columns"]] == [8, 6]
    gated = data_of(compare_page(tmp_path, "--fail-if", "cycles>+3%", status=1))
    assert [condition["holds"] for condition in gated["comparison"]["conditions"]] == [True]


def test_report_finds_stacks_and_shared_lines_unasked(tmp_path, tmp_path_factory):
    result = result_of(report_page(tmp_path, stacks_recording(tmp_path, tmp_path_factory)))
    expected = {("divide",): 60, ("divide", "chase"): 60, ("guess",): 40, ("guess", "chase"): 30}
    assert stacks_of(result["flame"]) == expected and "flame" not in result["pruned"]
    result = result_of(report_page(tmp_path, sharing_recording(tmp_path)))
    assert result["line_titles"][0].startswith("False sharing in counters")
    assert not any("call stacks" in warning for warning in result.get("warnings", []))


def test_a_function_that_is_filtered_out_is_not_quoted(tmp_path, tmp_path_factory):
    recording = stacks_recording(tmp_path, tmp_path_factory)
    result = result_of(report_page(tmp_path, recording, "--symbols", "guess"))
    assert [excerpt["name"] for excerpt in result["code"]["functions"]] == ["guess"]


def test_a_saved_result_reads_no_source(tmp_path):
    recording, _ = hostile_recording(tmp_path)
    whystall("report", "-o", tmp_path / "saved.json", recording)
    result = result_of(report_page(tmp_path, tmp_path / "saved.json"))
    assert result["functions"][0]["name"] == SCRIPT and "code" not in result
    assert "has its tables but not their samples" in result["pruned"]["code"]


@pytest.mark.parametrize("name", ["run-branches", "run-loads", "timer"])
def test_an_older_result_says_what_it_lacks(tmp_path, name):
    result = result_of(report_page(tmp_path, RELEASED / f"{name}.json"))
    assert result["functions"] and "code" not in result
    assert "no source and no instructions" in result["pruned"]["code"]


@pytest.mark.parametrize(
    "command, names",
    [
        ("report", ["run-loads"]),
        ("report", ["stat-threads"]),
        ("report", ["stat-intervals"]),
        ("report", ["stat-hybrid"]),
        ("report", ["rank-0", "rank-1"]),
        ("compare", ["stat-repeats", "stat-slower"]),
    ],
)
def test_the_page_embeds_the_saved_document_without_its_bulk(tmp_path, command, names):
    inputs = [RELEASED / f"{name}.json" for name in names]
    saved = json.loads(whystall(command, "--json", *inputs).stdout)
    whystall(command, "-o", tmp_path / "page.html", *inputs)
    embedded = data_of(tmp_path / "page.html")
    assert len(embedded.pop("page")["results"]) == len(saved["results"])
    for result in saved["results"]:
        result["groups"] = result["measurement"]["slice_ends"] = []
        result.pop("intervals", None)
        result["measurement"].pop("scopes", None)
        notes = result.pop("warnings", []) + result["measurement"].pop("warnings", [])
        result.update({"warnings": notes} if notes else {})
    for column in saved["comparison"]["columns"] if command == "compare" else []:
        column["events"] = {}
    assert embedded == saved


def test_a_total_has_its_unit_and_its_running_share(tmp_path):
    capture = "5,,cycles,250,25.00,,\n2.50,msec,task-clock,1000,100.00,,\n"
    capture += "<not supported>,,branches,0,100.00,,\n"
    assert result_of(report_page(tmp_path, "-", stdin=capture))["total_details"] == {
        "cycles": {"running_percent": 25},
        "task-clock": {"unit": "msec", "running_percent": 100},
        "branches": {"state": "not supported"},
    }


def test_source_that_became_a_pipe_is_not_waited_for_and_can_be_given(tmp_path):
    recording, source = hostile_recording(tmp_path)
    (tmp_path / "moved").mkdir()
    source.rename(tmp_path / "moved" / source.name)
    os.mkfifo(source)
    excerpt = code_of(result_of(report_page(tmp_path, recording)), SCRIPT)
    assert not excerpt["source"] and "not an ordinary file" in excerpt["notes"][0]
    page = report_page(tmp_path, recording, "--source-dir", tmp_path / "moved")
    assert SCRIPT in code_of(result_of(page), SCRIPT)["source"][2]["text"]


def test_a_page_that_cannot_be_saved_is_shown_as_text(fake, tmp_path):
    (tmp_path / "full.html").symlink_to("/dev/full")
    script = zen4().script(Task([Phase(0.2, MIXES["chase"])]))
    shown = fake.run(script, "stat", "-o", tmp_path / "full.html", "./program", status=125).stderr
    assert "Memory bound" in shown and "<script" not in shown


@pytest.mark.sweep
def test_many_stacks_of_long_names_are_pruned_to_fit(tmp_path):
    name = "f" * 1900
    builder, starts, _ = many_functions(tmp_path, 6000, name)
    chance = random.Random(1)
    for _ in range(20000):
        chain = [start + 1 for start in chance.choices(starts[2:], k=6)]
        builder.sample(chain[0], chain=[IN_USER, *chain])
    builder.sample(starts[0], period=5000, chain=[IN_USER, starts[0], starts[1] + 1])
    page = report_page(tmp_path, builder.write(tmp_path))
    assert 6000 * len(name) > MAX_BYTES > page.stat().st_size
    result = result_of(page)
    assert stacks_of(result["flame"])[f"{name}1", f"{name}0"] == 5000
    assert result["flame"]["total"] == 25000 and result["functions"][0]["name"] == f"{name}0"
    graphs = stacks_of(result["flame"], "bottom_up")
    named = sum(cost for path, cost in graphs.items() if len(path) == 1)
    assert graphs[f"{name}0", f"{name}1"] == 5000
    assert f"for all but {100 - named / 250:.1f}% of the cost" in result["pruned"]["flame"]
    assert f"first {len(result['functions'])} of" in result["pruned"]["functions"]


def test_the_widest_frames_are_kept_and_their_callers_keep_their_width(tmp_path):
    builder, starts, _ = many_functions(tmp_path, 1200, "f")
    for first, start in enumerate(starts):
        add_stack(builder, 1 + first, start, *starts[:39])
    result = result_of(report_page(tmp_path, builder.write(tmp_path)))
    stacks = stacks_of(result["flame"])
    assert len(stacks) == 40000 and all(
        cost == 1 + int(p[0][1:]) > 200 for p, cost in stacks.items()
    )
    assert (
        f"{100 * sum(range(201)) / sum(range(1201)):.1f}% of the cost ends below"
        in result["pruned"]["flame"]
    )


def test_a_huge_function_is_quoted_around_its_cost(tmp_path):
    builder, (start,), path = many_functions(tmp_path, 1, "f", "nop\n" * 5000)
    builder.sample(start + 3000, misc=USER | EXACT)
    (excerpt,) = result_of(report_page(tmp_path, builder.write(tmp_path)))["code"]["functions"]
    rows = excerpt["instructions"]
    assert [int(row["address"], 16) for row in rows if "costs" in row] == [start - BASE + 3000]
    left_out = sum(row.get("skipped", 0) for row in rows) + excerpt["skipped_after"]
    assert 1 < len(rows) < 100 and len(rows) + left_out == len(disassembly(path))


def test_many_intervals_are_joined_by_their_counts(tmp_path):
    mixes = [(10, 10, 10, 70), (30, 10, 10, 50), (20, 10, 10, 60)] * 700
    result = result_of(intervals_page(tmp_path, mixes))
    assert "every 3 of the 2100 intervals" in result["pruned"]["timeline"]
    series = {series["name"]: series["values"] for series in result["timeline"]["series"]}
    assert series["backend_bound"] == [60] * 700 and result["timeline"]["ends"][-1] == 210


def test_a_timeline_of_many_events_keeps_the_first(tmp_path):
    lines = [f"{t}.000000000,{t},,event{i},1000,100.00,," for t in (1, 2) for i in range(600)]
    result = result_of(report_page(tmp_path, "-", stdin="\n".join(lines) + "\n"))
    names = [series["name"] for series in result["timeline"]["series"]]
    assert names == [f"event{i}" for i in range(500)]
    assert "500 of the 600 figures" in result["pruned"]["series"]


@pytest.mark.sweep
def test_of_many_cpus_the_busiest_are_kept(tmp_path):
    lines = [f"CPU{i},{i + 1},,cycles,1000,100.00,," for i in range(600)]
    result = result_of(report_page(tmp_path, "-", stdin="\n".join(lines) + "\n"))
    assert [scope["name"] for scope in result["scopes"]] == [f"CPU{599 - i}" for i in range(512)]
    assert "512 of 600" in result["pruned"]["scopes"]


@needs_shared
@pytest.mark.sweep
def test_every_real_file_that_can_be_reported_makes_a_page(tmp_path):
    paths = [*(SHARED / "captures").iterdir(), *(SHARED / "recordings").glob("*.data")]
    made = 0
    for path in paths:
        done = whystall("report", "-o", tmp_path / "page.html", path, status=None)
        if done.returncode:
            assert whystall("report", path, status=2).stderr == done.stderr
            continue
        assert data_of(tmp_path / "page.html")["results"]
        assert (tmp_path / "page.html").stat().st_size < MAX_BYTES
        made += 1
    assert made > len(paths) / 2
