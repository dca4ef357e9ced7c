"""Injects known skid behind the guilty loads of tests/programs/missing.c, for docs/figures.md."""

import random
import re
import sys
import tempfile
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
sys.path[:0] = [str(TESTS), str(TESTS / "e2e")]

from binaries import PROGRAMS, build, tool  # noqa: E402
from recordings import BASE, Builder, reports  # noqa: E402
from recordings.skid import LAWS, Code, landings  # noqa: E402

SHAPES = "chase", "among_hits", "in_a_callee", "overlapping", "behind_a_branch"


def guilty_load(code, shape):
    source = (PROGRAMS / "missing.c").read_text().splitlines()
    inside = code.inside("fetch" if shape == "in_a_callee" else shape)
    loads = [a for a in inside if re.match(r"mov .*\(%r", code.text[a])]
    lines = re.findall(r":(\d+)", tool("addr2line", "-e", code.path, *map(hex, loads)))
    (load,) = (a for a, line in zip(loads, lines) if "guilty" in source[int(line) - 1])
    return load


def measure(directory, code, shape, law):
    load, chance = guilty_load(code, shape), random.Random(1)
    branches = [a for a in code.inside(shape) if code.kind(a) == "conditional"]
    path = code.run(shape, [load] + branches * (shape == "behind_a_branch"), 5000, chance)
    builder = Builder("cache-misses")
    builder.load(code.path)
    for address in landings(path, {load: 1}, LAWS[law], 2000, chance):
        builder.sample(BASE + address)
    first = reports.result(builder.write(directory))["loads"][0]
    verdict = "right" if int(first["address"], 16) == load else "WRONG"
    print(
        f"{shape:16}{law:8}{verdict} {first['percent']:4.0f}%, confidence {first['confidence']:.0%}"
    )


with tempfile.TemporaryDirectory() as directory:
    code = Code(build(Path(directory) / "missing", "gcc", "missing.c"))
    for shape in SHAPES:
        for law in LAWS:
            measure(directory, code, shape, law)
