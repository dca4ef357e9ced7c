"""The limits in docs/formats.md: what is at one is read, and what is beyond it is refused.

Every run has a cap on its memory and its CPU time, which the kernel enforces. The caps are many
times what a run needs, so they stop only one whose cost has run away.
"""

import json
import resource

import pytest
from conftest import WHYSTALL, error_line, whystall
from recordings import BASE, CALLCHAIN, USUAL, Builder, Event

pytestmark = pytest.mark.sweep
SANITIZED = b"__asan_init" in WHYSTALL.read_bytes()
COUNTS = "1000 cycles\n900 instructions\n"
GROUP = {"events": [{"name": "cycles"}, {"name": "instructions"}], "readings": [[9, 9, 1000, 900]]}


def cap():
    # A sanitizer reserves terabytes of addresses.
    if not SANITIZED:
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
    resource.setrlimit(resource.RLIMIT_CPU, (100 if SANITIZED else 10,) * 2)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


class Capped:
    """An input is a command's words, among which a pair is a file's name and its content.

    A file in a directory stands for that directory.
    """

    def __init__(self, directory):
        self.options = dict(cwd=directory, preexec_fn=cap)

    def words(self, words):
        for word in words:
            if isinstance(word, tuple):
                word, content = word
                data = content.encode() if isinstance(content, str) else content
                path = self.options["cwd"] / word
                path.parent.mkdir(exist_ok=True)
                path.write_bytes(data)
            yield str(word).split("/")[0]

    def refusal(self, *words):
        return error_line(*self.words(words), **self.options)

    def output(self, *words):
        return whystall(*self.words(words), **self.options).stdout

    def document(self, *words):
        return json.loads(self.output(*words, "--json"))

    def result(self, *words):
        return self.document(*words)["results"][0]


@pytest.fixture
def capped(tmp_path):
    return Capped(tmp_path)


def lines(count, form):
    return "".join(form.format(i, i + 1) for i in range(count))


def capture(text):
    return "report", ("input", text)


def saved(*results, **result):
    return capture(json.dumps({"format": 1, "results": results or [result]}))


def core(text):
    mine = "mine.core", "inherits arm\n" + text
    return *capture(COUNTS), "--cpu", "mine", "--catalog", mine


def formula(text):
    return core(f"metric mine = {text}\n")


def doubled(times):
    return "let a0 = cycles\n" + lines(times, "let a{1} = a{0} + a{0}\n")


def map_of(text):
    return *capture(COUNTS), "--catalog", ("linux/mapfile.csv", text)


def arm_events(count):
    events = [{"name": f"E{i}", "code": i} for i in range(count)]
    return *core(""), "--catalog", ("list.json", json.dumps({"events": events}))


def sampled(count):
    counts = dict.fromkeys(("samples", "period", "records", "exact", "effective_samples"), 1)
    none = ("branch_entries", "empty_entries", "mispredicted_entries", "lost", "throttled")
    events = [{"name": f"e{i}", **counts} for i in range(count)]
    samples = {"events": events, "records": count, **dict.fromkeys(none, 0)}
    cost = {"samples": 1, "period": 1}
    function = {"name": "f", **cost, "events": {f"e{i}": cost for i in range(count)}}
    return saved(samples=samples, functions=[function])


def core_types(count):
    return saved(*({"pmu": f"p{i}", "measurement": {"core_type": i}} for i in range(count)))


def chain_of_nodes(count):
    return core("node n0\n" + lines(count - 1, "node n{1}\n parent n{0}\n"))


def wide(count):
    return saved(groups=[{"counts": {f"r{i:x}": 5 for i in range(count)}}])


