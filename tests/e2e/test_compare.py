"""`compare` on files: the statistics, what compares with what, the gate, and the formats."""

import csv
import json
import random
import re
from html.parser import HTMLParser

import pytest
from binaries import assemble, symbols_of, tool
from compared import capture, change, compare, words
from conftest import SHARED, error_line, needs_shared, whystall
from guilty import library_for
from machines import Mix, Phase, Task, alder_lake, neoverse, sapphire_rapids, skylake, zen4
from pytest import approx
from recordings import BASE, Builder

G = 1e9
ZEN = ("--cpu", "zen4")
# Means of 10 and 12, each with a standard error of 1 / sqrt(2); t is 2.306 for 8 degrees.
SLOW, SLOWER = [8 * G, 9 * G, 10 * G, 11 * G, 12 * G], [10 * G, 11 * G, 12 * G, 13 * G, 14 * G]
STEADY = [9.9 * G, 10 * G, 10.1 * G, 10 * G, 10 * G]


@pytest.fixture
def pair(tmp_path):
    def write(before, after, backend=0.6):
        return capture(tmp_path / "a.txt", before), capture(tmp_path / "b.txt", after, backend)

    return write


def scaled(runs, factor):
    return [factor * run for run in runs]


def test_the_interval_is_welchs(pair):
    said = compare(*ZEN, *pair(SLOW, SLOWER))
    cycles, time = change(said, "cycles"), change(said, "time")
    assert (cycles["before"], cycles["after"], cycles["percent"]) == (10 * G, 12 * G, 20)
    assert (cycles["low"], cycles["high"]) == approx((-0.306 * G, 4.306 * G), rel=0.005)
    assert (time["low"], time["high"]) == approx((-0.153, 2.153), rel=0.005)
    # The ratios r at which |12 - 10 r| = 2.306 sqrt((1 + r r) / 2).
    assert (cycles["percent_low"], cycles["percent_high"]) == approx((-2.7, 49.3), abs=0.1)
    assert cycles["significant"] is False and cycles["direct"]
    text = whystall("compare", *ZEN, *pair(SLOW, SLOWER)).stdout
    assert "no significant change in time or cycles" in words(text)


def test_a_share_can_rise_while_its_cost_falls(pair):
    files = pair(STEADY, scaled(STEADY, 0.5), backend=0.7)
    said = compare(*ZEN, *files)
    share, cost = (change(said, "backend_bound", kind) for kind in ("share", "cost"))
    assert (share["difference"], share["significant"]) == (approx(10), True)
    assert (cost["before"], cost["after"], cost["significant"]) == (6 * G, 3.5 * G, True)
    assert [result["input"] for result in said["results"]] == list(map(str, files))
    text = words(whystall("compare", *ZEN, *files).stdout)
    assert "B takes 50% less time and 50% fewer cycles" in text
    assert "largest change is in backend bound, down by 2.50 G cycles" in text
    assert "Backend bound 60.0% 70.0% +10.0 6.00 G 3.50 G -41.7% +-" in text


def test_a_metric_has_its_unit(pair):
    files = pair(10 * G, 10 * G)
    for file, misses in zip(files, (20, 30)):
        rows = f"\n\n  4,000,000,000   ex_ret_instr\n  {misses},000,000   ex_ret_brn_misp\n"
        file.write_text(file.read_text().replace("\n\n", rows, 1))
    text = words(whystall("compare", "-v", *ZEN, *files).stdout)
    assert "Branch misses 5 7.50 +50.0% per 1,000 instructions" in text


def test_single_runs_are_never_called_significant(pair):
    said = compare(*ZEN, *pair(10 * G, 20 * G))
    assert {each["significant"] for each in said["changes"]} == {None}
    assert change(said, "cycles")["percent"] == 100 and "-r 5" in said["warnings"][0]


def test_a_single_run_is_judged_by_the_others_noise(pair):
    # A sixth run lies within 2.776 sqrt(2.5 (1 + 1/5)) = 4.81 of the mean of five.
    assert change(compare(*ZEN, *pair(SLOW, 5.3 * G)), "cycles")["significant"] is False
    assert change(compare(*ZEN, *pair(SLOW, 5.1 * G)), "cycles")["significant"] is True
    assert change(compare(*ZEN, *pair(5.1 * G, SLOW)), "cycles")["significant"] is True


def test_an_old_perfs_error_of_the_time_is_read(pair):
    before, after = pair(SLOW, SLOWER)
    before.write_text(
        re.sub(r"\+- \S+ (seconds time elapsed)", r"\1 ( +- 7.0711% )", before.read_text())
    )
    assert change(compare(*ZEN, before, after), "time")["high"] == approx(2.153, rel=0.005)


