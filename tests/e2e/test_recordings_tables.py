"""Tasks, mappings, sorting, filters, stacks and exports, on made-up samples in real binaries."""

import collections
import csv
import gzip
import json
import os
import random
import resource
import shutil

import pytest
from binaries import assemble, build_id, symbols_of, tool
from conftest import error_line, whystall
from recordings import (
    BASE,
    BRANCHES,
    CALLCHAIN,
    DEFERRED,
    IN_KERNEL,
    IN_USER,
    IP,
    KERNEL,
    TID,
    USUAL,
    Builder,
    Event,
    reports,
)


def library(path, *names):
    """Function n is 32 bytes, whose halves are on lines 10 n and 10 n + 1 of the source."""
    text = ".text\n"
    for name in names:
        text += f'.globl "{name}"\n.type "{name}",@function\n.size "{name}",32\n"{name}":\n'
        text += "\n" * 4 + ("nop;" * 16 + "\n") * 2
    return assemble(path, text)


@pytest.fixture(scope="module")
def code(tmp_path_factory):
    directory = tmp_path_factory.mktemp("code")
    one, two = library(directory / "one", "main", "parse", "hash"), library(
        directory / "two", "other"
    )
    at = {name: BASE + symbol.address for name, symbol in symbols_of(one).items()}
    assert symbols_of(two)["other"].address < at["parse"] - BASE
    at["both"] = max(at["main"], BASE + symbols_of(two)["other"].address)
    return one, two, at


def test_mappings_follow_time_and_not_the_order_of_the_file(tmp_path):
    builder = Builder()
    builder.comm("shell", time=10)
    builder.map("/first", 0x1000, 0x3000, time=10)
    builder.map("/plugin", 0x2000, 0x1000, time=30)
    builder.map("/first", 0x1000, 0x3000, time=50)
    builder.fork(8, 8, 7, time=40)
    builder.fork(7, 9, 7, time=40)
    builder.comm("worker", 7, 9, time=45)
    builder.comm("child", 8, time=60, exec=True)
    builder.map("/second", 0x1000, 0x1000, pid=8, time=61)
    builder.fork(8, 8, 7, time=90)
    expected = {
        (7, 7, 20, 0x2001): ("shell", "first"),
        (7, 7, 30, 0x2002): ("shell", "plugin"),
        (7, 7, 35, 0x3003): ("shell", "first"),
        (7, 7, 55, 0x2002): ("shell", "first"),
        (7, 9, 41, 0x2004): ("shell", "plugin"),
        (7, 9, 46, 0x2004): ("worker", "plugin"),
        (8, 8, 55, 0x2005): ("shell", "plugin"),
        (8, 8, 70, 0x2005): ("child", "[unknown]"),
        (8, 8, 70, 0x1006): ("child", "second"),
        (8, 8, 95, 0x1006): ("shell", "first"),
        (5, 5, 95, 0x1006): (":5", "[unknown]"),
    }
    for cpu, (pid, tid, time, ip) in enumerate(expected):
        builder.sample(ip, pid=pid, tid=tid, time=time, cpu=cpu)
    for seed in range(5):
        random.Random(seed).shuffle(builder.records)
        found = reports.rows(builder.write(tmp_path), "cpu,comm,dso")
        assert found == {(str(cpu), *names): 1 for cpu, names in enumerate(expected.values())}


@pytest.mark.parametrize("event", [Event(fields=IP | TID), Event(timed_sideband=False)])
def test_without_times_the_order_of_the_file_decides(tmp_path, event):
    builder = Builder(event)
    for samples, path in enumerate(("/a", "/b"), 1):
        builder.map(path, 0x1000, 0x1000)
        for _ in range(samples):
            builder.sample(0x1001)
    assert reports.rows(builder.write(tmp_path), "dso") == {("a",): 1, ("b",): 2}


