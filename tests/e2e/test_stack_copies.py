"""Recordings with copies of the stack, which are read in place and unwound by several threads."""

import os
import struct

import pytest
from binaries import assemble, symbols_of
from conftest import SANITIZED, peak_kilobytes
from recordings import BASE, REGS_USER, STACK_USER, USUAL, Builder, Event
from recordings.reports import APART, counts, folded, warnings

SP_AND_IP = 3 << 7
FUNCTIONS = 40


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    """Function N has a frame of N words. `root` has no caller."""
    text = "root: .cfi_startproc\n.cfi_undefined rip\nnop\nnop\n.cfi_endproc\n"
    for n in range(FUNCTIONS):
        text += f"f{n}: .cfi_startproc\n.cfi_def_cfa_offset {8 * n + 8}\nnop\nnop\n.cfi_endproc\n"
    return assemble(tmp_path_factory.mktemp("copies") / "library", text)


def recording(library, samples, order="<"):
    """Returns the builder, and how many samples each stack has."""
    at = {name: BASE + symbol.address for name, symbol in symbols_of(library).items()}
    event = Event(fields=USUAL | REGS_USER | STACK_USER, registers=SP_AND_IP)
    builder = Builder(event, order=order, machine="x86_64")
    builder.load(library)
    stacks = {}
    for i in range(samples):
        leaf, caller = i % FUNCTIONS, i // 7 % FUNCTIONS
        words = [0] * leaf + [at[f"f{caller}"] + 1] + [0] * caller + [at["root"] + 1]
        stack = struct.pack(f"<{len(words)}Q", *words).ljust(8192, b"\0")
        builder.sample(at[f"f{leaf}"], registers=[0x7FFF0000, at[f"f{leaf}"]], stack=stack)
        name = f"root;f{caller};f{leaf}"
        stacks[name] = stacks.get(name, 0) + 1
    return builder, stacks


def stacks_in(path, **options):
    return {stack[stack.index("root") :]: n for stack, n in folded(path, **options).items()}


@pytest.mark.parametrize("form", ["file", "pipe", "compressed", "swapped"])
def test_every_form_gives_each_sample_and_its_stack(tmp_path, library, form):
    builder, stacks = recording(library, 10 * FUNCTIONS, ">" if form == "swapped" else "<")
    if form == "compressed":
        builder.compress(83, 30000)
    path = builder.write(tmp_path, builder.pipe() if form == "pipe" else None)
    assert counts(path) == {f"f{n}": 10 for n in range(FUNCTIONS)}
    assert stacks_in(path) == stacks


def test_one_thread_finds_the_same_stacks(tmp_path, library):
    builder, stacks = recording(library, 1000)
    one_cpu = {min(os.sched_getaffinity(0))}
    path = builder.write(tmp_path)
    assert stacks_in(path, preexec_fn=lambda: os.sched_setaffinity(0, one_cpu)) == stacks


@pytest.mark.parametrize("options", [[], ["--children"]])
def test_a_file_that_is_cut_short_gives_the_samples_before_the_cut(tmp_path, library, options):
    builder, _ = recording(library, 300)
    whole = builder.file()
    end = builder.data_offset + sum(map(len, builder.records[:-100])) + 4000
    path = builder.write(tmp_path, whole[:end])
    assert sum(counts(path, *options).values()) == 200
    assert "ends inside a record" in warnings(path, *options)


def test_a_malformed_sample_costs_only_itself(tmp_path, library):
    builder, _ = recording(library, 2 * FUNCTIONS)
    builder.records.insert(FUNCTIONS, builder.chunk(9, builder.words([1, 2, 3, 100]), 2))
    path = builder.write(tmp_path)
    assert counts(path) == {f"f{n}": 2 for n in range(FUNCTIONS)}
    assert "shorter than its fields" in warnings(path)


@pytest.mark.skipif(SANITIZED, reason="the sanitizer has its own needs for memory")
def test_the_file_does_not_stay_in_memory(tmp_path, library):
    builder, _ = recording(library, 100)
    builder.records[1:] *= 160
    path = builder.write(tmp_path)
    for options in ([], ["--children"]):
        _, peak = peak_kilobytes("report", *options, path, env=APART)
        assert peak * 1024 < path.stat().st_size / 2
    path.unlink()
