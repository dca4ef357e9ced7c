"""How loops are shown and saved. The test writes their facts into a saved result."""

import copy
import csv
import gzip
import io
import json

import pytest
from binaries import disassembly, tool
from conftest import ROOT, error_line, whystall
from host import may_trace, permits_perf_events

PROGRAM = """#include <time.h>
volatile long total;
__attribute__((noinline)) void add_up(long n) {
    for (long i = 0; i < n; i++)
        total += i * i ^ i >> 3;
}
int main(void) {
    while (clock() < CLOCKS_PER_SEC / 10)
        add_up(1000000);
}
"""
RELEASED = ROOT / "tests" / "fixtures" / "released"


def loop_at(source, code):
    def site(index, line):
        address, text = code[index]
        return dict(module="app", address=hex(address), file=source, line=line, instruction=text)

    access = dict(variable="B", loads=True, stores=False, pattern="strided", width=8, stride=-6144)
    access |= dict(outer_stride=8, footprint_bytes=4718592, line_use_percent=12.5)
    access |= dict(miss_percent=99.6, split_percent=31)
    chased = dict.fromkeys(access) | dict(loads=True, stores=True, pattern="chased")
    call = dict(targets=["f`*x*`", "g"], per_iteration=0.5, instructions=12, change_percent=40)
    branch = dict(shape="short_arms", miss_percent=48, taken_percent=51)
    return dict(
        dict(function="add_up", module="app", file=source, line=4, owner="user", via=None),
        **dict(header=site(1, 4), depth=1, percent=97, trips=1536, trips_is_lower_bound=True),
        **dict(instructions=9, cycles=14.25, pace_is_measured=True),
        **dict(chain_cycles=6, chain_form="reduction", chain=[site(3, 5)]),
        **dict(vector_bits=0, max_vector_bits=512, busiest_unit="load", busiest_percent=20),
        **dict(gflops=2.5, peak_gflops=50, dram_gb_per_second=3, peak_gb_per_second=12),
        accesses=[site(2, 5) | access, site(6, 5) | chased],
        calls=[site(4, 5) | call],
        branches=[site(5, 4) | branch],
    )


@pytest.fixture(scope="module")
def timed(tmp_path_factory):
    """A result of the timer, and a loop that could be in it."""
    if not permits_perf_events():
        pytest.skip("perf events are denied")
    directory = tmp_path_factory.mktemp("loops")
    source, app, saved = directory / "app.c", directory / "app", directory / "timed.json"
    source.write_text(PROGRAM)
    tool("gcc", "-O2", "-g", source, "-o", app)
    whystall("--source=timer", "-o", saved, "--", app)
    code = disassembly(app, "--disassemble=add_up")
    return json.loads(saved.read_text()), loop_at(str(source), code)


@pytest.fixture
def loop(timed):
    return copy.deepcopy(timed[1])


@pytest.fixture
def save(timed, tmp_path):
    def with_loops(*loops):
        document = copy.deepcopy(timed[0])
        document["results"][0]["loops"] = loops
        (tmp_path / "saved.json").write_text(json.dumps(document))
        return tmp_path / "saved.json"

    return with_loops


def words(*arguments, **options):
    return " ".join(whystall(*arguments, **options).stdout.split())


@pytest.mark.parametrize("options", [[], ["--mine", "add_up"], ["--sort", "dso"]])
def test_saved_loops_stand(save, loop, options):
    again = json.loads(whystall("report", "--json", *options, save(loop)).stdout)
    assert again["results"][0]["loops"] == [loop]


def test_text(save, loop):
    text = whystall("report", "--loops", save(loop)).stdout
    assert max(map(len, text.splitlines())) <= 80
    for fact in (
        "Inner loop at app.c:4: 97% of the time, in add_up",
        "at least 1,536 iterations a run",
        "9 instructions and 14.2 cycles (measured) an iteration",
        "a reduction takes 6 cycles an iteration (simulated), at line 5",
        "scalar, on a CPU with 512-bit vectors",
        "the ports for loads are the busiest, at 20%",
        "2.5 GFLOP/s (measured), 5% of one core's 50",
        "3 GB/s (simulated), 25% of one core's 12",
        "line 5: f`*x*` and g; 0.5 calls an iteration; 12 instructions a call; 40% change target",
        "line 4: 48% mispredicted (simulated); 51% taken; short arms that rejoin",
        "load B 5 8 -6,144 8 4.5 MB 12% >99% 31% are split",
        "5 chased",
    ):
        assert fact in " ".join(text.split())
    assert "Inner loop" not in words("report", save(loop))


def test_what_is_unknown_is_left_out(save, loop):
    least = {key: loop[key] for key in ("function", "header", "percent")}
    text = words("report", "--loops", save(least))
    assert f"Loop at app+{loop['header']['address']}: 97% of the time, in add_up The win" in text
    assert "too few of its iterations to say more. Iterations" in text