def test_a_missing_or_different_binary_is_named_and_stays_raw(tmp_path, code):
    one, two, at = code
    path = tmp_path / "program"
    shutil.copy(one, path)
    builder = Builder()
    builder.load(path, id=None)
    builder.build_ids[path] = build_id(one)
    builder.sample(at["both"])
    data = builder.write(tmp_path)
    assert reports.counts(data) == {"main": 1} and not reports.warnings(data)
    shutil.copy(two, path)
    assert list(reports.counts(data))[0].startswith("0x")
    assert str(path) in reports.warnings(data) and build_id(one) in reports.warnings(data)
    path.unlink()
    os.mkfifo(path)
    assert list(reports.counts(data))[0].startswith("0x") and str(path) in reports.warnings(data)
    (tmp_path / f"root{tmp_path}").mkdir(parents=True)
    shutil.copy(one, tmp_path / f"root{path}")
    assert reports.counts(data, "--symfs", tmp_path / "root") == {"main": 1}


def test_a_binary_that_was_rebuilt_during_the_recording_keeps_its_old_samples_raw(tmp_path, code):
    one, _, at = code
    builder = Builder()
    builder.load(one, id=None, inode=one.stat().st_ino + 1)
    builder.load(one, id=None, inode=one.stat().st_ino, time=2000)
    builder.build_ids[one] = build_id(one)
    builder.sample(at["main"], time=1000)
    builder.sample(at["parse"], time=3000)
    assert sorted(name[:2] for name in reports.counts(builder.write(tmp_path))) == ["0x", "pa"]


@pytest.fixture
def busy(tmp_path, code):
    """Ten samples, a second apart. The last has eleven times the period of the others."""
    one, _, at = code
    builder = Builder(Event(fields=USUAL | CALLCHAIN), Event("branch-misses", USUAL | CALLCHAIN))
    for pid, name in ((7, "server"), (8, "client")):
        builder.comm(name, pid)
        builder.load(one, pid=pid)
    builder.fork(7, 9, 7, 1)
    builder.map("/lib/libc.so", 0x1000, 0x1000)
    # A return address at the very end of its function must not be taken for the next one.
    main, parse = at["main"] + 32, at["parse"] + 4
    samples = [(at["hash"], 7, 7, [parse, main])] * 4 + [(at["hash"] + 16, 7, 9, [main])] * 2
    samples += [(at["parse"], 8, 8, [parse, parse, main])] * 3 + [(0x1010, 7, 7, [main])]
    for i, (ip, pid, tid, callers) in enumerate(samples):
        moment = {"time": (100 + i) * 10**9, "cpu": i % 2, "period": 11 if i == 9 else 1}
        builder.sample(ip, 0, pid, tid, chain=[IN_USER, ip, *callers], **moment)
    builder.sample(at["main"], 1, time=100 * 10**9, period=50, chain=[IN_USER, at["main"]])
    return builder.write(tmp_path)


def test_shares_are_of_periods_and_events_stand_side_by_side(busy):
    rows = reports.result(busy)["functions"]
    found = [(r["name"], r["module"], r["percent"], r["samples"], r["cycles"]) for r in rows]
    assert found == [
        ("0x10", "libc.so", 55, 1, 11),
        ("hash", "one", 30, 6, 6),
        ("parse", "one", 15, 3, 3),
        ("main", "one", 0, 0, 0),
    ]
    assert [row["events"]["branch-misses"]["percent"] for row in rows] == [0, 0, 0, 100]
    lines = [line.split() for line in reports.text(busy).splitlines()]
    assert ["cycles", "branch-misses", "Command", "Module", "Function"] in lines
    assert ["30.00%", "-", "server", "one", "hash"] in lines


def test_a_share_has_wilsons_interval(tmp_path):
    builder = Builder()
    for i in range(100):
        builder.sample(0x10 if i < 10 else 0x20, period=1000)
    row = reports.result(builder.write(tmp_path))["functions"][1]
    # The textbook's interval for 10 of 100.
    assert (row["low"], row["high"]) == pytest.approx((5.52, 17.44), abs=0.01)


