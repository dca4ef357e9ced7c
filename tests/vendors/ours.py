"""Our side of the comparison, through the core_probe and pfm_encode tools."""

import functools
import json
import math
import random

import pytest
from conftest import BUILD, SHARED, run

VENDOR = SHARED / "vendor"
TOOLS = BUILD / "tests"


def optional(path):
    """For the files of a few cores, which docs/cores.md lists."""
    if not path.exists():
        pytest.skip(f"../shared/vendor has no {path.relative_to(VENDOR)}")
    return path


@functools.cache
def files(catalog=None):
    """Every core file by name, with all that it inherits."""
    return json.loads(run(TOOLS / "core_probe", *(["-", catalog] if catalog else [])).stdout)


def cores(vendor):
    """The names of a vendor's cores that a user can meet: alone, or as a part of a CPU."""
    parts = {part for file in files().values() for part in file["parts"]}
    return sorted(
        name
        for name, file in files().items()
        if file["vendor"] == vendor and (name in parts or not file["family"])
    )


def key(config, config1=0):
    return f"{config:#x}/{config1:#x}".replace("0x0/", "0/").replace("/0x0", "/0")


def evaluate(core, requests):
    """For each {"facts", "counts"}, the figures that can be had: value, approximate, events."""
    lines = "\n".join(json.dumps(request) for request in requests)
    catalog = files().get(core, {}).get("catalog")
    output = run(TOOLS / "core_probe", core, *([catalog] if catalog else []), stdin=lines).stdout
    return [json.loads(line) for line in output.splitlines()]


@functools.cache
def keys_read(core, facts):
    """The events of a core's best formulas. `facts` is a tuple of pairs."""
    answers = evaluate(core, [{"facts": dict(facts)}])[0]
    return {key for answer in answers.values() for key in answer["events"]}


class RandomCounts(dict):
    """A seeded count for whichever key is asked for."""

    def __init__(self, seed):
        super().__init__()
        self.seed = seed

    def __missing__(self, name):
        self[name] = round(10 ** random.Random(f"{self.seed} {name}").uniform(8, 10))
        return self[name]


def close(ours, theirs):
    return ours is not None and math.isclose(ours, theirs, rel_tol=1e-9, abs_tol=1e-9)


def libpfm_configs(model, names):
    """libpfm4's config for each name that it knows, with its enable and privilege bits."""
    lines = run(TOOLS / "pfm_encode", model, stdin="\n".join(names) + "\n").stdout.split()
    return {name: int(line) for name, line in zip(names, lines) if line != "-"}
