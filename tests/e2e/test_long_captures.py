"""Captures that are too long to hold as text, whose counts follow from their construction."""

import json
import os
import resource

import pytest
from conftest import WHYSTALL, error_line, peak_kilobytes, report, run, warnings, whystall
from pytest import approx

SANITIZED = b"__asan_init" in WHYSTALL.read_bytes()
EVENTS = "cycles", "instructions", "branches"


def count(interval, scope, event):
    return 10**9 + 1000 * interval + 7 * scope + 10**8 * EVENTS.index(event)


def csv(time, scope, value, event):
    return f"{time:16.9f},{scope},{value},,{event},1000000000,100.00,,"


def text(time, scope, value, event):
    return f"{time:16.9f} {scope:>12} {value:18,}      {event:30} #    1.00 M/sec"


def json_row(time, scope, value, event):
    return (
        f'{{"interval" : {time:.9f}, "cpu" : "{scope[3:]}", "counter-value" : "{value}.000000", '
        f'"unit" : "", "event" : "{event}", "event-runtime" : 1000000000, "pcnt-running" : 100.00}}'
    )


def rows(layout, intervals=150, cpus=16):
    return [
        layout(interval, f"CPU{cpu}", count(interval, cpu, event), event)
        for interval in range(1, intervals + 1)
        for event in EVENTS
        for cpu in range(cpus)
    ]


def joined(lines, end="\n"):
    return end.join(lines) + end


def totals(intervals, scopes):
    return {e: sum(count(i, s, e) for i in intervals for s in scopes) for e in EVENTS}


@pytest.mark.parametrize("layout, end", [(csv, "\n"), (text, "\r\n"), (json_row, "\n")])
def test_every_count_reaches_its_interval_and_cpu(layout, end):
    (result,) = report(joined(rows(layout), end))
    assert result["totals"] == totals(range(1, 151), range(16))
    assert [each["totals"] for each in result["intervals"]] == [
        totals([interval], range(16)) for interval in range(1, 151)
    ]
    assert {each["name"]: each["totals"] for each in result["scopes"]} == {
        f"CPU{cpu}": totals(range(1, 151), [cpu]) for cpu in range(16)
    }
    assert warnings(result) == ""


def test_the_result_does_not_depend_on_the_number_of_cpus(tmp_path):
    path = tmp_path / "long.csv"
    path.write_text(joined(rows(csv, 400)))
    one = {min(os.sched_getaffinity(0))}
    alone = whystall("report", "--csv", path, preexec_fn=lambda: os.sched_setaffinity(0, one))
    assert alone.stdout == whystall("report", "--csv", path).stdout


def test_intervals_that_are_cut_short_at_both_ends_are_left_out():
    (result,) = report(joined(rows(csv)[5:-5]))
    assert result["totals"] == totals(range(2, 150), range(16))
    assert "cut short" in warnings(result)


def test_a_lost_row_and_the_programs_output_far_into_the_file():
    lines = rows(csv)
    del lines[48 * 99 + 3]
    lines[5000:5000] = ["step 3,100,ok", "7 of 9 done"]
    (result,) = report(joined(lines))
    assert result["totals"] == {
        event: total - count(100, 3, event)
        for event, total in totals(range(1, 151), range(16)).items()
    }
    assert "CPUs that have only some of the events" in warnings(result)


@pytest.mark.parametrize("output", [["[1,0]<stdout>:5 loop_steps"], ["0: one step done"] * 64])
def test_the_tagged_output_of_a_measured_launcher_ends_no_run(output):
    lines = rows(text)
    for end in range(len(lines), 0, -48):
        lines[end:end] = output
    (result,) = report(joined(lines))
    assert result["totals"] == totals(range(1, 151), range(16))


def test_a_damaged_count_far_into_the_file_is_named_by_its_line():
    lines = rows(csv)
    lines[6000] = lines[6000].replace(",,", "x,,", 1)
    assert "standard input:6001: " in error_line("report", "-", stdin=joined(lines))