@pytest.mark.parametrize(
    "keys, expected",
    [
        ("comm", {"server": 7, "client": 3}),
        ("pid,tid", {"7 7": 5, "7 9": 2, "8 8": 3}),
        ("cpu,dso", {"0 one": 5, "1 one": 4, "1 libc.so": 1}),
        ("srcline", {"one.s:30": 4, "one.s:31": 2, "one.s:20": 3, "0x10 (no line)": 1}),
    ],
)
def test_sorting(busy, keys, expected):
    found = reports.rows(busy, keys, "-e", "cycles")
    assert {" ".join(cells).split("/")[-1]: n for cells, n in found.items()} == expected


def test_a_hierarchy_nests_and_top_limits_each_level(busy):
    def nested(*arguments):
        rows = reports.result(busy, "--hierarchy", "-e", "cycles", *arguments)["rows"]
        return [(r[("comm", "dso", "sym")[r["depth"]]], r["depth"], r["percent"]) for r in rows]

    server = [("server", 0, 85), ("libc.so", 1, 55), ("0x10", 2, 55)]
    rest = [("one", 1, 30), ("hash", 2, 30), ("client", 0, 15), ("one", 1, 15), ("parse", 2, 15)]
    assert nested() == server + rest
    assert nested("--top", "1") == server
    assert "      hash\n" in reports.text(busy, "--hierarchy", "-M", "intel")
    assert list(reports.counts(busy, "--top", "2")) == ["0x10", "hash"]
    assert "and 2 more" in reports.text(busy, "--top", "2")


@pytest.mark.parametrize(
    "arguments, expected",
    [
        ("--pid 8", {"parse": 3}),
        ("--tid 9,8", {"hash": 2, "parse": 3}),
        ("--comms client", {"parse": 3}),
        ("--dsos libc.so", {"0x10": 1}),
        ("--dsos /lib/libc.so", {"0x10": 1}),
        ("-C 1 --pid 7", {"hash": 3, "0x10": 1}),
        ("--time 105,107", {"hash": 1, "parse": 2}),
        ("--time 107.5,", {"parse": 1, "0x10": 1}),
        ("--time +0.5,+2.5", {"hash": 2}),
        ("--time 0%-50%", {"hash": 5}),
        ("--time 50%/2", {"hash": 1, "parse": 3, "0x10": 1}),
    ],
)
def test_filters(busy, arguments, expected):
    options = *arguments.split(), "-e", "cycles"
    assert reports.counts(busy, *options) == expected
    assert reports.result(busy, *options)["samples"]["records"] == 11
    text = reports.text(busy, *options)
    assert f"{sum(expected.values())} of 11 samples" in text and "passed the filters" in text


def test_a_filter_that_leaves_nothing_says_what_there_is(busy):
    assert "libc.so" in reports.warnings(busy, "--dsos", "libc")
    assert "100.000000 to 109.000000" in reports.warnings(busy, "--time", "1,2")


@pytest.fixture
def twins(tmp_path):
    """Two commands, and two libraries, whose names differ only in case."""
    builder = Builder()
    for pid, command, library, samples in ((7, "web", "libx.so", 1), (8, "Web", "libX.so", 2)):
        builder.comm(command, pid)
        builder.map(f"/lib/{library}", 0x1000, 0x1000, pid=pid)
        for _ in range(samples):
            builder.sample(0x1010, 0, pid, pid)
    return builder.write(tmp_path)


@pytest.mark.parametrize(
    "arguments, expected",
    [
        ("", {("web", "libx.so"): 1, ("Web", "libX.so"): 2}),
        ("--comms web", {("web", "libx.so"): 1}),
        ("--comms Web", {("Web", "libX.so"): 2}),
        ("--dsos libx.so", {("web", "libx.so"): 1}),
        ("--dsos /lib/libX.so", {("Web", "libX.so"): 2}),
        ("--comms web,Web --dsos libx.so,libX.so", {("web", "libx.so"): 1, ("Web", "libX.so"): 2}),
    ],
)
def test_commands_and_modules_keep_their_case(twins, arguments, expected):
    assert reports.rows(twins, "comm,dso", *arguments.split()) == expected