def test_its_json_compares_again_as_it_did(pair, tmp_path):
    saved = tmp_path / "both.json"
    whystall("compare", *ZEN, *pair(SLOW, SLOWER), "-o", saved)
    assert compare(saved) == json.loads(saved.read_text())


@pytest.mark.parametrize(
    "condition, factor, status",
    [
        ("cycles>+3%", 1.05, 1),
        ("cycles > +3 %", 1.05, 1),
        ("cycles>+3%", 1.02, 0),
        ("cycles>+3%", 0.9, 0),
        ("cycles>0", 1.002, 2),
        ("cycles<-3%", 0.9, 1),
        ("time>+0.2", 1.05, 1),
        ("time>+0.3", 1.05, 0),
        ("tma_backend_bound>+10%", 1.05, 1),
        ("backend_bound>+10%", 1.0, 0),
        ("backend_bound>+2pp", 1.0, 1),
        ("backend_bound>+5pp", 1.0, 0),
        ("ex_ret_ops<-10%", 1.0, 1),
    ],
)
def test_the_gate_needs_the_size_and_significance(pair, condition, factor, status):
    files = pair(STEADY, scaled(STEADY, factor), backend=0.64)
    done = whystall("compare", *ZEN, *files, "--json", "--fail-if", condition, status=status)
    (judged,) = json.loads(done.stdout)["comparison"]["conditions"]
    assert judged["holds"] == {0: False, 1: True, 2: None}[status]
    assert ("FAILED" in done.stderr) == (status == 1)


def test_a_large_change_within_the_noise_is_undecided(pair):
    text = whystall(
        "compare", *ZEN, *pair(SLOW, SLOWER), "--fail-if", "cycles>+3%", status=2
    ).stdout
    assert "Undecided: cycles>+3%: +20.0% in B, which is past the limit but within" in text


@pytest.mark.parametrize(
    "condition, cause",
    [
        ("cycles>+3%", "nothing shows whether that is noise"),
        ("cylces>+3%", "did you mean 'cycles'?"),
        ("instructions>+3%", "the inputs lack it"),
        ("cycles>+3pp", "has no points"),
    ],
)
def test_a_gate_that_cannot_be_judged_does_not_pass(pair, condition, cause):
    done = whystall("compare", *ZEN, *pair(10 * G, 20 * G), "--fail-if", condition, status=2)
    assert cause in done.stderr and done.stderr.count("\n") == 1 and "Cycles" in done.stdout


NOISES = {
    "normal": lambda rng: rng.gauss(1, 0.05),
    "skewed": lambda rng: rng.lognormvariate(0, 0.3),
    "with outliers": lambda rng: rng.gauss(1, 0.01) + (rng.random() < 0.1) * 0.5,
}


@pytest.mark.sweep
def test_the_gate_keeps_its_error_rate_on_identical_inputs(pair, record_listing):
    """The stated rate is 2.5%, for which 2,100 trials allow 3.2%, and 5% in any one case."""
    rng, lines, fired = random.Random(1), [], []
    cases = [(noise, runs, runs) for noise in NOISES for runs in (3, 10)] + [("normal", 10, 1)]
    for noise, before, after in cases:
        fired.append(0)
        for _ in range(300):
            runs = ([10 * G * NOISES[noise](rng) for _ in range(n)] for n in (before, after))
            done = whystall("compare", *ZEN, *pair(*runs), "--fail-if", "cycles>0", status=None)
            assert done.returncode < 2 or "within the noise" in done.stderr, done.stderr
            fired[-1] += done.returncode == 1
        lines.append(f"{noise}, {before} and {after} runs: {fired[-1]} of 300")
    record_listing(lines)
    assert 0 < sum(fired) <= 0.032 * 2100 and max(fired) <= 15


@pytest.fixture
def saved(fake, tmp_path):
    def measure(name, machine, *flags, task=Task([Phase(0.2, Mix())])):
        fake.run(machine.script(task), "stat", *flags, "-o", tmp_path / f"{name}.json", "./program")
        return tmp_path / f"{name}.json"

    return measure


