"""Files as people bring them: each gives what the clean one does, or an error that says why."""

import json
import random
import re

import pasted
import pytest
from conftest import ROOT, SHARED, needs_shared, percents, whystall
from test_report import COUNTS, FOOTER, HEADER, TRUTH

TIMES = ("1.000000000", "2.001003420", "3.002500000")


def lines(row, times=("",), places=("",)):
    return "".join(
        row.format(time=time, place=place, name=name, count=count) + "\n"
        for time in times
        for place in places
        for name, count in COUNTS.items()
    )


CLOCK = "          1,000.25 msec task-clock                #    0.998 CPUs utilized\n"
ABSENT = "   <not supported>      branch-misses\n"
MULTIPLEXED = "{count:>18,}      {name:<45} #    1.500 G/sec        ( +-  0.12% )  (83.33%)"
JSON_ROW = (
    '{{"counter-value" : "{count}.000000", "unit" : "", "event" : "{name}", '
    '"event-runtime" : 833300000, "pcnt-running" : 83.33}}'
)
# Each with how many times it holds the counts.
TEXTS = {
    "text": (HEADER + CLOCK + lines("{count:>18,}      {name}") + ABSENT + FOOTER, 1),
    "multiplexed": (HEADER + CLOCK + lines(MULTIPLEXED) + FOOTER, 1),
    "by CPU": (
        HEADER + lines("{place} {count:>18,}   {name}", places=("CPU0", "CPU1")) + FOOTER,
        2,
    ),
    "by socket": (HEADER + lines("S0   16 {count:>18,}   {name}") + FOOTER, 1),
    "intervals": (lines("{time:>16} {count:>18,}      {name:<45}  (83.33%)", TIMES), 3),
}
CSVS = {
    "-x": (
        "1000.25,msec,task-clock,1000250000,100.00,0.998,CPUs utilized\n"
        + lines("{count},,{name},833300000,83.33,,"),
        1,
    ),
    "-x -r": (lines("{count},,{name},0.10%,2000000000,100.00,1.500,G/sec"), 1),
    "-x -I": (lines("{time:>16},{count},,{name},833300000,83.33,,", TIMES), 3),
    "-x -I --per-core": (
        lines("{time:>16},{place},2,{count},,{name},900,100.00,,", TIMES, ("S0-D0-C0", "S0-D0-C1")),
        6,
    ),
}
OTHERS = {
    "-j": (lines(JSON_ROW), 1),
    "simpleperf": (
        "Performance counter statistics:\n\n#  count  event_name  # count / runtime\n"
        + lines("{count:>15,}  {name}   # (100%)")
        + "\nTotal test time: 1.000000 seconds.\n",
        1,
    ),
}
CAPTURES = TEXTS | CSVS | OTHERS


def read(directory, content, *arguments):
    """The results, or the error's line."""
    path = directory / "capture"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    done = whystall("report", "--json", *arguments, path, status=None)
    assert done.returncode == 0 or (done.returncode, done.stderr.count("\n")) == (2, 1)
    return done.stderr if done.returncode else json.loads(done.stdout)["results"]


def essence(results):
    """All the figures, whatever the letter case of the names."""
    if isinstance(results, str):
        return results
    return [
        (
            result["verdict"],
            percents(result),
            result["metrics"],
            {name.lower(): count for name, count in result["totals"].items()},
            [interval["time"] for interval in result.get("intervals", [])],
            len(result.get("scopes", [])),
            [
                round(group.get("running", 0) / (group.get("enabled") or 1), 3)
                for group in result["groups"]
            ],
        )
        for result in results
    ]


def misread(directory, text, plain, doubtful, *arguments):
    """The forms that give another result, each with it."""
    clean = essence(read(directory, text, *arguments))
    found = {
        name: essence(read(directory, change(text), *arguments))
        for name, change in (plain | doubtful).items()
    }
    return {
        name: result
        for name, result in found.items()
        if result != clean and not (name in doubtful and names_a_cause(result))
    }


def names_a_cause(result):
    return isinstance(result, str) and "has no `perf stat` counts" not in result


