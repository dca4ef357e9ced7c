"""Furnishes the directory that the targets work in, and makes their seeds.

Each function of SEEDS takes that directory and yields inputs.
"""

import gzip
import json
import struct

import benchmarked
import guilty
import machines
from binaries import build, code_mapping, disassembly, symbols_of, tool
from conftest import BUILD, ROOT, WHYSTALL, run
from machines import Map, Mix, Phase, Site, Task
from recordings import BASE, BRANCHES, CALLCHAIN, IDENTIFIER, IN_KERNEL, IN_USER, KERNEL, READ
from recordings import DEFERRED, USUAL, Builder, Event, jitdump, memory
from recordings.hardware import ibs_branch, ibs_builder, spe_builder, spe_record
from test_simulator_trace import END, GREETING, LOOP, MODULE, RECALLED, SKIPPED, TRACE, WINDOW_END
from test_simulator_trace import block, frame, words
from test_symbols_kernel import DRIVERS, KALLSYMS, TEXT

from . import catalog_seeds, text_seeds, window_seeds

MACHINES = {
    "intel": machines.alder_lake(),
    "amd": machines.zen4(),
    "arm": machines.neoverse("v1", spe=True),
}
WORK = Task([Phase(0.002, Mix())])
LIBRARIES = {"x86_64": "guilty-x86_64-linux-gnu.so", "aarch64": "guilty-aarch64-linux-gnu.so"}
LOOP_TRACE = GREETING + LOOP + frame(TRACE, words(*[0] * 20)) + frame(END)


def on_fake(directory, machine, task, *arguments, **options):
    (directory / "script").write_text(machine.script(task))
    return run(BUILD / "tests" / "whystall-fake", "script", *arguments, cwd=directory, **options)


def rank(directory, machine, number, *flags):
    place = {"SLURM_PROCID": str(number), "SLURM_NTASKS": "3", "SLURM_JOB_ID": "7"}
    task = Task(
        [Phase(0.03, Mix.of(memory_bound=70)), Phase(0.01, Mix(), cpu=2 % len(machine.cores))]
    )
    return on_fake(
        directory, machine, task, "stat", "--json", *flags, "--", "app", env=place
    ).stderr


def mapped(builder, directory, machine):
    """With no build ID, so that a kept input finds the library whichever linker made it."""
    builder.comm("work")
    offset, start, length = code_mapping(directory / "files" / LIBRARIES[machine])
    builder.map(f"/{LIBRARIES[machine]}", BASE + start, length, offset)
    return builder


def furnish(directory):
    for name in "files", "jit", "mapped", "catalog/linux", "catalog/pmu":
        (directory / name).mkdir(parents=True, exist_ok=True)
    for arm in False, True:
        guilty.Library(directory / "files", arm)
    (directory / "files" / "perf-7.map").write_text("1000 100 compiled\n")
    builder = Builder(Event(monotonic=True))
    builder.map("//anon", 0x1000, 0x2000)
    builder.map("/jit-7.dump", 0x9000, 0x1000)
    for step in range(32):
        builder.sample(0x1000 + 0x1000 * (step % 2) + step, time=16 * step + 1)
    (directory / "jit.data").write_bytes(builder.pipe())
    (directory / "program").write_text("This is never run.\n" * 2)
    (directory / "program").chmod(0o755)
    for name, machine in MACHINES.items():
        (directory / f"{name}.machine").write_text(machine.script(WORK))
    (directory / "counts.txt").write_text(text_seeds.COUNTS)
    (directory / "formula.head").write_text(text_seeds.FORMULA_HEAD)
    (directory / "loop.trace").write_bytes(LOOP_TRACE)
    (directory / "rank.json").write_text(rank(directory, MACHINES["amd"], 0))
    for name, cpuid in ("zen3", "AuthenticAMD,25,1,0"), ("zen4", "AuthenticAMD,25,17,1"):
        (directory / f"{name}.head").write_bytes(
            mapped(ibs_builder(cpuid), directory, "x86_64").pipe()
        )
    builder = mapped(spe_builder(cpuid="0x00000000410fd400"), directory, "aarch64")
    builder.add(79, builder.words([0, 1, 0]))
    (directory / "spe.head").write_bytes(builder.pipe())
    window_seeds.furnish(directory)
    record_loops(directory)
    record_kernel(directory)
    (directory / f"proc/{window_seeds.PID}/task/7").mkdir(exist_ok=True)
    root = machines.ice_lake(root=True, files={"/sys/fs/cgroup/web/cgroup.procs": ""})
    (directory / "root.machine").write_text(root.script(WORK))


