"""`report` on simpleperf's layouts, as its cmd_stat.cpp prints them, and `plan --android`."""

import shlex

import pytest
from conftest import SHARED, error_line, needs_shared, percents, report, warnings, whystall

# A Cortex-A55 that stalls in the front end for 10% of its cycles, and in the back end for 60%.
TRUTH = dict(frontend_bound=10, backend_bound=60)

TEXT = """\
Performance counter statistics:

#         count  event_name           # count / runtime
  2,000,000,000  cpu-cycles           # 2.000000 GHz
    200,000,000  raw-stall-frontend   # 200.000 M/sec
  1,200,000,000  raw-stall-backend    # 1.200 G/sec
1000.000000(ms)  task-clock           # 1.000000 cpus used

Total test time: 1.000000 seconds.
"""

CSV = """\
Performance counter statistics,
2000000000,r11,2.000,G/sec,
200000000,r23,200.000,M/sec,
1200000000,r24,1.200,G/sec,
Total test time,1.000000,seconds,
"""

# simpleperf does not scale: the back end's event had half of the time.
HALF_BY_RATE = TEXT.replace("1,200,000,000", "  600,000,000")
HALF_BY_PERCENT = """\
Performance counter statistics:

  2,000,000,000  cpu-cycles               # 2.000000 GHz     (100%)
    200,000,000  stalled-cycles-frontend  # 200.000 M/sec    (100%)
    600,000,000  stalled-cycles-backend   # 600.000 M/sec    (50%)

Total test time: 1.000000 seconds.
"""

TWO_GROUPS = """\
Performance counter statistics,
600000000,r11,1.000,G/sec,
60000000,r23,100.000,M/sec,
800000000,r011,2.000,G/sec,
480000000,r24,1.200,G/sec,
Total test time,1.000000,seconds,
"""

PER_THREAD = """\
Performance counter statistics:

# thread_name  pid  tid          count  event_name   # count / runtime
  Render Main  10   12   2,000,000,000  r11          # 2.000 G/sec
  Render Main  10   12     200,000,000  r23          # 200.000 M/sec
  Render Main  10   12   1,200,000,000  r24          # 1.200 G/sec

Total test time: 1.000000 seconds.
"""


@pytest.mark.parametrize(
    "capture",
    [TEXT, CSV, HALF_BY_RATE, HALF_BY_PERCENT, TWO_GROUPS, PER_THREAD, TEXT.replace("\n", "\r\n")],
)
def test_every_layout(capture):
    (result,) = report("the program's own 7 cycles\n" + capture, "--cpu", "cortex-a55")
    assert percents(result) == pytest.approx(TRUTH)


def test_a_code_of_one_digit():
    capture = CSV.replace("Total", "1000000000,r8,1.000,G/sec,\nTotal")
    assert report(capture, "--cpu", "a55")[0]["metrics"]["ipc"] == 0.5


def test_codes_alone_do_not_say_which_cluster_counted():
    assert "--cpu cortex-x1" in error_line("report", "--cpu", "sd888", "-", stdin=CSV)


def test_a_plan_says_what_the_core_cannot_count():
    notes = whystall("plan", "--cpu", "a72", "--android", "-m", "Cycle_Accounting").stderr
    assert "no events for Cycle_Accounting" in notes


def without(text, *words):
    return "".join(line for line in text.splitlines(True) if not any(w in line for w in words))


def table(*rows, seconds=1.0, heading=""):
    lines = "".join(f"  {row}\n" for row in rows)
    total = f"Total test time: {seconds} seconds."
    return f"Performance counter statistics:\n\n{heading}{lines}\n{total}\n"


@pytest.mark.parametrize("title", [(), ("Performance",)])
@pytest.mark.parametrize("heading", [(), ("event_name",)])
@pytest.mark.parametrize("total", [(), ("Total",)])
def test_the_lines_around_the_rows_may_be_missing(title, heading, total):
    capture = without(HALF_BY_RATE, *title, *heading, *total)
    (result,) = report(capture, "--cpu", "a55")
    assert percents(result) == pytest.approx(TRUTH)
    assert result["metrics"]["elapsed_seconds"] == pytest.approx(1)
    later = capture.replace("  200,000,000", "  400,000,000").replace("200.000", "400.000")
    for between in "", "After the change:\n":
        pair = report(capture + between + later, "--cpu", "a55")
        assert [percents(run)["frontend_bound"] for run in pair] == pytest.approx([10, 20])