def test_a_filter_in_the_wrong_case_names_both_spellings(twins):
    assert "libx.so and libX.so" in reports.warnings(twins, "--dsos", "LIBX.SO")


def test_symbols_keep_their_case(tmp_path):
    binary = library(tmp_path / "twins", "f", "F")
    builder = Builder()
    builder.load(binary)
    for name in "fFF":
        builder.sample(BASE + symbols_of(binary)[name].address)
    path = builder.write(tmp_path)
    assert reports.counts(path) == {"f": 1, "F": 2}
    assert reports.counts(path, "-S", "F") == {"F": 2}


def test_a_file_is_not_taken_for_shared_memory_whatever_its_case(tmp_path):
    builder = Builder()
    builder.map("/sysv/tool", 0x1000, 0x1000)
    builder.sample(0x1010)
    assert reports.rows(builder.write(tmp_path), "dso") == {("tool",): 1}


@pytest.mark.parametrize(
    "arguments, words",
    [
        ("--sort size", "srcline"),
        ("--time soon", "+1.5,+3"),
        ("--time 3,2", "earlier"),
        ("--top -1", "whole number"),
        ("-e cylces", "cycles and branch-misses"),
        ("--folded --json", "choose one"),
        ("--symfs /nonexistent", "/nonexistent"),
        ("--percent-limit 101", "0 to 100"),
        ("-g callee", "callers first"),
        ("-n backend_bound", "not the counts"),
        ("--folded -S hash", "every stack"),
        ("--cpu 0,1", "-C"),
    ],
)
def test_a_bad_option_gets_one_line(busy, arguments, words):
    assert words in error_line("report", *arguments.split(), busy)


def test_an_empty_recording_is_called_that(tmp_path):
    assert "record it again" in error_line("report", Builder().write(tmp_path, b""))


@pytest.mark.parametrize("arguments", ["-n", "-n --stdio", "-fn -q -i", "--show-nr-samples"])
def test_perfs_n_gives_numbers_of_samples(busy, arguments):
    lines = [line.split() for line in reports.text(busy, *arguments.split()).splitlines()]
    assert ["6", "-", "server", "one", "hash"] in lines


def test_a_percent_limit_keeps_what_matters_to_any_event(busy):
    def names(*arguments):
        return [row["name"] for row in reports.result(busy, *arguments)["functions"]]

    assert names("--percent-limit", "30") == ["0x10", "hash", "main"]
    assert names("--percent-limit=35", "-e", "cycles", "--children") == ["main", "0x10", "parse"]
    assert "and 3 more" in reports.text(busy, "--percent-limit", "99", "-e", "cycles")


def test_chosen_functions_keep_their_shares_of_all(busy):
    rows = reports.result(busy, "-S", "hash,parse")["functions"]
    assert [(row["name"], row["percent"]) for row in rows] == [("hash", 30), ("parse", 15)]
    assert reports.rows(busy, "tid", "--symbols", "hash") == {("7",): 4, ("9",): 2}
    (row,) = reports.result(busy, "-S", "parse", "--children")["functions"]
    assert row["children"]["samples"] == 7
    assert "No sample fell" in reports.warnings(busy, "-S", "has")