def record_kernel(directory):
    """A recording with samples in the kernel, a module and a BPF program of KALLSYMS."""
    builder = Builder(Event(fields=USUAL | CALLCHAIN), release="another")
    builder.map("[kernel.kallsyms]_text", TEXT, 1 << 24, TEXT, pid=-1, misc=KERNEL)
    builder.map("[snd_hda]", DRIVERS + 0x4000, 0x1000, pid=-1, misc=KERNEL)
    for ip in TEXT + 0x110, TEXT + 0x210, TEXT + 0x400, DRIVERS + 0x4020, DRIVERS + 0x20010:
        builder.sample(ip, misc=KERNEL, chain=[IN_KERNEL, ip, TEXT + 0x220])
    (directory / "kernel.data").write_bytes(builder.pipe())


def record_loops(directory):
    """A recording with stack copies, and samples in each function of loops.so."""
    offset, start, length = code_mapping(directory / "loops.so")
    symbols = symbols_of(directory / "loops.so")
    at = [BASE + symbols[name].address + 4 for name in window_seeds.FUNCTIONS]
    at.append(BASE + disassembly(directory / "loops.so", "-j", ".plt")[-1][0])
    sites = [Site(address, callers=at[:2]) for address in at]
    maps = [Map("/loops.so", BASE + start, length, offset)]
    task = Task([Phase(0.004, Mix(), sites=sites)], maps=maps)
    command = "record", "-o", "loops.data", "--call-graph", "dwarf,64", "--", "app"
    on_fake(directory, MACHINES["amd"], task, *command)


def places(directory, arm=False):
    library = guilty.Library(directory / "files", arm)
    return library, {name: BASE + library.guilty(name) for name in guilty.X86}


def accesses(directory, vendor):
    _, at = places(directory, vendor.machine == "aarch64")
    made = vendor()
    mapped(made.builder, directory, vendor.machine)
    made.builder.map("[heap]", memory.HEAP, 1 << 20, misc=memory.MAPS_DATA)
    for tid in 7, 8:
        made.access(at["chase"], memory.HEAP + 8 * tid, "L3", 90, 3, peer=True, tid=tid)
        made.access(at["chase"], memory.HEAP + 8 * tid, "L1", store=True, tid=tid)
    made.access(at["chase"], memory.HEAP + 4096, tlb=True, exact=False)
    return made


def made_up_recordings(directory):
    _, at = places(directory)
    for order in "<>":
        fields = USUAL | CALLCHAIN | BRANCHES | IDENTIFIER
        events = Event("cycles", fields, branch_type=8), Event("branch-misses", fields)
        builder = Builder(
            *events, order=order, host="h", release="6.1", cpuid="GenuineIntel,6,85,4"
        )
        mapped(builder, directory, "x86_64").build_ids["/other.so"] = "ab" * 20
        builder.map("//anon", 0x1000, 0x1000)
        builder.map("[kernel.kallsyms]_text", 2**64 - 2**31, 2**24, pid=-1, misc=KERNEL)
        builder.fork(8, 8, 7, 500)
        builder.sideband(2, builder.words([100, 3]))
        for i, ip in enumerate([*at.values(), 0x1010]):
            chain = [IN_KERNEL, 2**64 - 2**31 + 16, IN_USER, ip, at["brief"]]
            taken = [(at["guess"], at["guess"] + 6, i % 2), (at["guess"] + 9, at["guess"] - 4)]
            builder.sample(ip, i % 2, 7 + i % 2, time=1000 * i + 900, chain=chain, branches=taken)
        builder.sample(at["chase"], time=7000, chain=[DEFERRED, 1 << 32 | 1])
        builder.deferred_chain(1 << 32 | 1, [at["chase"], at["brief"]], time=7001)
        yield from (builder.file(), builder.pipe(), builder.file(finished=False))
        builder.compress(81 if order == "<" else 83, 60000)
        yield builder.file()
    group = [Event(name, USUAL | READ, read_format=12) for name in ("cycles", "instructions")]
    builder = mapped(Builder(*group), directory, "x86_64")
    for i in range(1, 4):
        builder.sample(at["divide"], reads=[100 * i, 30 * i])
    builder.add(
        80, builder.words([128]) + b"\x20\0\0\0/a\0" + struct.pack("<IQIQI", 2, 0, 1, 0, 9) + b"f\0"
    )
    builder.add(80, builder.words([132]) + b"\x0d\0\0\0\x0a\x02/a\x22\x07\x08\x01\x10\x09\x1a\x01f")
    yield builder.pipe()
    for vendor in memory.VENDORS:
        yield accesses(directory, vendor).write(directory).read_bytes()