def test_each_row_says_whether_it_compares_directly(saved):
    machines = sapphire_rapids(), zen4(), skylake(), neoverse("v1"), neoverse("n1")
    files = [saved(number, machine) for number, machine in enumerate(machines)]
    said = compare(*files)
    assert [column["width"] for column in said["comparison"]["columns"]] == [6, 6, 4, 8, 4]

    def reasons(name, kind):
        return [change(said, name, kind, result).get("reason") for result in range(1, 5)]

    assert reasons("backend_bound", "share") == [
        None,
        "slots of cores that are 4 and 6 wide",
        "slots of cores that are 6 and 8 wide",
        "cycle-based against slot-based",
    ]
    assert reasons("instructions", "total") == [None, None] + 2 * ["instructions of x86 and of Arm"]
    assert reasons("cycles", "total") == 4 * ["cycles of different cores"]
    assert reasons("time", "total") == 4 * [None]
    assert "STALL_SLOT_BACKEND" in said["comparison"]["columns"][3]["events"]["backend_bound"]
    text = whystall("compare", *files).stdout
    assert max(map(len, text.splitlines())) <= 80 and "cycle-based against slot-based" in text
    assert (
        "not compare directly"
        in whystall("compare", files[0], files[2], "--fail-if", "cycles>+1%", status=2).stderr
    )


def test_user_mode_does_not_compare_with_all(saved):
    said = compare(saved("all", zen4(root=True)), saved("user", zen4(root=True), "-u"))
    assert "other modes" in change(said, "cycles")["reason"] and change(said, "time")["direct"]


def test_hybrid_cores_are_paired_by_their_kind(saved):
    def task(little):
        return Task([Phase(0.2, Mix()), Phase(little, Mix(), cpu=2)])

    files = [saved(n, alder_lake(), "-r", 2, task=task(n / 10)) for n in (1, 3)]
    said = compare(*files)
    assert [column["base"] for column in said["comparison"]["columns"]] == [None, None, 0, 1]
    assert change(said, "cycles", result=2)["percent"] == approx(0, abs=1)
    assert change(said, "cycles", result=3)["percent"] == approx(200, abs=3)


@needs_shared
def test_intel_arm_and_amd_captures_make_one_table():
    names = {"spr": "spr-class-builtin-l2", "n2": "n2-topdownl1-a", "zen4": "zen4-copyif-l1"}
    arguments = [
        word
        for cpu, name in names.items()
        for word in ("--cpu", cpu, SHARED / f"captures/{name}.txt")
    ]
    text = whystall("compare", *arguments).stdout
    reported = [
        json.loads(whystall("report", "--json", *arguments[at : at + 3]).stdout)["results"][0]
        for at in (0, 3, 6)
    ]
    (row,) = [line for line in text.splitlines() if line.startswith("Backend bound")]
    assert re.findall(r"([\d.]+)%", row) == [
        f"{result['nodes']['backend_bound']['percent']:.1f}" for result in reported
    ]
    assert "Width, in slots 6 5 6" in words(text) and row.endswith("in part")
    for event in ("PERF_METRICS.BACKEND_BOUND", "STALL_SLOT_BACKEND", "backend_stalls"):
        assert event in text


def recording(directory, library, costs):
    directory.mkdir()
    builder = Builder("cycles")
    builder.load(library)
    symbols = symbols_of(library)
    for symbol, samples in zip(map(symbols.get, costs), costs.values()):
        for _ in range(samples):
            builder.sample(BASE + symbol.address, period=1000000)
    return builder.write(directory)


def test_the_functions_that_moved_are_named(tmp_path, tmp_path_factory):
    library = library_for(zen4(), tmp_path_factory).path
    before = recording(tmp_path / "a", library, {"chase": 3000, "guess": 1000, "divide": 1000})
    after = recording(tmp_path / "b", library, {"chase": 1000, "guess": 1040, "brief": 300})
    said = compare(before, after)
    moved = [
        (each["name"], each["difference"]) for each in said["changes"] if each["kind"] == "function"
    ]
    assert moved == [("chase", -2 * G), ("divide", -G), ("brief", approx(0.3 * G))]
    assert change(said, "cycles")["difference"] == -2.66 * G
    assert "brief 0 300 M new" in words(whystall("compare", before, after).stdout)


def test_functions_that_differ_only_in_case_are_two(tmp_path):
    text = "".join(
        f".globl {name}\n.type {name}, %function\n{name}:\nnop\nret\n.size {name}, . - {name}\n"
        for name in ("parse", "Parse")
    )
    library = assemble(tmp_path / "cased.so", text)
    before = recording(tmp_path / "a", library, {"parse": 3000, "Parse": 1000})
    after = recording(tmp_path / "b", library, {"parse": 1000, "Parse": 3000})
    said = compare(before, after)
    assert change(said, "parse", "function")["difference"] == -2 * G
    assert change(said, "Parse", "function")["difference"] == 2 * G