# How to make an input of a size; a size that is read; one that is refused, and with what words.
LIMITS = {
    "events in a capture": (
        lambda n: capture(lines(n, "5,,r{1:x}1,9,100.00\n")),
        4096,
        4097,
        "4096 events",
    ),
    "events in a saved result": (wide, 4096, 4097, "4096 events"),
    "core types in a capture": (
        lambda n: capture(lines(n, "9 armv8_pmuv3_{}/cycles/\n")),
        64,
        65,
        "64 core types",
    ),
    "core types in a saved result": (core_types, 64, 65, "64 core types"),
    "results": (lambda n: saved(*[{}] * n), 500, 100001, "100000 results"),
    "documents": (
        lambda n: capture('{"format":1,"results":[{}]}' * n),
        500,
        100001,
        "100000 results",
    ),
    "intervals": (
        lambda n: saved(
            groups=[GROUP], measurement={"slicing": "intervals", "slice_ends": [1] * n}
        ),
        2000,
        1000000,
        "1000000 intervals",
    ),
    "counts in a capture": (
        lambda n: capture(lines(n, "{1}.000000000,work-{1},5,,cycles,9,100.00\n")),
        200,
        7072,
        "50000000 counts",
    ),
    "counts in a saved result": (
        lambda n: saved(
            groups=[GROUP] * 100, measurement={"slicing": "intervals", "slice_ends": [1] * n}
        ),
        100,
        250001,
        "50000000 counts",
    ),
    "nodes": (lambda n: saved(nodes={f"n{i}": {} for i in range(n)}), 4096, 4097, '4096 "nodes"'),
    "warnings": (
        lambda n: saved(measurement={"warnings": [str(i) for i in range(n)]}),
        4096,
        4097,
        '4096 "warnings"',
    ),
    "sampled events": (sampled, 256, 257, '256 "events"'),
    "nesting of JSON": (
        lambda n: capture('{"format":1,"results":[{}],"x":' + "[" * (n - 1) + "]" * (n - 1) + "}"),
        2048,
        2049,
        "maximum parsing depth",
    ),
    "size of a core file": (
        lambda n: core("#".ljust(n - len("inherits arm\n"))),
        512 << 10,
        (512 << 10) + 1,
        "512 KiB",
    ),
    "definitions": (
        lambda n: core(lines(n, "metric m{} = cycles\n")),
        3900,
        4097,
        "4096 definitions",
    ),
    "events of a core": (arm_events, 19000, 20001, "20000 events"),
    "levels": (chain_of_nodes, 32, 33, "32 levels"),
    "brackets": (
        lambda n: formula("(" * (n - 1) + "cycles" + ")" * (n - 1)),
        200,
        201,
        "nests too deeply",
    ),
    "operators in a row": (lambda n: formula("1" + "+1" * (n - 1)), 1000, 1001, "too long"),
    "names within names": (
        lambda n: core("let a0 = 1\n" + lines(n - 1, "let a{1} = a{0}\n")),
        50,
        51,
        "more than 50 deep",
    ),
    "terms of a formula": (
        lambda n: core(doubled(n) + f"metric mine = a{n}\n"),
        15,
        45,
        "200000 terms",
    ),
    "terms of a core": (
        lambda n: core(doubled(14) + lines(n, "metric m{} = a14\n")),
        20,
        2000,
        "2000000",
    ),
    "numbers in a list": (
        lambda n: (*capture(recording()), "-C", f"0-{n - 1}"),
        65536,
        65537,
        "list",
    ),
    "CPUs of a map": (
        lambda n: map_of(lines(n, "GenuineIntel-{1}00-[0-9A-F]*,v1,.,core\n")),
        4,
        40,
        "10000 CPUs",
    ),
    "choices in a map": (
        lambda n: map_of("GenuineIntel-6-" + "(|)" * (n // 2) + "X,v1,.,core\n"),
        24,
        100,
        "24 choices",
    ),
}


def recording():
    builder = Builder()
    builder.sample(BASE)
    return builder.file()


@pytest.mark.parametrize("name", LIMITS)
def test_beyond_a_limit_one_line_says_so(capped, name):
    make, _, beyond, words = LIMITS[name]
    assert words in capped.refusal(*make(beyond))


@pytest.mark.parametrize("name", LIMITS)
def test_within_a_limit_the_input_is_read(capped, name):
    make, within, _, _ = LIMITS[name]
    assert capped.document(*make(within))["results"]


def test_the_size_of_text(capped, tmp_path):
    with open(tmp_path / "input", "w") as file:
        file.write(COUNTS)
        file.truncate((256 << 20) + 1)
    assert "larger than 256 MiB" in capped.refusal("report", "input")


@pytest.mark.parametrize("length, counted", [(65536, True), (65537, False), (10**7, False)])
def test_a_longer_line_is_taken_for_a_program_s_output(capped, length, counted):
    result = capped.result(*capture(COUNTS + "50 branches".ljust(length) + "\n"))
    assert result["metrics"]["ipc"] == 0.9 and ("branches" in result["totals"]) == counted


@pytest.mark.parametrize("files", [16, 17])
def test_the_depth_of_inheritance(capped, tmp_path, files):
    (tmp_path / "c0.core").write_text("vendor arm\ncounters 6\n")
    for i in range(files):
        (tmp_path / f"c{i + 1}.core").write_text(f"inherits c{i} c{i}\n")
    command = *capture(COUNTS), "--catalog", ".", "--cpu", f"c{files}"
    if files > 16:
        assert "more than 16 files" in capped.refusal(*command)
    else:
        assert capped.result(*command)["cpu"] == "c16"


def test_a_stream_that_expands_without_end_is_stopped(capped):
    builder = Builder()
    builder.sample(0x10)
    header = builder.pack("IHH", 68, 0, 32768)
    # After 8 stored bytes, each block repeats them for 128 KiB, in one match at distance 8.
    start = b"\x28\xb5\x2f\xfd\x00\x58" + (8 << 3).to_bytes(3, "little") + header
    match = b"\x00\x01\x54\x00\x03\x34" + (1 << 19 | 3 << 16 | 131072 - 65539).to_bytes(3, "little")
    block = (len(match) << 3 | 4).to_bytes(3, "little") + match
    for payload in [start] + [block * 2] * 20000:
        builder.records.append(builder.pack("IHH", 81, 0, 8 + len(payload)) + payload)
    assert "expands further" in " ".join(capped.document(*capture(builder.file()))["warnings"])


def test_only_the_first_256_events_of_a_recording_are_shown(capped):
    builder = Builder(*(Event(f"r{i:x}", code=(4, i)) for i in range(5000)))
    for i in range(5000):
        builder.sample(BASE, event=i)
    assert "first 256 of 5000" in " ".join(capped.document(*capture(builder.file()))["warnings"])


def test_a_line_of_forks_is_followed_for_1000_processes(capped):
    builder = Builder()
    builder.map("/first", BASE, 4096)
    for i in range(30000):
        builder.fork(8 + i, 8 + i, 7 + i, i + 1)
        builder.map("/own", 4096, 4096, pid=8 + i, time=i + 1)
        builder.sample(BASE, pid=8 + i, time=i + 2)
    rows = capped.result(*capture(builder.file()), "--sort", "dso")["rows"]
    assert {row["dso"]: row["samples"] for row in rows} == {"first": 1000, "[unknown]": 29000}


def test_many_mappings_over_one_another(capped):
    builder = Builder()
    for i in range(30000):
        builder.map(f"/{i % 2}", i << 12, 100000 - 2 * i << 12, time=i)
        builder.sample(50000 << 12, time=i)
    rows = capped.result(*capture(builder.file()), "--sort", "dso")["rows"]
    assert {row["dso"]: row["samples"] for row in rows} == {"0": 15000, "1": 15000}


def test_the_deepest_stacks_that_a_record_holds(capped):
    builder = Builder(Event(fields=USUAL | CALLCHAIN))
    builder.map("/lib", BASE, 1 << 30)
    for i in range(5):
        builder.sample(BASE, chain=[BASE + 8000 * i + j for j in range(8000)])
    stacks = capped.result(*capture(builder.file()), "--children")["stacks"]
    assert sum(stack["samples"] for stack in stacks) == 5


def test_many_events_in_each_of_many_intervals(capped):
    rows = lines(4000, "{{0}}.000000000,{1},,uncore_{0}/reads/,9,100.00\n")
    text = "".join(rows.format(time + 1) for time in range(30))
    totals = capped.result(*capture(text))["totals"]
    assert totals == {f"uncore_{i}/reads/": 30 * (i + 1) for i in range(4000)}


def test_many_threads_for_which_perf_hid_the_counts(capped):
    stated = [{"node": "retiring", "scope": i, "percent": i % 2 * 20} for i in range(20000)]
    measurement = {"scopes": [f"work-{i}" for i in range(20000)], "stated": stated[::-1]}
    table = capped.output(*saved(source="imported", measurement=measurement), "--csv")
    rows = [row.split(",") for row in table.splitlines() if ",node,retiring," in row]
    expected = {f"work-{i}": i % 2 * 20 for i in range(20000)} | {"": 10}
    assert {row[4]: float(row[8]) for row in rows} == expected