def recordings(directory):
    yield from made_up_recordings(directory)
    for name, machine in MACHINES.items():
        library, _ = places(directory, name == "arm")
        task = library.task([library.phase(function, 0.001) for function in guilty.X86])
        for flags in [], ["-d"], ["-b"], ["--call-graph", "dwarf,64"], ["--topdown"]:
            command = "record", "-o", "seed.data", *flags, "--", "app"
            if on_fake(directory, machine, task, *command, status=None).returncode == 0:
                yield (directory / "seed.data").read_bytes()


def spe(directory):
    _, at = places(directory, arm=True)
    yield b"".join(b"".join(piece) for _, piece in accesses(directory, memory.Spe).pieces.values())
    yield b"".join(
        spe_record(at["guess"], (2, 1), 2 | i << 6, 7, i) for i in range(4)
    ) + b"\0\x20\xb1"


def ibs(directory):
    _, at = places(directory)
    load = 1 | 1 << 7 | 1 << 17 | 300 << 32
    samples = [ibs_branch(at["guess"], i & 1, i >> 1, at["guess"] + 6) for i in range(4)]
    samples += [
        struct.pack(
            "<I8Q", 0xBFF, 3 << 17, at["chase"], 0, source, bits, memory.HEAP + source, 0, 0
        )
        for source, bits in ((3, load), (1, load), (2, load), (0, load ^ 3))
    ]
    operations = b"".join(bytes([0x88 | i % 2 << 5]) + raw for i, raw in enumerate(samples))
    fetch = b"\x14" + struct.pack("<I4Q", 0xBFF, 7 << 49, at["brief"], 0, 0)
    yield from (b"\0" + operations + fetch, b"\1" + operations)


def traces(directory):
    yield LOOP_TRACE
    library, _ = places(directory)
    code = [b"\x48\x8b\x3f", b"\x48\x89\x07", b"\x48\xf7\xf7", b"\xc5\xfc\x58\xc1", b"\x75\xf1"]
    blocks = block(*code, accesses=b"\0\x81", module=1) + block(b"\xe8\0\0\0\0", accesses=b"\x80")
    blocks += block(b"\xf3\xa4", b"\xc3", accesses=b"\0\x80\1")
    marks = [word for kind in range(5) for word in (1 << 63 | kind, 1 << 21 * bool(kind), 1 << 22)]
    steps = [0, 4096, 8192, 1, 64, 2, 128, 192, 64] * 4
    start = GREETING + frame(MODULE, b"files/" + library.path.name.encode()) + blocks
    window = frame(TRACE, words(*steps, *marks, *steps)) + frame(WINDOW_END)
    yield start + window + frame(SKIPPED, words(10**6)) + frame(
        RECALLED, words(4096, 64)
    ) + window
    remarks = frame(8, words(*marks[6:9])) + frame(9, words(*range(7))) + frame(12, b"/bin/su")
    unsupported = struct.pack("I", 10) + block(b"\x62\xf1\x7c\x48\x58\xc1")[4:] + frame(11)
    yield start + remarks + unsupported + frame(13, b"==1== valgrind: oh\n") + window + frame(3)


def shorten(profile):
    """Even `true` runs thousands of instructions, which would make a slow seed."""
    del profile["simulated"][40:]
    for module in profile["modules"]:
        del module.get("symbols", [])[10:]


