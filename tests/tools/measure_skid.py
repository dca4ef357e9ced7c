"""Measures branch inference against a known truth, for docs/figures.md.

    measure_skid.py [--save]

--save rewrites the tests' timer landings, from gcc's code on this CPU, and that code's assembly.
"""

import json
import random
import sys
import tempfile
from pathlib import Path

sys.path[:0] = [str(Path(__file__).parents[1] / directory) for directory in (".", "e2e")]

from binaries import PROGRAMS, build, tool  # noqa: E402
from conftest import FIXTURES, whystall  # noqa: E402
from recordings import BASE, Builder, reports, skid  # noqa: E402

# The method's constants were chosen on the first list.
TUNED = "coin either beside_hot_loop search trips dispatch virtual_call in_callee".split()
HELD_OUT = "between_checks filter merge guarded_call".split()
KEPT = "coin either trips dispatch in_callee filter merge guarded_call".split()


def judge(data, guilty):
    """Whether a guilty branch is first, the guilty ones' shares, and the first row's confidence."""
    rows = reports.result(data)["branches"]
    shares = {int(row["address"], 16): row["percent_of_misses"] for row in rows}
    return next(iter(shares)) in guilty, [shares.get(a, 0) for a in guilty], rows[0]["confidence"]


def landings_text(code, shape, data):
    rows = reports.result(data, "--raw")["branch_summary"]["landed"]
    counts = {int(r["address"], 16): r["samples"] for r in rows if r["module"] == code.path.name}
    addresses = code.inside(*skid.functions_of(shape))
    return ", ".join(f"{code.text[a].split()[0]} {counts.get(a, 0)}" for a in addresses)


def measure_timer(directory, save):
    print("Timer samples as branch misses: the guilty share, and the first row's confidence")
    for compiler in ("gcc", "clang"):
        code = skid.Code(build(directory / compiler, f"{compiler} {skid.PROGRAM}", "branchy.c"))
        kept = {}
        for shape in TUNED + HELD_OUT:
            data = directory / "perf.data"
            whystall("record", "-e", "cpu-clock:u", "-F", 10000, "-o", data, "--", code.path, shape)
            first, shares, sure = judge(skid.relabel(data), code.guilty(*skid.functions_of(shape)))
            print(
                f"  {compiler:6}{shape:17}{sum(shares):4.0f}%{sure:6.2f}", "" if first else "WRONG"
            )
            if shape in KEPT:
                kept[shape] = landings_text(code, shape, data)
        if save and compiler == "gcc":
            facts = {"cpu": reports.result(data)["cpu"], "shapes": kept}
            facts["compiler"] = tool("gcc", "--version").splitlines()[0]
            (FIXTURES / "timer-landings.json").write_text(json.dumps(facts, indent=2) + "\n")
            flags = f"-S -O2 -g1 {skid.PROGRAM} -fdebug-prefix-map={PROGRAMS}=.".split()
            tool("gcc", *flags, "branchy.c", "-o", FIXTURES / "timer-landings.s", cwd=PROGRAMS)


def measure_injected(directory):
    print("Injected skid: the guilty share under each law; ! if another branch is first")
    print(" " * 26 + "".join(f"{law:>9}" for law in skid.LAWS))
    shapes = [shape for shape in TUNED + HELD_OUT if shape not in ("dispatch", "virtual_call")]
    for machine, command in skid.COMPILERS.items():
        code = skid.Code(build(directory / machine, command, "branchy.c"), machine)
        for shape in shapes + ["two"]:
            chance = random.Random(shape)
            guilty = code.guilty(*skid.functions_of(shape))
            path = code.run(shape, guilty, 20000, chance)
            weights = dict(zip((a for a in guilty if a in path), (3, 1)))
            cells = []
            for law in skid.LAWS.values():
                builder = Builder("branch-misses", machine=machine)
                builder.load(code.path)
                for address in skid.landings(path, weights, law, 2000, chance):
                    builder.sample(BASE + address)
                first, shares, _ = judge(builder.write(directory), list(weights))
                cells.append("!" * (not first) + ":".join(f"{share:.0f}" for share in shares))
            print(f"  {machine:8}{shape:16}" + "".join(f"{cell:>9}" for cell in cells))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        measure_timer(Path(scratch), "--save" in sys.argv)
        measure_injected(Path(scratch))
