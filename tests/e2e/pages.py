"""Inputs for HTML pages whose answers are known by construction, and a reader of their data."""

import json
import random
import re
from dataclasses import replace
from html.parser import HTMLParser

from binaries import assemble, disassembly, symbols_of, tool
from conftest import Fake, whystall
from guilty import MIXES, library_for
from machines import Phase, Task, alder_lake, sapphire_rapids
from recordings import BASE, CALLCHAIN, EXACT, IN_USER, USER, USUAL, Builder, Event
from recordings.memory import Pebs, library

# It would end the data's element, or run, if it were ever taken for markup.
SCRIPT = "</script><script>window.broken=1</script><!--"
TAG = "<img src=x onerror=window.broken=1>"

CHOSEN_ROWS = "dialog .code-rows > [aria-selected=true]"

LEVEL_1 = {
    "retiring": "topdown-retiring",
    "frontend_bound": "topdown-fe-bound",
    "bad_speculation": "topdown-bad-spec",
    "backend_bound": "topdown-be-bound",
}

# Three multiplexed groups on a Neoverse N2, each with its own count of cycles.
N2_GROUPS = """
1000000000 cpu_cycles (66.70%)
5700000000 stall_slot (66.70%)
 300000000 op_spec (66.70%)
 280000000 op_retired (66.70%)
1010000000 cpu_cycles (67.10%)
2300000000 stall_slot_frontend (67.10%)
1020000000 cpu_cycles (66.20%)
3500000000 stall_slot_backend (66.20%)
"""


class Document(HTMLParser):
    """A page as an HTML parser sees it."""

    def __init__(self, path):
        super().__init__()
        self.elements = []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.elements.append({"tag": tag, "text": "", **dict(attributes)})

    def handle_data(self, data):
        if self.elements and data.strip():
            self.elements[-1]["text"] += data

    def named(self, tag):
        return [element for element in self.elements if element["tag"] == tag]


def data_of(path):
    (script,) = [s for s in Document(path).named("script") if s.get("id") == "data"]
    return json.loads(script["text"])


def result_of(path):
    """The page's only result, together with its extras."""
    data = data_of(path)
    (result,), (extras,) = data["results"], data["page"]["results"]
    assert not result.keys() & extras.keys()
    return result | extras


def report_page(directory, *arguments, **options):
    page = directory / "report.html"
    whystall("report", "-o", page, *arguments, **options)
    return page


def fake_page(directory, script, command, *arguments):
    page = directory / f"{command}.html"
    Fake(directory).run(script, command, "-o", page, *arguments, "--", "./program")
    return page


def run_page(directory, factory, machine=sapphire_rapids()):
    """`chase` waits for memory, and `guess` mispredicts, for as long as each other."""
    code = library_for(machine, factory)
    phases = [code.phase("guess", 0.9), code.phase("chase", 0.9)]
    return fake_page(directory, machine.script(code.task(phases)), "run"), code


def made_once(make):
    """For a page that tests only read."""
    made = {}
    return lambda factory: made.get(make) or made.setdefault(make, make(factory))


@made_once
def shared_run_page(factory):
    return run_page(factory.mktemp("run"), factory)[0]


@made_once
def findings_page(factory):
    """A saved run of `guess` and `chase`, to which two findings and a loop were added."""
    directory = factory.mktemp("findings")
    code = library_for(sapphire_rapids(), factory)
    script = sapphire_rapids().script(
        code.task([code.phase("guess", 0.6), code.phase("chase", 0.3)])
    )
    saved = directory / "saved.json"
    Fake(directory).run(script, "run", "-o", saved, "--", "./program")
    document = json.loads(saved.read_text())
    (result,) = document["results"]
    branch = {key: result["branches"][0][key] for key in ("function", "module", "file", "line")}
    branch["owner"] = "user"
    site = branch | {"address": result["branches"][0]["address"]}
    finding = branch | {"kind": "unpredictable_branch", "percent": 60, "group": 1}
    result["findings"] = [
        finding | {"evidence": TAG, "fix": "Select.", "speedup": {"low": 1.2, "high": 1.8}},
        finding | {"evidence": "Short.", "fix": "Sort.", "speedup": {"low": 1.1, "high": 1.1}},
    ]
    loop = {"header": site, "percent": 60, "trips": 64, "instructions": 5, "cycles": 9}
    loop["branches"] = [site | {"shape": "short_arms", "miss_percent": 48, "taken_percent": 50}]
    loop["accesses"] = [site | {"loads": True, "pattern": "strided", "width": 8, "stride": 4096}]
    result["loops"] = [branch | loop]
    saved.write_text(json.dumps(document))
    return report_page(directory, saved)


def threads_page(directory):
    """`main` waits for memory for a second, then divides for one; `worker` only mispredicts."""
    worker = Task([Phase(0.5, MIXES["guess"], cpu=1)], name="worker")
    phases = [Phase(1.0, MIXES["chase"]), Phase(1.0, MIXES["divide"])]
    script = sapphire_rapids().script(Task(phases, name="main", threads=[worker]))
    return fake_page(directory, script, "stat", "-I", 50, "--per-thread")


def hybrid_page(directory):
    """The big core mispredicts briefly, and the small one waits for memory for longer."""
    phases = [Phase(0.4, MIXES["guess"], cpu=0), Phase(1.0, MIXES["chase"], cpu=2)]
    return fake_page(directory, alder_lake().script(Task(phases)), "stat")