def test_a_capture_a_saved_result_and_a_recording_mix(saved, tmp_path, tmp_path_factory):
    library = library_for(zen4(), tmp_path_factory).path
    recorded = recording(tmp_path / "a", library, {"chase": 500})
    said = compare(*ZEN, capture(tmp_path / "c.txt", 2 * G), saved("s", skylake()), recorded)
    assert [result["cpu"] for result in said["results"][:2]] == ["zen4", "skylake"]
    assert [change(said, "cycles", result=n)["after"] for n in (1, 2)] == approx(
        [0.6 * G, 0.5 * G], rel=0.01
    )


class Elements(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts = set(), []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.texts.append(data)


HOSTILE = "=1+1|a\\|`b``<img src=x>[c](d)*e*@f\x1b[2J\nhttps://g"


def test_names_stay_text_in_every_format(saved, fake, tmp_path, tmp_path_factory):
    files = []
    for seconds in (0.1, 0.4):
        code = library_for(zen4(), tmp_path_factory)
        path = tmp_path / f"{seconds}.json"
        fake.run(zen4().script(code.task([code.phase("chase", seconds)])), "-o", path, "--", "x")
        document = json.loads(path.read_text())
        document["results"][0]["functions"][0]["name"] = HOSTILE
        document["results"][0]["measurement"]["warnings"] = [HOSTILE]
        files.append(tmp_path / f"{HOSTILE.replace('/', '')}{seconds}")
        files[-1].write_text(json.dumps(document))
    assert change(compare(*files), HOSTILE, "function")["percent"] == approx(300, rel=0.05)
    assert not re.search(r"[\x00-\x09\x0b-\x1f]", whystall("compare", *files).stdout)
    rows = list(csv.DictReader(whystall("compare", "--csv", *files).stdout.splitlines()))
    assert rows[-1]["name"].startswith("'=1+1") and float(rows[-1]["percent"]) > 280
    markdown = whystall("compare", "--markdown", *files).stdout
    page = Elements(tool("cmark-gfm", "--unsafe", "-e", "table", "-e", "autolink", stdin=markdown))
    assert page.tags == {
        "ul",
        "li",
        "p",
        "strong",
        "code",
        "table",
        "thead",
        "tbody",
        "tr",
        "th",
        "td",
    }
    assert any(text.startswith("=1+1|a") and text.endswith("https://g") for text in page.texts)


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ([], "2 to 100 inputs, and has 0"),
        (["A"], "and has 1"),
        (["A", "missing.txt"], "missing.txt"),
        (["A", "B", "-r", 3], "give those with --run"),
        (["--cpu", "zen4", "A", "B", "--cpu", "zen5"], "is for no input"),
        (["--cpu", "zen9", "A", "B"], "unknown CPU"),
        (["A", "B", "--markdown", "--json"], "choose one"),
        (["A", "B", "--fail-if", "cycles"], "is no condition"),
        (["A", "B", "--fail-if", "cycles>+3 percent"], "is no condition"),
        (["A", "B", "--fail-if", "memory_bound>40%"], "a rise as memory_bound>+40%"),
        (["A", "B", "--fail-if", "ipc>-5%"], "a fall as ipc<-5%"),
        (["A", "B", "-o", "A"], "would replace the input"),
    ],
)
def test_bad_usage_is_named(pair, arguments, cause):
    files = dict(zip("AB", pair(G, G)))
    assert cause in error_line("compare", *(files.get(word, word) for word in arguments))


def test_a_lopsided_interval_is_given_by_its_ends(tmp_path):
    before = capture(tmp_path / "a", [0.6e9, 1e9, 1.4e9, 0.8e9, 1.2e9])
    after = capture(tmp_path / "b", [1.49e9, 1.5e9, 1.51e9, 1.5e9, 1.5e9])
    # The base is 1 G ± 0.393, so the ratio lies from 1.5 / 1.393 to 1.5 / 0.607.
    assert "+8 to +147%" in whystall("compare", before, after).stdout


def test_no_fall_reaches_past_everything(pair):
    files = pair(STEADY, [0.1 * G, 0.1 * G, 0.2 * G, 0.1 * G, 4.5 * G])
    cycles = change(compare(*ZEN, *files), "cycles")
    assert (cycles["percent"], cycles["percent_low"]) == (-90, -100)
    assert cycles["percent_high"] == approx(-66, abs=1)
    assert "Cycles 10.0 G 1.00 G -100 to -66%" in words(whystall("compare", *ZEN, *files).stdout)


def test_a_fall_to_almost_nothing_is_one_figure(pair):
    files = pair(STEADY, [1e4, 1e4, 2e4, 1e4, 45e4])
    assert "Cycles 10.0 G 100 k -100.0%" in words(whystall("compare", *ZEN, *files).stdout)