@pytest.mark.parametrize(
    "unit, work", [("divide-32", "integer division"), ("of-a-later-release", "of-a-later-release")]
)
def test_a_unit_is_named_by_its_work(save, loop, unit, work):
    assert f"ports for {work} are" in words(
        "report", "--loops", save(loop | {"busiest_unit": unit})
    )


def test_markdown(save, loop, tmp_path):
    whystall("report", "--loops", "-o", tmp_path / "out.md", save(loop))
    text = (tmp_path / "out.md").read_text()
    assert "- **Trips:** at least 1,536" in text and r"f\`\*x\*\` and g" in text
    assert "`B` | `5` | 8 | -6,144 |" in text


def test_csv(save, loop):
    loop["pace_is_measured"] = False
    text = whystall("report", "--loops", "--csv", save(loop)).stdout
    rows = {row["kind"]: row for row in csv.DictReader(io.StringIO(text))}
    assert rows["loop"]["scope"] == f"loop;app;{loop['header']['address']}"
    for kind, value, quality in (
        ("loop_percent", 97, "measured"),
        ("loop_cycles", 14.25, "simulated"),
        ("loop_access_stride", -6144, "measured"),
        ("loop_call_instructions", 12, "measured"),
        ("loop_branch_miss_percent", 48, "simulated"),
    ):
        assert (float(rows[kind]["value"]), rows[kind]["quality"]) == (value, quality)
    assert "loop_percent" not in whystall("report", "--csv", save(loop)).stdout


@pytest.mark.parametrize("at_best", [False, True])
def test_csv_has_the_findings(timed, at_best):
    document, loop = copy.deepcopy(timed)
    finding = {key: loop[key] for key in ("function", "module", "file", "line", "owner", "percent")}
    finding |= dict(kind="small_calls", evidence="=It calls f, often.", fix="Inline it.", group=2)
    document["results"][0]["findings"] = [
        finding | dict(speedup=dict(low=1.5, high=3, at_best=at_best))
    ]
    text = whystall("report", "--csv", "-", stdin=json.dumps(document)).stdout
    found, fix = (row for row in csv.DictReader(io.StringIO(text)) if row["name"] == "small_calls")
    assert found["scope"] == fix["scope"] == f"{loop['file']}:4"
    assert (found["kind"], float(found["value"])) == ("finding", 97)
    assert (found["note"], fix["kind"], fix["note"]) == (
        "'=It calls f, often.",
        "fix",
        "Inline it.",
    )
    assert (float(fix["low"] or 0), float(fix["high"])) == (0 if at_best else 1.5, 3)


@pytest.mark.parametrize("extension", ["txt", "md", "csv", "json"])
def test_annotate(save, loop, tmp_path, extension):
    out = tmp_path / f"out.{extension}"
    whystall("annotate", "-i", save(loop), "-o", out, "add_up")
    text = " ".join(out.read_text().split())
    for note in "Access: load of 8 bytes in B", "In the loop's chain", "Call: f", "Branch: 48%":
        assert note in text
    if extension != "json":
        assert "Inner loop at app.c:4: 97% of the time" in text and "1,536 iterations" in text
        return
    rows = {row["address"]: row for row in json.loads(text)["functions"][0]["instructions"]}
    assert rows[loop["header"]["address"]]["loops"] == [loop]
    assert "stride -6,144" in rows[loop["accesses"][0]["address"]]["note"]


@pytest.mark.parametrize(
    "key, value",
    [
        ("percent", 101),
        ("percent", None),
        ("trips", -1),
        ("depth", -1),
        ("cycles", "many"),
        ("accesses", [3]),
        ("function", None),
    ],
)
def test_a_wrong_value_is_named(save, loop, key, value):
    assert key in error_line("report", "--loops", save(loop | {key: value}))


def test_why_there_are_none(timed, save, loop):
    assert "took 4% of the time" in words("report", "--loops", save())
    assert "leave out the filter" in words("report", "--loops", "--dsos=app", save(loop))
    assert "a recording" in words("report", "--loops", RELEASED / "stacks.data")
    assert "only counts" in words("report", "--loops", "--csv", RELEASED / "stat-repeats.json")
    simulated = gzip.decompress((RELEASED / "simulated.json.gz").read_bytes()).decode()
    assert "the simulator takes none" in words("report", "--loops", "-", stdin=simulated)
    assert "this run took none" in words("report", "--loops", "-", stdin=json.dumps(timed[0]))


@pytest.mark.skipif(not may_trace(True), reason="Yama forbids ptrace")
def test_a_run_that_is_too_short_for_a_window_has_no_loops(tmp_path):
    whystall("--source", "runahead", "-o", tmp_path / "short.json", "--", "true")
    assert "a longer" in words("report", "--loops", tmp_path / "short.json")


def test_each_heading_is_explained():
    headings = "Trips,Pace,Chain,Width,Unit,FLOPs,DRAM,Call,Branch,Access,Line,Bytes,Stride,Outer"
    terms = f"{headings},Footprint,Line use,L1 miss,GFLOP/s,GB/s,prefix sum,chased".split(",")
    assert whystall("explain", *terms).stdout.count("Meaning") == len(terms)