def saved(directory):
    def report(path, *flags):
        return run(WHYSTALL, "report", "--json", *flags, path, cwd=directory).stdout

    texts = [rank(directory, machine, 1) for machine in MACHINES.values()]
    texts.append(rank(directory, MACHINES["amd"], 2, "-I", "20", "-l", "1", "--per-thread"))
    (directory / "seed.json").write_text(texts[1])
    texts.append(report("seed.json", "rank.json"))
    texts.append(report(ROOT / "examples" / "sapphire-rapids-counts.txt"))
    texts.append(report("counts.txt"))
    marked = Task([Phase(0.01, Mix(), begins=["outer", "inner"], ends=["inner", "outer"])])
    texts.append(on_fake(directory, MACHINES["amd"], marked, "stat", "--json", "--", "app").stderr)
    for path in sorted((ROOT / "tests" / "fixtures" / "released").glob("*.json*")):
        data = path.read_bytes()
        if path.name.startswith(("run-", "stacks", "stat-repeats")):
            texts.append((gzip.decompress(data) if path.suffix == ".gz" else data).decode())
    # Only a real run has threads' states, and loops whose pace was measured.
    program = build(directory / "paces", "gcc", "paces.c")
    command = "sh", "-c", f"{program} long 300; sleep 0.1"
    texts.append(run(WHYSTALL, "--json", "--", *command).stderr)
    made = list(made_up_recordings(directory))
    for data, flags in (made[0], ["--children", "--hierarchy"]), (made[-3], ["--loads"]):
        (directory / "seed.data").write_bytes(data)
        texts.append(report("seed.data", "--symfs", "files", *flags))
    library, _ = places(directory)
    task = library.task([library.phase(function, 0.1) for function in ("guess", "chase")])
    # Those with a profile come first, since the tests replay only some of the later seeds.
    profiled = [
        on_fake(
            directory, MACHINES["amd"], task, "--json", f"--source={source}", "--", "app"
        ).stderr
        for source in ("pmu", "timer")
    ]
    profiled.append(run(WHYSTALL, "--source=simulate", "--json", "--", "true").stderr)
    for seed in list(window_seeds.windows(directory))[::5]:
        (directory / "seed.json").write_bytes(seed)
        run(BUILD / "tests" / "replay", "windows", "seed.json", cwd=directory)
        profiled.insert(0, (directory / "saved.json").read_text())
    for text in profiled + texts:
        document = json.loads(text[text.index("{") :])
        for result in document["results"]:
            for table in {"functions", "loads", "stores", "branches"} & set(result):
                del result[table][3:]
            if "simulated" in result.get("profile", {}):
                shorten(result["profile"])
        yield json.dumps(document, separators=(",", ":")).encode()


def jit_files(directory):
    yield jitdump.reused()
    yield jitdump.reused(">")
    yield jitdump.damaged_by_node()
    names = (
        "int a.B$C.f(int[])",
        "La/B;::f",
        "JS:*f /x.js:1:2",
        "JS:~f /x.js:1:2",
        "py::f:/x.py",
        "[JIT] f@x.rb:3",
        "void [A] B::C(int32)[Tier1]",
        "<a::B<T> as C>::f::<u8>",
        "f(int)::{lambda(T<(1)>)#1}::operator()<int>",
        "f(int)::{lambda(T<(1)>)#1}::operator()<long>",
    )
    yield "".join(f"{0x1000 + 2 * i:x} 2 {name}\n" for i, name in enumerate(names)).encode()


def builds(directory):
    yield (directory / "loops.so").read_bytes()
    seed = directory / "seed.so"
    for compiler in (
        "g++ -gdwarf-4",
        "clang -gz -grecord-command-line",
        "gcc -fno-asynchronous-unwind-tables",
    ):
        yield build(seed, f"{compiler} -shared -fPIC -nostdlib", directory / "loops.c").read_bytes()
    # Go 1.20's table, with one function: its header, its index, its entry and its name.
    text = symbols_of(directory / "loops.so")["sum"].address
    table = struct.pack("<I3xB8Q", 0xFFFFFFF1, 8, 1, 0, text, 92, 0, 0, 0, 72)
    (directory / "table").write_bytes(table + struct.pack("<5I", 0, 12, 64, 0, 0) + b"main.f\0")
    tool("objcopy", "-S", "--add-section=.gopclntab=table", "loops.so", seed, cwd=directory)
    yield seed.read_bytes()