def test_commas_inside_a_name_do_not_split_it(tmp_path):
    names = "pair<a, b>::swap", "main", "other"
    path = library(tmp_path / "code", "one", "two", "three")
    renames = (f"--redefine-sym={old}={new}" for old, new in zip(("one", "two", "three"), names))
    start = symbols_of(path)["one"].address
    tool("objcopy", *renames, path)
    events = "cpu/event=1,umask=2/", "cpu/event=3,umask=4/", "cpu/event=5/"
    builder = Builder(*(Event(name, code=(4, n)) for n, name in enumerate(events)))
    builder.load(path)
    for n in range(9):
        builder.sample(BASE + start + 32 * (n % 3), n // 3)
    options = "-S", ",".join(names[:2]), "-e", ",".join(events[:2])
    rows = reports.result(builder.write(tmp_path), *options)["functions"]
    assert {row["name"]: tuple(row["events"]) for row in rows} == dict.fromkeys(
        names[:2], events[:2]
    )


def test_perfs_g_adds_or_drops_the_call_tree(busy):
    tree = reports.result(busy, "--children")["call_tree"]
    assert reports.result(busy, "-g")["call_tree"] == tree
    assert reports.result(busy, "--no-children", "-g", "graph,0.5,caller")["call_tree"] == tree
    assert "call_tree" not in reports.result(busy, "--children", "-g", "none")


def test_children_count_recursion_once(busy):
    result = reports.result(busy, "--children", "-e", "cycles")
    found = {
        row["name"]: (row["children"]["samples"], row["samples"]) for row in result["functions"]
    }
    assert found == {"main": (10, 0), "0x10": (1, 1), "parse": (7, 3), "hash": (6, 6)}
    tree = [
        (r["depth"], r["name"], r["children"]["period"], r["period"]) for r in result["call_tree"]
    ]
    assert tree == [
        (0, "main", 20, 0),
        (1, "libc.so+0x10", 11, 11),
        (1, "parse", 7, 3),
        (2, "hash", 4, 4),
        (1, "hash", 2, 2),
    ]


def test_folded_stacks_keep_the_shares_and_the_total(busy):
    assert reports.folded(busy, "--dsos", "one") == {
        "client;main;parse;parse;parse": 3,
        "server;main;hash": 2,
        "server;main;parse;hash": 4,
    }
    weighed = reports.folded(busy)
    assert sum(weighed.values()) == 10 and weighed["server;main;libc.so+0x10"] in (5, 6)
    assert reports.folded(busy, "-e", "branch-misses") == {"server;main": 1}


def test_a_precise_sample_replaces_the_first_address_and_lbr_gives_callers(tmp_path, code):
    one, _, at = code
    call_stack = Event(fields=USUAL | CALLCHAIN | BRANCHES, branch_type=1 << 11 | 1)
    builder = Builder(call_stack)
    builder.comm("p")
    builder.load(one)
    kernel = 0xFFFF800000000000
    late = [IN_KERNEL, kernel + 1, IN_USER, at["parse"], at["main"] + 9, 5, 7]
    builder.sample(at["hash"], chain=late)
    calls = [(at["parse"], at["hash"]), (at["main"], at["parse"])]
    chain = [IN_KERNEL, kernel, kernel + 9, IN_USER, at["hash"], 77]
    builder.sample(kernel, misc=KERNEL, chain=chain, branches=calls)
    builder.facts["release"] = "another"
    assert reports.folded(builder.write(tmp_path)) == {
        "p;[unknown];main;hash": 1,
        f"p;main;parse;hash;{kernel + 8:#x};{kernel:#x}": 1,
    }


@pytest.mark.parametrize("order", "<>")
def test_deferred_call_chains_are_joined_to_their_samples(tmp_path, code, order):
    one, _, at = code
    builder = Builder(Event(fields=USUAL | CALLCHAIN), order=order, release="another")
    builder.comm("p")
    builder.load(one)
    kernel = 0xFFFF800000000000
    # A cookie is a CPU's counter and that CPU's number.
    first, second, lost = (count << 32 | 1 for count in (3, 5, 7))
    # The task moved to a CPU whose buffer was written earlier.
    builder.deferred_chain(second, [at["parse"], at["main"] + 9], time=3000, cpu=1)
    builder.sample(at["hash"], chain=[DEFERRED, first])
    builder.deferred_chain(first, [at["hash"], at["parse"] + 9, at["main"] + 9], time=1001)
    for time in (2000, 2001):
        chain = [IN_KERNEL, kernel, kernel + 9, DEFERRED, second]
        builder.sample(kernel, misc=KERNEL, time=time, chain=chain)
    stacks = {"p;main;parse;hash": 1, f"p;main;parse;{kernel + 8:#x};{kernel:#x}": 2}
    path = builder.write(tmp_path)
    assert reports.folded(path) == stacks
    assert "deferred" not in whystall("report", "--json", "--children", path).stdout.replace(
        str(path), ""
    )

    builder.sample(at["hash"], time=4000, chain=[DEFERRED, lost])
    builder.add(22, builder.words([lost, 2**61, at["main"]]))
    assert reports.folded(builder.write(tmp_path)) == stacks | {"p;[unknown];hash": 1}
    said = whystall("report", "--json", "--children", path).stdout
    assert "1 of the stacks lack their deferred" in said and "type 22 is malformed" in said


def varint(data, at):
    value = shift = 0
    while True:
        value |= (data[at] & 127) << shift
        at, shift = at + 1, shift + 7
        if data[at - 1] < 128:
            return value, at


def message(data):
    """A Protocol Buffers message's values, by field number."""
    fields, at = {}, 0
    while at < len(data):
        tag, at = varint(data, at)
        value, at = varint(data, at)
        if tag & 7 == 2:
            value, at = data[at : at + value], at + value
        fields.setdefault(tag >> 3, []).append(value)
    return fields


def packed(data):
    values, at = [], 0
    while at < len(data):
        value, at = varint(data, at)
        values.append(value)
    return values


def test_pprof(busy, tmp_path, code):
    reports.text(busy, "-o", tmp_path / "x.pb.gz")
    profile = message(gzip.decompress((tmp_path / "x.pb.gz").read_bytes()))
    strings = [text.decode() for text in profile[6]]
    functions = {f[1][0]: strings[f[2][0]] for f in map(message, profile[5])}
    lines = {place[1][0]: message(place[4][0]) for place in map(message, profile[4])}
    types = [strings[message(kind)[1][0]] for kind in profile[1]]
    assert strings[0] == "" and build_id(code[0]) in strings
    assert types == ["cycles_samples", "cycles", "branch-misses_samples", "branch-misses"]
    found = {
        " ".join(f"{functions[lines[n][1][0]]}:{lines[n][2][0]}" for n in packed(sample[1][0])): (
            packed(sample[2][0])
        )
        for sample in map(message, profile[2])
    }
    assert found == {
        "hash:30 parse:20 main:11": [4, 4, 0, 0],
        "hash:31 main:11": [2, 2, 0, 0],
        "parse:20 parse:20 parse:20 main:11": [3, 3, 0, 0],
        "libc.so+0x10:0 main:11": [1, 11, 0, 0],
        "main:10": [0, 0, 1, 50],
    }


def test_pprofs_first_mapping_is_the_program(tmp_path):
    builder = Builder()
    for n, path in enumerate(("/lib/libc.so.6", "/bin/sh", "/bin/server"), 1):
        builder.map(path, n << 12, 1 << 12)
        builder.sample(n << 12, period=(9, 1, 2)[n - 1])
    reports.text(builder.write(tmp_path), "-o", tmp_path / "x.pb")
    profile = message((tmp_path / "x.pb").read_bytes())
    assert profile[6][message(profile[3][0])[5][0]] == b"/bin/server"


@pytest.mark.parametrize("options", ["--sort dso,sym", "--hierarchy --children", "-s pid --top 1"])
def test_a_saved_result_opens_whole(busy, tmp_path, options):
    saved = tmp_path / "saved.json"
    reports.text(busy, *options.split(), "-o", saved)
    assert reports.text(saved, "--json") == saved.read_text()
    for form, end in (("--csv", ",warning"), ("--stdio", "not a rate")):
        table = reports.text(saved, form).split(end)[0].rsplit("\n", 1)[0]
        assert table.count("\n") > 1
        assert reports.text(busy, form, *options.split()).startswith(table)
    assert "give a perf.data" in error_line("report", "--pid", "7", saved)
    if "children" in options:
        assert reports.folded(saved) == reports.folded(busy)


def test_a_damaged_saved_result_gets_one_line(busy, tmp_path):
    saved = tmp_path / "saved.json"
    for key, change in (("rows", {"depth": 9}), ("functions", {"samples": -1})):
        document = reports.document(busy, "--hierarchy")
        document["results"][0][key][0] |= change
        saved.write_text(json.dumps(document))
        assert "save it again" in error_line("report", saved)


def test_names_from_outside_stay_text(tmp_path):
    path = library(tmp_path / "evil", "=cmd;x")
    builder = Builder()
    builder.comm(b"\x1b[2J\n\xff")
    builder.load(path)
    builder.sample(BASE + symbols_of(path)["=cmd;x"].address)
    data = builder.write(tmp_path)
    for options in (
        [],
        ["--dump"],
        ["--folded"],
        ["--json", "-s", "comm"],
        ["--csv", "-s", "comm"],
    ):
        assert "\x1b" not in whystall("report", *options, data).stdout
    assert reports.folded(data) == {"\\x1b[2J\\x0a\\xff;=cmd:x": 1}
    (row,) = csv.DictReader(reports.text(data, "--csv").splitlines())
    assert (row["kind"], row["scope"], row["name"]) == ("function", "evil", "'=cmd;x")
    assert (row["value"], row["unit"]) == ("100", "% of cycles")


def test_a_kernel_that_the_recording_does_not_identify_stays_raw(tmp_path):
    with open("/proc/kallsyms") as symbols:
        address = next(int(line.split()[0], 16) for line in symbols if line.endswith(" schedule\n"))
    builder = Builder(machine=None)
    builder.sample(address or 2**63, misc=KERNEL)
    assert list(reports.counts(builder.write(tmp_path))) == [hex(address or 2**63)]


def test_the_kernels_symbols_come_from_the_directory_of_perf_record_kcore(tmp_path):
    text = 0xFFFFFFFF81000000
    builder = Builder(release="another")
    builder.map("[kernel.kallsyms]_text", text, 4096, text, pid=-1, misc=KERNEL)
    builder.sample(text + 260, misc=KERNEL)
    (tmp_path / "kcore_dir").mkdir()
    (tmp_path / "kcore_dir/kallsyms").write_text(f"{text:x} T _text\n{text + 256:x} T kept\n")
    builder.write(tmp_path).rename(tmp_path / "data")
    assert reports.counts(tmp_path) == {"kept": 1}


def test_a_jit_with_a_file_for_each_function_gets_a_short_warning(tmp_path):
    builder = Builder()
    builder.map("/heap", BASE, 1 << 30)
    for n in range(3000):
        builder.map(f"/gone/jitted-{n}.so", BASE + 64 * n, 32)
        builder.sample(BASE + 64 * n)
        builder.sample(BASE + 64 * n + 32)
    path = builder.write(tmp_path)
    expected = {(f"jitted-{n}.so",): 1 for n in range(3000)} | {("heap",): 3000}
    assert reports.rows(path, "dso") == expected
    said = reports.warnings(path)
    assert "heap, jitted-0.so" in said and "and 2961 more" in said and len(said) < 1000


def test_each_bpf_program_has_the_name_that_was_recorded(tmp_path):
    start = 0xFFFFFFFFC0000000
    programs = {"bpf_prog_1_first": start, "bpf_prog_2_second": start + 0x8000}
    builder = Builder()
    for name, address in programs.items():
        builder.sideband(17, builder.pack("QIHH", address, 64, 1, 0) + f"{name}\0".encode(), KERNEL)
        builder.sample(address + 8, misc=KERNEL)
    listed = tmp_path / "kallsyms"
    listed.write_text("".join(f"{at:x} t {name}\t[bpf]\n" for name, at in programs.items()))
    found = reports.counts(builder.write(tmp_path), "--kallsyms", listed)
    assert found == dict.fromkeys(programs, 1)


def test_the_latest_of_many_overlapping_mappings_wins(tmp_path):
    chance, builder, maps, expected = random.Random(1), Builder(), [], {}
    for time in range(1, 301):
        start = chance.randrange(1, 100)
        maps.append((time, range(start, start + chance.choice((1, 2, 5, 30)))))
        builder.map(f"/{time}", start, len(maps[-1][1]), time=time)
    for cpu in range(1000):
        time, ip = chance.randrange(1, 310), chance.randrange(135)
        builder.sample(ip, time=time, cpu=cpu)
        holders = [str(since) for since, span in maps if since <= time and ip in span]
        expected[str(cpu), holders[-1] if holders else "[unknown]"] = 1
    assert reports.rows(builder.write(tmp_path), "cpu,dso") == expected


def test_growing_mappings_and_long_lines_of_forks_take_no_quadratic_time(tmp_path):
    count, builder = 30000, Builder(Event(fields=IP | TID))
    for n in range(count):
        builder.map("/grows", BASE, 4096 * (n + 1))
    for n in range(count):
        builder.fork(8 + n, 8 + n, 7 + n, 0)
        builder.sample(BASE + n, pid=8 + n)
    path = builder.write(tmp_path)
    options = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_CPU, (3, 3))}
    (result,) = reports.document(path, "--sort", "dso", "--top", "1", **options)["results"]
    assert (result["rows"][0]["dso"], result["rows"][0]["samples"]) == ("grows", count)