def test_a_comment_that_mail_wrapped_still_gives_the_time():
    for capture in HALF_BY_RATE.replace(" G/", "\nG/"), HALF_BY_PERCENT.replace(" (", "\n("):
        assert percents(report(capture, "--cpu", "a55")[0]) == pytest.approx(TRUTH)


THREADS_CSV = """\
Performance counter statistics,
main,10,10,1000,cpu-cycles,2.000000,GHz,
main,10,10,2000,instructions,4.000,G/sec,
Total test time,1.500000,seconds,
"""


@pytest.mark.parametrize("separator, point", [(", ", "."), ("\t", "."), (";", ",")])
def test_csv_that_a_spreadsheet_saved(separator, point):
    assert report(THREADS_CSV.replace(",", separator).replace(".", point)) == report(THREADS_CSV)


@pytest.mark.parametrize("whole, damaged", [("10,10,2000", "x,10,2000"), ("2000", "n/a")])
def test_a_damaged_row_of_a_thread_is_not_left_out(whole, damaged):
    assert "input:3" in error_line("report", "-", stdin=THREADS_CSV.replace(whole, damaged))


def test_a_remark_among_the_rows_does_not_split_the_run():
    (result,) = report(TEXT.replace("  1,200", "look here:\n  1,200"), "--cpu", "a55")
    assert percents(result) == pytest.approx(TRUTH)


@pytest.mark.parametrize(
    "capture, row",
    [
        (TEXT, "r11(tid 12, cpu 0): count 5, time_enabled 9, time running 3, id 7\n"),
        (CSV, "r11,tid,12,cpu,0,count,5,time_enabled,9,time running,3,id,7,\n"),
    ],
)
def test_verbose_rows_are_passed_over(capture, row):
    assert report(capture.replace("\n", "\n" + row, 1)) == report(capture)


def test_software_events_are_never_multiplexed():
    rows = "2,000,000 cpu-cycles # 1.000000 GHz", "100 context-switches # 55.556 K/sec"
    assert report(table(*rows))[0]["totals"] == {"cpu-cycles": 2000000, "context-switches": 100}


def test_counters_that_were_read_a_moment_apart_are_not_scaled():
    rows = "1,000,000 cpu-cycles # 1.000000 GHz", "1,010,000 instructions # 1.000 G/sec"
    assert report(table(*rows))[0]["totals"] == {"cpu-cycles": 1000000, "instructions": 1010000}


def test_a_ratio_shows_that_its_events_ran_together():
    rows = [
        "100 branch-misses # 10.000000% miss rate",
        "2,000,000 cpu-cycles # 1.000000 GHz",
        "1,000 branch-instructions # 1.000 M/sec",
    ]
    totals = report(table(*rows))[0]["totals"]
    assert (totals["branch-misses"], totals["branch-instructions"]) == (200, 2000)


def test_a_share_of_the_time_on_one_cpu_is_not_multiplexing():
    rows = "7 600 cpu-cycles # (60%)", "3 400 cpu-cycles # (40%)"
    assert report(table(*rows))[0]["totals"] == {"cpu-cycles": 1000}


def test_the_two_modes_of_an_event_add_up():
    rows = ["1,500 instructions:u # (100%)", "500 instructions:k # (100%)"]
    for generated in [], ["2,000 instructions # (100%) (generated)"]:
        (result,) = report(table(*rows, "1,000 cpu-cycles # (100%)", *generated))
        assert result["metrics"]["ipc"] == 2 and result["measurement"]["privilege"] == "all"