def binaries(directory):
    """An input's size chooses its command, and those of ELF files are multiples of 4."""
    for binary in builds(directory):
        yield from (binary + bytes(padding) for padding in range(4))


def validations(directory):
    for path in sorted((ROOT / "tests" / "fixtures" / "validations").glob("*.json")):
        yield path.read_bytes()
    script = directory / "validated.machine"
    for machine in MACHINES.values():
        script.write_text(benchmarked.script(machine))
        done = run(benchmarked.PROGRAM, script, "doctor", "--validate", "--json")
        yield json.dumps(json.loads(done.stdout) | {"checks": []}, separators=",:").encode()


def proc_files():
    """Each line of the target reads only some of the files, and an input's size chooses it."""
    files = {
        "kallsyms": KALLSYMS + f"{TEXT:x} T _stext\n",
        "modules": f"snd_hda 8192 1 a, Live {DRIVERS:#x}\n",
        "iomem": "  01000000-01ffffff : Kernel code\n",
        "maps": "1000-2000 r-xp 0 08:01 7 /a b (deleted)\n2000-3000 rwxp 0 00:00 0\nVmFlags: io\n",
        "comm": "GC Thread#0\n",
        "stat": "7 (a) b) R 1 7 7 0 -1 4194304" + " 1" * 40,
        "status": "Name:\ta\nState:\tR\nTgid:\t7\nUid:\t0\nSigCgt:\t0\nCapEff:\t1ffffffffff\n",
        "syscall": "202 0x1000 0x80 0x2 0x0 0x0 0x0 0x7000 0x4000\n",
        "mounts": "cgroup2 /sys/fs/cgroup cgroup2 rw 0 0\nx /a\\040b cgroup rw,perf_event 0 0\n",
        "cpuinfo": "processor\t: 0\nmodel name\t: A\nCPU implementer\t: 0x41\nCPU part\t: 0xd40\n",
        "meminfo": "MemTotal:       16000000 kB\n",
        "limits": "Max locked memory         8388608              8388608              bytes\n",
        "cmdline": "whystall\0record\0",
        "osrelease": "6.1.0-18-amd64\n",
    }
    for name, text in files.items():
        yield from (f"{name}\n{text}" + "\n" * padding for padding in range(4))


def regions(_directory):
    """A header, and a region with another inside it in each of two threads."""
    chunks = [struct.pack("5IQ", 1, 1, 0, 4, 2, 0)]
    for parent, name, thread in (0, "outer", 7), (1, "inner", 7), (0, "outer", 8), (3, "inner", 8):
        head = struct.pack("iI128s32s??i", 7, parent, name.encode(), b"app-%d" % thread, 1, 0, 0)
        counts = [10**6 // (1 + parent)] * 2 + [100] + [10**6] * 35
        chunks.append(head + struct.pack("42Q", 0, 0, 2, 3, *counts))
    memory = b"".join(chunk.ljust(512, b"\0") for chunk in chunks)
    yield from (memory + bytes(padding) for padding in range(5))


def encoded(texts):
    return lambda directory: (
        text if isinstance(text, bytes) else text.encode() for text in texts()
    )


SEEDS = {
    "capture": encoded(text_seeds.captures),
    "tool": encoded(text_seeds.other_tools),
    "recording": recordings,
    "spe": spe,
    "ibs": ibs,
    "jitdump": jit_files,
    "binary": binaries,
    "kallsyms": encoded(lambda: [KALLSYMS, KALLSYMS.replace("\n", "\r\n").upper()]),
    "proc": encoded(proc_files),
    "regions": regions,
    "cpu": encoded(text_seeds.cpu_names),
    "formula": encoded(text_seeds.formulas),
    "event": encoded(text_seeds.events),
    "core": encoded(text_seeds.cores),
    "catalog": encoded(catalog_seeds.catalogs),
    "saved": saved,
    "validation": validations,
    "trace": traces,
    "windows": window_seeds.windows,
}