def test_of_very_many_events_the_first_are_shown_and_any_can_be_chosen(tmp_path):
    builder = Builder(*(Event(f"e{n}", code=(2, n)) for n in range(300)))
    for n in range(300):
        builder.sample(0x10, n)
    path = builder.write(tmp_path)
    assert len(reports.result(path)["functions"][0]["events"]) == 256
    assert "256 of 300" in reports.warnings(path)
    assert reports.counts(path, "-e", "e299") == {"0x10": 1}


@pytest.fixture(scope="module")
def many_stacks(tmp_path_factory, code):
    """Enough samples for each thread to get several batches, and the stacks that they have."""
    one, _, at = code
    chance, expected = random.Random(3), collections.Counter()
    builder = Builder(Event(fields=USUAL | CALLCHAIN))
    for pid in range(7, 12):
        builder.comm(f"p{pid % 2}", pid)
        builder.load(one, pid=pid)
    for _ in range(20000):
        pid = chance.randrange(7, 12)
        names = chance.choices(["main", "parse", "hash"], k=chance.randrange(1, 7))
        chain = [at[name] + chance.randrange(1, 32) for name in names]
        builder.sample(chain[0], pid=pid, chain=[IN_USER, *chain])
        expected[";".join([f"p{pid % 2}", *reversed(names)])] += 1
    plain = builder.write(tmp_path_factory.mktemp("plain"))
    builder.compress(81, 50000)
    return plain, builder.write(tmp_path_factory.mktemp("compressed")), expected


def test_every_stack_of_a_long_recording_counts_once(many_stacks):
    plain, compressed, expected = many_stacks
    assert reports.folded(plain) == reports.folded(compressed) == expected
    chosen = {stack: count for stack, count in expected.items() if stack.startswith("p1")}
    assert reports.folded(plain, "--comms", "p1") == chosen


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="only one CPU may be used")
@pytest.mark.parametrize(
    "arguments", ["--sort pid,sym", "--children --json", "--callers hash", "-o out.pb.gz"]
)
def test_one_cpu_and_several_give_the_same_bytes(many_stacks, tmp_path, arguments):
    def output(cpus):
        options = {"cwd": tmp_path, "preexec_fn": lambda: os.sched_setaffinity(0, cpus)}
        text = whystall("report", *arguments.split(), many_stacks[0], **options).stdout
        return text or (tmp_path / "out.pb.gz").read_bytes()

    allowed = os.sched_getaffinity(0)
    assert output({min(allowed)}) == output(allowed)