@pytest.mark.parametrize("layout", CAPTURES)
def test_every_form_of_every_layout(tmp_path, layout):
    text, copies = CAPTURES[layout]
    (clean,) = read(tmp_path, text, "--cpu", "zen4")
    assert percents(clean) == pytest.approx(TRUTH)
    assert clean["totals"]["ex_ret_ops"] == copies * COUNTS["ex_ret_ops"]
    plain, doubtful = pasted.ANY_CAPTURE, pasted.DOUBTFUL
    if layout in TEXTS:
        plain = plain | pasted.TEXT_CAPTURE
    if layout in CSVS:
        plain, doubtful = plain | pasted.CSV_CAPTURE, doubtful | pasted.DOUBTFUL_CSV
    assert misread(tmp_path, text, plain, doubtful, "--cpu", "zen4") == {}


@needs_shared
@pytest.mark.sweep
def test_the_forms_of_real_captures(tmp_path):
    """Each capture gets a tenth of the forms, in turn."""
    found = {}
    paths = sorted(path for path in (SHARED / "captures").iterdir() if path.suffix != ".tsv")
    for number, path in enumerate(paths):
        forms = (
            dict([*all.items()][number % 10 :: 10]) for all in (pasted.ANY_CAPTURE, pasted.DOUBTFUL)
        )
        wrong = misread(tmp_path, path.read_text(), *forms)
        found |= {(path.name, form): result for form, result in wrong.items()}
    assert paths and found == {}


@pytest.mark.parametrize("first", CAPTURES)
def test_appended_runs_stay_apart_in_any_mix_of_layouts(tmp_path, first):
    for second, (text, copies) in CAPTURES.items():
        later = text.replace("833300000", "833300001").replace(",2000000000,100", ",2000000001,100")
        results = read(tmp_path, CAPTURES[first][0] + later, "--cpu", "zen4")
        assert not isinstance(results, str), (second, results)
        retired = [result["totals"]["ex_ret_ops"] / COUNTS["ex_ret_ops"] for result in results]
        assert retired == [CAPTURES[first][1], copies], second