def interval_capture(mixes, seconds=0.1):
    """What `perf stat -I -x,` prints on Sapphire Rapids for these shares, in LEVEL_1's order."""
    lines = []
    for i, mix in enumerate(mixes, 1):
        counts = {"slots": 10**9} | {
            event: round(1e9 * share / sum(mix)) for event, share in zip(LEVEL_1.values(), mix)
        }
        lines += [f"{i * seconds:.9f},{n},,{e},100000000,100.00,," for e, n in counts.items()]
    return "\n".join(lines) + "\n"


def noisy(mixes, sigma, seed, memory=0.0):
    """Adds normal noise, of which the share `memory` carries over to the next interval."""
    chance = random.Random(seed)
    noise = [0.0] * 4
    for mix in mixes:
        noise = [memory * old + (1 - memory**2) ** 0.5 * chance.gauss(0, sigma) for old in noise]
        yield [max(share + error, 0.1) for share, error in zip(mix, noise)]


def intervals_page(directory, mixes):
    return report_page(directory, "--cpu", "spr", "-", stdin=interval_capture(mixes))


def stacks_recording(directory, factory):
    """`chase` is called by `divide` in 60 samples and by `guess` in 30; `guess` itself has 10."""
    code = library_for(sapphire_rapids(), factory)
    builder = Builder(Event(fields=USUAL | CALLCHAIN))
    builder.load(code.path)
    for count, *names in (60, "chase", "divide"), (30, "chase", "guess"), (10, "guess"):
        chain = [BASE + code.guilty(name) for name in names]
        for _ in range(count):
            builder.sample(chain[0], chain=[IN_USER, *chain])
    return builder.write(directory)


def add_stack(builder, period, *starts):
    """The functions go from the outermost in."""
    chain = [starts[-1], *(start + 1 for start in reversed(starts[:-1]))]
    builder.sample(chain[0], period=period, chain=[IN_USER, *chain])


def many_functions(directory, count, name, body="nop\n"):
    text = "".join(
        f".globl {name}{i}\n.type {name}{i}, %function\n{name}{i}:\n{body}ret\n"
        f".size {name}{i}, . - {name}{i}\n"
        for i in range(count)
    )
    path = assemble(directory / "many.so", text)
    symbols = symbols_of(path)
    builder = Builder(Event(fields=USUAL | CALLCHAIN, precise=2))
    builder.load(path)
    return builder, [BASE + symbols[f"{name}{i}"].address for i in range(count)], path


def hostile_recording(directory):
    """A function, a path and a line of source that are named like markup. The line is the third."""
    source = directory / f"{TAG}<" / "script>.c"
    source.parent.mkdir()
    source.write_text(f"int plain(int *p)\n{{\n    return p[1]; /* {SCRIPT} */\n}}\n")
    binary = directory / f"{TAG}.so"
    tool("gcc", "-O1", "-g", "-shared", "-fPIC", "-Wl,--build-id", "-o", binary, source)
    symbol = symbols_of(binary)["plain"]
    load = next(at for at, text in disassembly(binary) if at >= symbol.address and "(" in text)
    tool("objcopy", "--redefine-sym", f"plain={SCRIPT}", binary)
    builder = Builder(Event(precise=2))
    builder.load(binary)
    for _ in range(20):
        builder.sample(BASE + load, misc=USER | EXACT)
    return builder.write(directory), source


def sharing_recording(directory):
    """Two threads update neighbouring counters in turn."""
    memory = Pebs(library(directory, "x86_64"))
    for _ in range(20):
        for tid, offset in (8, 0), (9, 8):
            memory.access("update", memory.at("counters") + offset, "L3", 100, peer=True, tid=tid)
    return memory.write(directory)


def trees_recording(directory, factory):
    """With stacks and top-down events: `brief`, which has no samples, calls `guess` and `chase`."""
    machine = sapphire_rapids()
    code = library_for(machine, factory)
    phases = [code.phase("guess", 0.6), code.phase("chase", 1.2)]
    callers = [BASE + code.guilty("brief")]
    phases = [replace(phase, sites=[replace(phase.sites[0], callers=callers)]) for phase in phases]
    path = directory / "perf.data"
    script = machine.script(code.task(phases))
    Fake(directory).run(script, "record", "-g", "--topdown", "-o", path, "--", "./program")
    return path


def compare_page(directory, *arguments, status=0):
    """Five runs of a second that wait for memory, against five of two that mispredict."""
    fake = Fake(directory)
    for name, seconds in ("chase", 1.0), ("guess", 2.0):
        runs = [Task([Phase(seconds + i / 100, MIXES[name])]) for i in range(5)]
        saved = directory / f"{name}.json"
        fake.run(sapphire_rapids().script(*runs), "stat", "-r", 5, "-o", saved, "./program")
    page = directory / "compare.html"
    inputs = "chase.json", "guess.json"
    whystall("compare", "-o", page, *inputs, *arguments, cwd=directory, status=status)
    return page


def across_page(directory, machines):
    fake = Fake(directory)
    inputs = [f"{i}.json" for i in range(len(machines))]
    for name, machine in zip(inputs, machines):
        script = machine.script(Task([Phase(1.0, MIXES["chase"])]))
        fake.run(script, "stat", "-o", directory / name, "./program")
    whystall("compare", "-o", "across.html", *inputs, cwd=directory)
    return directory / "across.html"


def numbers_in(text):
    return [float(n.replace("−", "-")) for n in re.findall(r"[−+]?\d+(?:\.\d+)?", text)]
