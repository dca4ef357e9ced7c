"""What cannot work is refused before the work.

Each test puts a fault where the work would meet it, such as a damaged file or a command that leaves
a mark. The error must be the other one.
"""

import json

import pytest
from conftest import error_line, released, whystall
from machines import Mix, Phase, Task, alder_lake, neoverse
from recordings import BASE, Builder

DAMAGED = '{"format": 1, "results": [oops'
COUNTS = "1000 cycles\n900 instructions\n"


@pytest.fixture
def refusal(tmp_path):
    builder = Builder()
    builder.sample(BASE)
    files = {
        "damaged.json": DAMAGED.encode(),
        "counts.txt": COUNTS.encode(),
        "hybrid.txt": b"9 cpu_core/cycles/\n8 cpu_atom/cycles/\n",
        "long.txt": b"no counts\n" * 900000,
        "good.data": builder.file(),
        "cut.data": builder.file()[:20],
        "many.json": (json.dumps({"format": 1, "results": [{}] * 101}) + DAMAGED).encode(),
    }

    def refuse(line, *more):
        for name in files.keys() & line.split():
            (tmp_path / name).write_bytes(files[name])
        error = error_line(*line.split(), *more, cwd=tmp_path)
        assert not (tmp_path / "mark").exists()
        return error

    return refuse


@pytest.mark.parametrize(
    "line, words",
    [
        ("compare" + " damaged.json" * 101, "2 to 100 inputs, and has 101"),
        ("compare many.json damaged.json", "its files hold more"),
        ("compare cut.data", "2 to 100 inputs, and has 1"),
        ("compare damaged.json absent.json", "cannot open absent.json"),
        ("compare damaged.json counts.txt --cpu nonesuch", "nonesuch"),
        ("compare long.txt counts.txt -M nonesuch", "unknown metric 'nonesuch'"),
        ("report --no-merge damaged.json absent.json", "cannot open absent.json"),
        ("report cut.data absent.json", "cannot open absent.json"),
        ("report long.txt absent.json", "cannot open absent.json"),
        ("report damaged.json many.json -o many.json", "would replace the input"),
        ("report --no-merge --sort dso counts.txt damaged.json", "counts.txt has counts but no"),
        ("report --sort dso long.txt", "cannot be sorted"),
        ("report --folded long.txt", "cannot be sorted or exported"),
        ("report --pid 1 long.txt", "cannot be filtered"),
        ("report --loads long.txt", "has no loads"),
        ("report -n memory_bund long.txt", "memory_bound"),
        ("report -m memory cut.data", "has samples, not the counts"),
        ("report -o out.prom cut.data", "no counts for Prometheus"),
        ("report -o out.prom counts.txt long.txt", "holds one run"),
        ("report -o out.prom many.json", "holds one run"),
        ("annotate -i many.json", "annotate takes one"),
    ],
    ids=lambda value: value[:40],
)
def test_before_reading(refusal, line, words):
    assert words in refusal(line)


@pytest.mark.parametrize(
    "line, words",
    [
        ("compare counts.txt --fail-if cycels>+3%", "'cycles'"),
        ("compare counts.txt --fail-if time>+3pp", "write % for pp"),
        ("compare --cpu skylake hybrid.txt", "several core types"),
        ("compare absent.json", "cannot open absent.json"),
    ],
)
def test_before_running(refusal, line, words):
    assert words in refusal(line, "--run", "touch mark")


def test_a_core_types_share_may_be_a_condition(fake):
    script = alder_lake().script(Task([Phase(0.01, Mix(), 0), Phase(0.01, Mix(), 2)]))
    runs = "-r", 2, "--run", "true", "--run", "true"
    done = fake.run(script, "compare", *runs, "--fail-if", "core_type_percent>+5pp")
    assert "Passed: core_type_percent" in done.stdout


def test_more_events_than_a_saved_result_holds_are_not_counted(fake):
    events = ",".join(f"r{i + 1:x}" for i in range(4097))
    script = neoverse("v2").script(Task([Phase(0.01, Mix())]))
    done = fake.run(script, "stat", "-e", events, "--", "./program", status=125)
    assert "at most 4000" in done.stderr


def test_a_name_of_only_some_cores_passes_the_early_check(tmp_path):
    text = released("run-trees")
    (tmp_path / "long.json").write_text(text.ljust(9 << 20))
    short = whystall("report", "-n", "amx_busy", "-", stdin=text).stdout
    assert whystall("report", "-n", "amx_busy", tmp_path / "long.json").stdout == short