@pytest.mark.parametrize("second", [csv, text])
def test_a_second_run_follows_in_any_layout(second):
    first, last = report(joined(rows(csv) + rows(second, 100)))
    assert first["totals"] == totals(range(1, 151), range(16))
    assert last["totals"] == totals(range(1, 101), range(16))


def test_a_summary_is_no_second_run():
    summary = [f"{total:,}      {e}" for e, total in totals(range(1, 151), range(16)).items()]
    header = " Performance counter stats for 'system wide':"
    (result,) = report(joined([*rows(text), header, *summary, "150.25 seconds time elapsed"]))
    assert result["totals"] == totals(range(1, 151), range(16))


@pytest.mark.parametrize("words", ["  seconds", "\tseconds", "  +- 0.01 seconds"])
def test_a_footer_with_nine_decimals_is_no_interval(words):
    (result,) = report(f"1,000 cycles\n\n 1.295007067{words} time elapsed\n")
    assert result["metrics"]["elapsed_seconds"] == approx(1.295007)


def test_threads_that_seldom_run_and_change_their_order(tmp_path):
    ran = {interval: [interval * 7 % 50, interval * 3 % 11 + 50] for interval in range(1, 601)}
    lines = [
        csv(interval, f"worker-{1000 + thread}", count(interval, thread, event), event)
        for interval, threads in ran.items()
        for event in EVENTS
        for thread in threads[:: 1 if event == "cycles" else -1]
    ]
    saved = tmp_path / "saved.json"
    whystall("report", "-o", saved, "-", stdin=joined(lines))
    reread = whystall("report", "--json", saved).stdout
    for (result,) in json.loads(saved.read_text())["results"], json.loads(reread)["results"]:
        assert [each["totals"] for each in result["intervals"]] == [
            totals([interval], threads) for interval, threads in ran.items()
        ]
        for scope in result["scopes"]:
            thread = int(scope["name"][-3:])
            assert scope["totals"] == totals([i for i in ran if thread in ran[i]], [thread])


def test_an_interval_whose_event_was_not_counted_does_not_change_the_others():
    lines = rows(csv, cpus=1)
    lines[3 * 70 + 1] = csv(71, "CPU0", "<not counted>", "instructions")
    (result,) = report(joined(lines))
    for interval, each in enumerate(result["intervals"], 1):
        ipc = count(interval, 0, "instructions") / count(interval, 0, "cycles")
        assert each["metrics"].get("ipc") == (None if interval == 71 else approx(ipc, abs=1e-6))


def test_a_json_row_that_was_not_counted_is_saved_as_a_number(tmp_path):
    lines = rows(json_row, 3, 2)
    lines[7] = lines[7].replace(f"{count(2, 1, 'cycles')}.000000", "<not counted>")
    whystall("report", "-o", tmp_path / "saved.json", "-", stdin=joined(lines))
    (result,) = json.loads(whystall("report", "--json", tmp_path / "saved.json").stdout)["results"]
    assert result["intervals"][0]["totals"] == totals([1], range(2))


@pytest.mark.skipif(SANITIZED, reason="a sanitizer reserves terabytes of addresses")
def test_a_capture_is_read_in_less_memory_than_its_size(tmp_path):
    path = tmp_path / "long.txt"
    interval = joined(rows(text, 1, 64))
    with path.open("w") as file:
        for time in range(1, 2500):
            file.write(interval.replace("     1.000000000", f"{time:16.9f}"))
    size = path.stat().st_size

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (size, size))
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})

    total = 2499 * totals([1], range(64))["cycles"]
    assert f"{total:,}" in run(WHYSTALL, "report", path, preexec_fn=cap).stdout


@pytest.mark.skipif(SANITIZED, reason="the sanitizer has its own needs for memory")
def test_inferring_the_cpu_keeps_only_the_core_that_it_chose():
    events = {"cpu_cycles": 1000, "stall_frontend": 300, "stall_backend": 200}
    text = "".join(f"1.000000000,{count},,{name},1000,100.00,,\n" for name, count in events.items())
    _, given = peak_kilobytes("report", "--cpu", "neoverse-n1", "-", stdin=text)
    said, inferred = peak_kilobytes("report", "-", stdin=text)
    assert "30.0%" in said and inferred < given + 8 * 1024