@pytest.mark.parametrize("layout", CAPTURES)
@pytest.mark.parametrize("damage", ["", "n/a", "done.\\g<0>", "3E+09", "３"])
def test_a_damaged_count_is_named_and_never_changes_a_figure(tmp_path, layout, damage):
    # Without its count, such a row is just that of an event with percore=1.
    damage = "lost" if layout == "by socket" and not damage else damage
    text = CAPTURES[layout][0]
    counts = list(re.finditer(r"3,?000,?000,?000", text))
    at = counts[len(counts) // 2]
    results = read(
        tmp_path, text[: at.start()] + at.expand(damage) + text[at.end() :], "--cpu", "zen4"
    )
    assert names_a_cause(results) and re.search(r"capture:\d+: ", results), essence(results)


@pytest.mark.parametrize("layout", ["intervals", "-x -I", "-x -I --per-core", "by CPU"])
def test_a_lost_line_never_changes_a_figure(tmp_path, layout):
    rows = CAPTURES[layout][0].splitlines(keepends=True)
    for lost in (number for number, row in enumerate(rows) if "ex_ret_ops" in row):
        (result,) = read(tmp_path, "".join(rows[:lost] + rows[lost + 1 :]), "--cpu", "zen4")
        assert percents(result) == pytest.approx(TRUTH)
        assert "left out" in " ".join(result["measurement"]["warnings"])


def test_a_core_file_in_every_form(tmp_path):
    text = (ROOT / "cores" / "amd" / "amd-slots.core").read_text()
    forms = pasted.ANY_TEXT | {
        "tabs": lambda text: text.replace("    ", "\t"),
        "upper case": str.upper,
        "indented": pasted.by_line(lambda line: "  " + line),
        "quoted": pasted.ANY_CAPTURE["quoted"],
        "colour": pasted.ANY_CAPTURE["colour"],
    }
    (tmp_path / "own.core").write_text("title Own\ninherits zen4\n")
    for name, change in forms.items():
        content = change(text)
        path = tmp_path / "amd-slots.core"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        results = read(tmp_path, CAPTURES["text"][0], "--cpu", "own", "--catalog", tmp_path)
        assert not isinstance(results, str), (name, results)
        assert percents(results[0]) == pytest.approx(TRUTH), name


@pytest.mark.parametrize("tag", ["{}: ", "[1,{}]<stderr>:"])
@pytest.mark.parametrize("layout", ["text", "-x"])
def test_the_lines_of_two_ranks_are_sorted_out(tmp_path, layout, tag):
    text = CAPTURES[layout][0]
    pairs = zip(re.sub("3(,?)000(,?000,?000)", r"2\g<1>500\2", text).split("\n"), text.split("\n"))
    both = "".join(f"{tag.format(1)}{one}\n{tag.format(0)}{other}\n" for one, other in pairs)
    results = read(tmp_path, both, "--cpu", "zen4")
    assert [result["totals"]["ex_ret_ops"] for result in results] == [3e9, 2.5e9]


def test_a_saved_result_behind_the_programs_output_and_from_windows(tmp_path):
    clean = read(tmp_path, CAPTURES["text"][0], "--cpu", "zen4")
    saved = "done\n" + whystall("report", "--json", "--cpu", "zen4", tmp_path / "capture").stdout
    assert essence(read(tmp_path, pasted.ANY_TEXT["UTF-16"](saved))) == essence(clean)


def totals(directory, text):
    results = read(directory, text)
    assert not isinstance(results, str), results
    return [result["totals"] for result in results]


@pytest.mark.parametrize("layout", ["text", "intervals", "-x", "-j"])
def test_mpirun_s_tags_within_lines(tmp_path, layout):
    text, copies = CAPTURES[layout]
    rng = random.Random(1)
    left = [re.findall(r"[^,\n]*[,\n]", text) for _ in range(3)]
    mixed = ""
    while any(left):
        rank = rng.choice([rank for rank in range(3) if left[rank]])
        mixed += f"[1,{rank}]<stderr>:{left[rank].pop(0)}"
    assert [each["ex_ret_ops"] for each in totals(tmp_path, mixed)] == [copies * 3e9] * 3


@pytest.mark.parametrize("layout", ["intervals", "-x -I"])
@pytest.mark.parametrize("output", ["..", "step 2 of 10 step 3 of 10 "])
def test_output_without_a_newline_before_an_interval(tmp_path, layout, output):
    text = "".join(output + line for line in CAPTURES[layout][0].splitlines(keepends=True))
    assert [each["ex_ret_ops"] for each in totals(tmp_path, text)] == [9e9]


@pytest.mark.parametrize(
    "name", ["kworker/u8:3-ext4-rsv-conversion", "", "a b c d e f g", "pool # 1", "2 x.y z"]
)
def test_any_name_of_a_thread(tmp_path, name):
    rows = (
        f" plain-100  2.00 msec task-clock # 1 CPUs\n {name}-18248  3.00 msec task-clock # 1 CPUs\n"
    )
    assert totals(tmp_path, HEADER + rows + FOOTER) == [{"task-clock": 5}]


def test_cgroups_named_like_threads_and_events_without_one(tmp_path):
    rows = " 2,000.00 msec task-clock web-1 # 2 CPUs\n 1,000.00 msec task-clock batch # 1 CPUs\n"
    assert totals(tmp_path, HEADER + rows + FOOTER) == [{"task-clock": 3000}]
    rows = "22,,page-faults,web,2018,100.00,,\n82,,cs,,2018,100.00,,\n"
    assert totals(tmp_path, rows) == [{"page-faults": 22, "cs": 82}]


@pytest.mark.parametrize("event", ["sched:sched_switch", "clks"])
@pytest.mark.parametrize("cgroup", ["web", "user.slice", "job-1", "-.mount"])
def test_a_tracepoint_or_a_named_event_in_a_cgroup(tmp_path, event, cgroup):
    rows = f"{1000:18,}      {'cycles':32} {cgroup}\n{20:18,}      {event:32} {cgroup}\n"
    assert totals(tmp_path, HEADER + rows + FOOTER) == [{"cycles": 1000, event: 20}]


def test_cgroups_that_are_named_by_numbers(tmp_path):
    rows = "1000,,cycles,1,5000,100.00,,\n3000,,cycles,2,7000,100.00,,\n"
    rows += "<not counted>,,cycles,3,0,100.00,,\n"
    (result,) = read(tmp_path, rows)
    assert result["totals"] == {"cycles": 4000}
    assert [scope["name"] for scope in result["scopes"]][:2] == ["1", "2"]


def test_intervals_of_only_a_tracepoint(tmp_path):
    rows = "".join(f"{time:16.9f} {20:18}      sched:sched_switch\n" for time in (1, 2, 3))
    assert totals(tmp_path, rows) == [{"sched:sched_switch": 60}]


@pytest.mark.parametrize(
    "first, further",
    [
        ("1,000  cycles  {cgroup}  # {value} %  tma_{node}", "  # {value} %  tma_{node}"),
        ("1000,,cycles,{cgroup},500,100.00,{value},%  tma_{node}", ",,,,,,{value},%  tma_{node}"),
        (
            '{{"counter-value" : "1000", "event" : "cycles", "cgroup" : "{cgroup}", '
            '"metric-value" : {value}, "metric-unit" : "%  tma_{node}"}}',
            '{{"metric-value" : {value}, "metric-unit" : "%  tma_{node}"}}',
        ),
    ],
)
def test_each_cgroup_keeps_the_percentages_that_perf_printed(tmp_path, first, further):
    nodes = "retiring", "bad_speculation", "frontend_bound", "backend_bound"
    printed = {"web": (10, 5, 15, 70), "batch": (60, 20, 12, 8)}
    rows = "".join(
        (first if node == "retiring" else further).format(cgroup=cgroup, node=node, value=value)
        + "\n"
        for cgroup, values in printed.items()
        for node, value in zip(nodes, values, strict=True)
    )
    (result,) = read(tmp_path, rows)
    assert printed == {
        scope["name"]: tuple(scope["nodes"][node]["percent"] for node in nodes)
        for scope in result["scopes"]
    }


@pytest.mark.parametrize(
    "name, row",
    [
        ("pool-1 2nd", "{time:16.9f} {name:>16}-101  2,000      cycles\n"),
        ("pool-1 <io>", "{time:16.9f} {name:>16}-101  2,000      cycles\n"),
        ("db,writer", "{time:16.9f},{name}-101,2000,,cycles,500,100.00,,\n"),
    ],
)
def test_a_threads_name_among_intervals(tmp_path, name, row):
    (result,) = read(tmp_path, "".join(row.format(time=time, name=name) for time in (1, 2)))
    assert result["totals"] == {"cycles": 4000}
    assert result["scopes"][0]["name"] == f"{name}-101"


@pytest.mark.parametrize("last, runs", [("0.77", [0.76]), ("0.80", [0.76, 0.8])])
def test_a_summary_differs_from_its_intervals_by_their_rounding(tmp_path, last, runs):
    rows = "".join(f"{time:16.9f}  0.38 msec task-clock\n" for time in (1, 2))
    found = totals(tmp_path, f"{rows}{HEADER} {last} msec task-clock\n{FOOTER}")
    assert found == [{"task-clock": total} for total in runs]


SCOPED_COUNTS = [(0, "cycles", 1000), (0, "instructions", 2000)]
SCOPED_COUNTS += [(1, "cycles", 5000), (1, "instructions", 1000)]
CGROUPS, THREADS = ("web", "Web"), ("worker-1", "Worker-1")
JSON_ROW = '{{"%s" : "{scope}", "counter-value" : "{count}", "event" : "{event}", '
JSON_ROW += '"event-runtime" : {ns}, "pcnt-running" : 100.00}}'
SIMPLEPERF = "Performance counter statistics:\n{}Total test time: 1.0 seconds.\n"


@pytest.mark.parametrize(
    "scopes, frame, row",
    [
        (CGROUPS, HEADER + "{}" + FOOTER, "{count} {event} {scope}"),
        (CGROUPS, "{}", "{count},,{event},{scope},{ns},100.00,,"),
        (CGROUPS, "{}", "1.000000000,{count},,{event},{scope},{ns},100.00,,"),
        (CGROUPS, "{}", JSON_ROW % "cgroup"),
        (THREADS, HEADER + "{}" + FOOTER, "{scope} {count} {event}"),
        (THREADS, "{}", "{scope},{count},,{event},{ns},100.00,,"),
        (THREADS, "{}", JSON_ROW % "thread"),
        (THREADS, SIMPLEPERF, "{thread} 1 1 {count} {event} # (100%)"),
    ],
)
@pytest.mark.parametrize("times", [(10**6, 10**6), (10**6, 10**9)])
def test_scopes_that_differ_only_in_case_are_two_of_one_run(tmp_path, scopes, frame, row, times):
    rows = "".join(
        row.format(scope=scopes[i], thread=scopes[i][:-2], event=event, count=count, ns=times[i])
        + "\n"
        for i, event, count in SCOPED_COUNTS
    )
    (result,) = read(tmp_path, frame.format(rows), "--cpu", "skylake")
    assert result["totals"] == {"cycles": 6000, "instructions": 3000}
    assert result["metrics"]["ipc"] == 0.5
    found = {scope["name"]: scope["metrics"]["ipc"] for scope in result["scopes"]}
    assert found == {scopes[0]: 2, scopes[1]: 0.2}


def test_simpleperf_scales_each_thread_by_its_own_time(tmp_path):
    """By their rates, one thread ran for a second and the other for two; neither multiplexed."""
    rows = "worker 1 1 1000 cycles # 1.000 K/sec\nWorker 1 1 4000 cycles # 2.000 K/sec\n"
    assert totals(tmp_path, SIMPLEPERF.format(rows)) == [{"cycles": 5000}]


def test_a_thread_whose_name_starts_with_cpu_is_not_a_cpu(tmp_path):
    """perf omits a thread's events that counted nothing, but a CPU that lacks one is dropped."""
    rows = " main-7 100 cycles\n main-7 50 instructions\n cpuhog-8 20 cycles\n"
    assert totals(tmp_path, HEADER + rows + FOOTER) == [{"cycles": 120, "instructions": 50}]


@pytest.mark.parametrize(
    "above",
    ["Simulated 500 cycles (50%)", "1000 cycles # each\n12.5 cycles (3.1%)", "3 tests/a.py [ 50%]"],
)
def test_output_above_a_heading_is_the_programs_whatever_it_says(tmp_path, above):
    heading = HEADER.replace("./a.out", "sh -c\necho cycles\ntrue")
    assert totals(tmp_path, f"{above}\n{heading} 62 page-faults\n{FOOTER}") == [{"page-faults": 62}]


def test_what_tells_runs_of_csv_apart(tmp_path):
    def rows(faults):
        return f"9.50,msec,cpu-clock,9500000,100.00,,\n{faults},,page-faults,9500000,100.00,,\n"

    def faults(text):
        return [each["page-faults"] for each in totals(tmp_path, text)]

    assert faults(rows(700) + rows(2000) + rows(4500) + "5,,cs,9500000,100.00,,\n") == [
        700,
        2000,
        4500,
    ]
    assert faults(rows(700) * 2) == [700]
    assert totals(tmp_path, "1,cycles,1234,5.5\n" + rows(7)) == [
        {"cpu-clock": 9.5, "page-faults": 7}
    ]


def test_intervals_that_are_mixed_or_lack_a_row_get_a_warning(tmp_path):
    def warnings(times, skipped=None):
        row = "{:.9f},1.00,msec,task-clock,9,100.00,,\n{:.9f},5,,cs,9,100.00,,\n"
        rows = "".join(row.format(time, time) for time in times).splitlines(keepends=True)
        text = "".join(row for number, row in enumerate(rows) if number != skipped)
        return " ".join(read(tmp_path, text)[0]["measurement"].get("warnings", []))

    assert warnings([0.1, 0.2, 0.3, 0.301]) == ""
    assert "several perf processes" in warnings([0.1, 0.103, 0.2, 0.203, 0.3])
    assert "task-clock has no row in 1 of 4" in warnings([0.1, 0.2, 0.3, 0.4], skipped=4)
