"""Seeds for the readers of captures, core files, formulas, and the names of events and CPUs."""

import json
import re

import test_cpu_names
import test_other_tools
import test_simpleperf
from conftest import ROOT

CORES = sorted((ROOT / "cores").rglob("*.core"))
COUNTS = "9000 cycles\n7000 instructions\n1000 A.SLOTS\n800 A.STALLS\n0 r13\n90 branch-misses\n"
FORMULA_HEAD = """\
vendor intel
counters 2
clocks cycles
event cycles event=0x3c
event instructions event=0xc0 fixed-only=0
event A.SLOTS event=0x11 umask=1
event A.STALLS event=0x12 umask=1 counters=0
event A.NONE event=0x13 alone
let width = 4
metric ipc = instructions / cycles
node retiring = ipc / width
"""

SLOTS = {"slots": 9000, "topdown-retiring": 2000, "topdown-bad-spec": 1000}
SLOTS |= {"topdown-fe-bound": 1500, "topdown-be-bound": 4500}
HYBRID = {f"cpu_core/{name}/": count for name, count in SLOTS.items()}
HYBRID |= {"cpu_atom/cycles/u": 800, "cpu_atom/topdown-retiring/u": 900}
ZEN = {"ls_not_halted_cyc": 1000, "ex_ret_ops": 2000, "de_src_op_disp.all": 2500}
ARM = {"cpu_cycles": 1000, "stall_slot_backend": 4000, "r3e": 900, "op_spec": 3000, "r3a": 2000}


def captures():
    example = (ROOT / "examples" / "sapphire-rapids-counts.txt").read_text()
    yield from (example, example.encode("utf-16"), COUNTS)
    yield "> " + example.replace("\n", "\r\n> ").replace(" ", "\u00a0", 40)
    yield (
        " Performance counter stats for 'system wide':\n\n"
        " %  tma_retiring %  tma_backend_bound %  tma_frontend_bound %  tma_bad_speculation\n"
        "           20.0                 50.0                  20.0                   10.0\n"
    )
    for counts, scope in (SLOTS, ""), (HYBRID, "CPU{}"), (ZEN, "S0-D0-C{} 2"), (ARM, "work-{}"):
        rows = [(time, name, count) for time in (1, 2) for name, count in counts.items()]
        yield (
            " Performance counter stats for './a' (3 runs):\n\n"
            "   1,000.25 msec task-clock # 0.9 CPUs utilized\n <not counted>  branches  (0.00%)\n"
            + "".join(
                f"{n:,} {name} # 5.0 % tma_retiring ( +- 1.00% ) (50.00%)\n" for _, name, n in rows
            )
            + "\n 1.5 +- 0.1 seconds time elapsed\n\n 1.0 seconds user\n 0.1 seconds sys\n"
        )
        yield "#  time counts unit events\n" + "".join(
            f"  {time}.000100000 {scope.format(n % 2)} {n} {name}\n" for time, name, n in rows
        )
        yield "".join(
            ";".join(
                [f"{time}.000100000", *scope.format(time).split(), f"{n};;{name};500;50,00;;\n"]
            )
            for time, name, n in rows
        )
        yield "".join(f"{n},,{name},/group,1.00%,500,100.00,2.0,%  tma_x\n" for _, name, n in rows)
        yield "".join(
            json.dumps(
                {"interval": time, "cpu": "0", "counter-value": f"{n}.000000", "unit": ""}
                | {"event": name, "event-runtime": 500, "pcnt-running": 50.0, "metric-value": 1}
            )
            + "\n"
            for time, name, n in rows
        )


def other_tools():
    """What simpleperf, toplev, topdown-tool and LIKWID print, and files that cannot be used."""
    yield from (test_simpleperf.TEXT, test_simpleperf.CSV, test_simpleperf.HALF_BY_PERCENT)
    yield from (test_simpleperf.PER_THREAD, test_simpleperf.THREADS_CSV, test_simpleperf.TWO_GROUPS)
    yield from (
        *test_other_tools.LAYOUTS.values(),
        test_other_tools.VERSION + test_other_tools.DEEP,
    )
    yield test_other_tools.rows(
        "core {area} {node} % Slots {value}"
    ) + "atom FE Frontend_Bound % Slots 7"
    yield test_other_tools.likwid(
        "Event,Counter,Sum,Min,Max,Avg", "INSTR_RETIRED_ANY STAT,FIXC0,600,100,500,300"
    ) + test_other_tools.likwid("Metric,Sum,Min,Max,Avg", "Runtime (RDTSC) [s] STAT,5,2,3,2.5")
    yield "Performance counter statistics,\n0,900,r11,,\n7,600,r24,,\nTotal test time,1,seconds,\n"
    yield from (content[:512] for content in test_other_tools.UNUSABLE.values())


def cpu_names():
    yield from ("zen4", "neoverse-n2@r0p2", "GenuineIntel-6-55-4", "0x410fd4f1", "n2", "m1", "c4")
    yield "vendor_id\t: AuthenticAMD\ncpu family\t: 25\nmodel\t\t: 1\nmodel name\t: EPYC 7763\n"
    yield "CPU implementer\t: 0x41\nCPU variant\t: 0x1\nCPU part\t: 0xd0c\nCPU revision\t: 1\n"
    for names in test_cpu_names.NAMES.values():
        yield from names.split("; ")


def cores():
    yield FORMULA_HEAD + "node backend_bound = A.STALLS / A.SLOTS\n    threshold 20\n"
    yield "title Two\npart cpu_core golden-cove 0-3\npart cpu_atom gracemont\n"
    for path in CORES:
        text = re.sub(r"(?m)^#.*\n", "", path.read_text()).replace("family ", "title ", 1)
        if len(text) < 3000:
            yield "inherits zen3\n" + text[text.find("\nmodel") :] if "models" in str(
                path
            ) else text


def formulas():
    yield "ratio(A.STALLS:c1, width * A.SLOTS) if has_event(A.NONE) and not_known else -1e3"
    yield 'min(1, max("cpu/event=0x12,umask=1/" / cpu@cycles\\,any@, ipc)) * (smt_on ^ 1 | 0 > = 1)'
    ours = "cycles", "A.SLOTS", "A.STALLS", "instructions", "A.NONE", "seconds", "ipc"
    for path in CORES[::6]:
        for formula in re.findall(r"(?m)^(?:node|let) \S+ = (.*)", path.read_text())[:3]:
            yield re.sub(
                r"\b[A-Za-z][\w.]*\b(?!\()(?<!\bif)(?<!\belse)",
                lambda name: ours[len(name[0]) % 7],
                formula,
            )


def events():
    yield from (
        "cycles:uppp",
        "{cycles,instructions}:S,branches",
        "r1c0:k",
        "L1-dcache-load-misses",
        "cpu_core/event=0xd1,umask=0x20,cmask=2,inv,name=mine,period=1000/P",
        "UOPS_ISSUED.ANY:c1:e1:i1",
        "MEM_LOAD_RETIRED.L3_MISS_PS",
        "ex_ret_ops:GH",
        "STALL_SLOT*",
        "cpu/config=0x76,config1=1,freq=99/",
        "cpu_atom/mem-loads,ldlat=30/",
        "ibs_op/cnt_ctl=1/",
        "arm_spe_0/load_filter=1,min_latency=9/",
        "armv8_pmuv3_0/cpu_cycles/",
        "task-clock",
        "sched:sched_switch",
        "tma_backend_bound",
        "INST_RETIRED:ANY_P",
        "duration_time",
    )