@pytest.mark.parametrize("name", ["AsyncTask #1", "pool 2", "Jit thread pool", "7 my_pool"])
def test_a_thread_may_have_any_name(name):
    heading = "# thread_name  pid  tid  count  event_name  # count / runtime\n"
    rows = (f"{who} 10 {tid} 1,000 cpu-cycles # 1.0 GHz" for who, tid in ((name, 11), ("a", 12)))
    (result,) = report(table(*rows, heading=heading))
    assert [scope["name"] for scope in result["scopes"]] == [f"{name}-11", "a-12"]


@pytest.mark.parametrize("counts, intervals", [((10, 30, 60), 0), ((10, 30, 20), 3)])
def test_the_tables_of_interval_are_one_run(counts, intervals):
    tables = (table(f"{n} cpu-cycles # (100%)", seconds=i + 1.001) for i, n in enumerate(counts))
    (result,) = report("".join(tables))
    assert result["totals"] == {"cpu-cycles": 60} and len(result.get("intervals", [])) == intervals


def test_a_damaged_count_names_its_line():
    assert "input:5" in error_line("report", "-", stdin=TEXT.replace(" 200,000,000", " 2OO,000"))


def test_counts_that_may_mix_core_types_say_so():
    assert "mix core types" in warnings(report(TEXT)[0])
    assert "mix core types" not in warnings(report(TEXT, "--cpu", "a55")[0])
    generic = table("1,000 cpu-cycles # (100%)", "500 stalled-cycles-backend # (100%)")
    for capture in generic, TEXT:
        output = " ".join(whystall("report", "--cpu", "sd888", "-", stdin=capture).stdout.split())
        assert "on Snapdragon 888" in output and "mix core types" in output


def field(name, *arguments):
    return report((SHARED / "field" / name).read_text(), *arguments)


@needs_shared
def test_what_phones_printed():
    for name in "i-no-last-line.txt", "i-no-title.txt":
        (result,) = field(name)
        assert result["metrics"]["ipc"] == pytest.approx(85859994043 / 38854765094)
        assert result["metrics"]["cpus_utilized"] == pytest.approx(5.478707)
    for name in "i-per-thread.csv", "i-verbose.csv":
        (result,) = field(name)
        assert result["totals"]["cpu-cycles"] == 3592505410 + 3048021446 + 1285782899
        ipcs = [round(part["metrics"]["ipc"], 2) for part in (result, *result["scopes"])]
        assert ipcs == [1.81, 2.89, 1.11, 1.21]
    assert field("i-software-scaled.txt")[0]["totals"]["context-switches"] == 285
    pair = field("b-simpleperf-pair.txt")
    assert [run["totals"]["L1-icache-load-misses"] for run in pair] == [302808096, 675853661]
    assert [run["metrics"]["elapsed_seconds"] for run in pair] == [31.485237, 28.108048]


def test_rows_by_cpu_give_each_cluster_its_own_result():
    rows = "0,1000,r11,,\n0,600,r24,,\n1,1000,r11,,\n1,400,r24,,\n7,1000,r11,,\n7,2000,r3d,,\n"
    capture = f"Performance counter statistics,\n{rows}Total test time,1.0,seconds,\n"
    results = {result["core"]: result for result in report(capture, "--cpu", "snapdragon-888")}
    assert percents(results["cortex-a55"]) == {"backend_bound": 50}
    assert percents(results["cortex-x1"]) == {"backend_bound": 25}
    assert percents(results["cortex-a78"]) == {}


def test_a_plan_has_a_line_for_each_cluster_and_no_name_twice():
    done = whystall("plan", "--cpu", "snapdragon-888", "--android", "--", "./app", "a 'b'")
    lines = [shlex.split(line) for line in done.stdout.splitlines()]
    assert [line[:4] for line in lines] == [
        ["simpleperf", "stat", "--cpu", cpus] for cpus in ("7", "4-6", "0-3")
    ]
    for line in lines:
        names = ",".join(word for word in line if word.startswith("r")).split(",")
        assert len(set(names)) == len(names) and line[-2:] == ["./app", "a 'b'"]
    assert "--cpu cortex-a55" in done.stderr
    assert "is for Arm" in error_line("plan", "--cpu", "zen4", "--android")
