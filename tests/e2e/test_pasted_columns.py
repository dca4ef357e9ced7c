"""Two captures that were set side by side, or merged by diff, lose no count in silence."""

import pytest
from conftest import error_line, report, run, warnings

BEFORE = {"cycles": 4_000_123_456, "instructions": 2_000_654_321, "branches": 400_000_111}
AFTER = {"cycles": 3_000_123_456, "instructions": 2_100_654_321, "branches": 410_000_111}


def bare(counts):
    return "".join(f"{n:18,}      {event:20} #    1.25 M/sec\n" for event, n in counts.items())


def framed(counts):
    return f" Performance counter stats for './a':\n\n{bare(counts)}\n 2.0 seconds time elapsed\n"


def csv(counts, time="", separator=","):
    text = "".join(f"{time}{n},,{event},2000000000,100.00,,\n" for event, n in counts.items())
    return text.replace(",", separator)


def semicolons(counts):
    return csv(counts, separator=";")


def intervals(counts, length=3):
    return "".join(csv(counts, f"{time:16.9f},CPU0,") for time in range(1, length + 1))


def long_intervals(counts):
    return intervals(counts, 1000)


def json_rows(counts):
    row = '{{"counter-value" : "{}.000000", "event" : "{}", "pcnt-running" : 100.00}}\n'
    return "".join(row.format(n, event) for event, n in counts.items())


def merged(directory, layout, *command):
    for name, counts in ("before", BEFORE), ("after", AFTER):
        (directory / name).write_text(layout(counts))
    return run(*command, "before", "after", cwd=directory, status=None).stdout


LAYOUTS = [bare, framed, csv, semicolons, intervals, long_intervals, json_rows]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("command", ["paste", "paste -d,", "paste -d|", "diff -y -t -W 200"])
def test_two_columns_are_refused(tmp_path, layout, command):
    text = merged(tmp_path, layout, *command.split())
    assert "side by side" in error_line("report", "-", stdin=text)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("command", ["diff -u", "diff"])
def test_a_diff_is_refused(tmp_path, layout, command):
    text = merged(tmp_path, layout, *command.split())
    assert "diff of two outputs" in error_line("report", "-", stdin=text)


def test_a_spreadsheets_columns_are_refused():
    text = "".join(f'"{BEFORE[event]:,}",{event},,"{AFTER[event]:,}",{event}\n' for event in BEFORE)
    assert "side by side" in error_line("report", "-", stdin=text)


def test_one_second_count_among_many_rows_is_named():
    first, rest = bare(BEFORE).split("\n", 1)
    (result,) = report(f"{first}     3,000,123,456      cycles\n{rest}")
    assert result["totals"] == BEFORE
    assert "Line 1 has a count" in warnings(result)


def test_counts_in_sentences_and_remarks_are_no_column():
    remarks = bare(BEFORE).replace("M/sec", "M/sec  <-- was 5,000 cycles")
    prose = "It went from 100 cycles to 50 cycles.\nThen 80 cycles / 40 instructions is 2.\n"
    (result,) = report(f"{prose}\n{remarks}")
    assert result["totals"] == BEFORE
