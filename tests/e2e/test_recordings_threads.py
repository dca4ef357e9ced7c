"""Recordings that are long enough for several threads to read, and files that change meanwhile."""

import os
import resource
import subprocess

import pytest
from conftest import SANITIZED, WHYSTALL, whystall
from recordings import CALLCHAIN, REGS_USER, STACK_USER, USUAL, Builder, Event, reports

COPIES = 300
# As a word, this is the header of a sample of 16 bytes.
LIKE_A_HEADER = 16 << 48 | 9


def long_recording(chain, timed=True):
    """Over 8 MB. Late in it, another file takes the address, and the process another name."""
    builder = Builder(Event(fields=USUAL | CALLCHAIN, timed_sideband=timed))

    def add_samples(time, copies):
        first = len(builder.records)
        for i in range(10):
            builder.sample(0x1000 + i, tid=7 + i % 2, time=time, period=1 + i, chain=chain)
        builder.records[first:] *= copies

    builder.comm("early", time=1)
    builder.fork(7, 8, 7, time=2)
    builder.map("/early", 0x1000, 0x1000, time=3)
    add_samples(10, 3 * COPIES)
    builder.comm("late", time=20)
    builder.map("/late", 0x1000, 0x1000, time=20)
    add_samples(30, COPIES)
    return builder


def assert_reads_alike_on_one_cpu_and_all(path):
    assert path.stat().st_size > 8 << 20
    assert reports.rows(path, "comm,tid,dso") == {
        ("early", "7", "early"): 15 * COPIES,
        ("early", "8", "early"): 15 * COPIES,
        ("late", "7", "late"): 5 * COPIES,
        ("early", "8", "late"): 5 * COPIES,
    }
    one_cpu = {min(os.sched_getaffinity(0))}
    alone = reports.text(
        path, "--sort", "tid,sym", preexec_fn=lambda: os.sched_setaffinity(0, one_cpu)
    )
    assert reports.text(path, "--sort", "tid,sym") == alone


@pytest.mark.parametrize("timed", [True, False])
def test_the_parts_of_a_long_file_add_up(tmp_path, timed):
    assert_reads_alike_on_one_cpu_and_all(long_recording([0] * 90, timed).write(tmp_path))


def test_call_chains_that_look_like_records_mislead_no_thread(tmp_path):
    builder = long_recording([LIKE_A_HEADER] * 90)
    # The middle of the file falls in a chain for at least one of these.
    for padding in (0, 400):
        builder.add(68, bytes(padding))
        assert_reads_alike_on_one_cpu_and_all(builder.write(tmp_path))


@pytest.mark.parametrize("damage, words", [("bytes", "are no records"), ("sample", "is shorter")])
def test_damage_in_a_later_part_costs_only_itself(tmp_path, damage, words):
    builder = long_recording([0] * 90)
    bad = b"\xff" * 24 if damage == "bytes" else builder.chunk(9, builder.words([1]), 2)
    builder.records.insert(-100, bad)
    path = builder.write(tmp_path)
    assert_reads_alike_on_one_cpu_and_all(path)
    assert words in reports.warnings(path)


def stack_copies():
    builder = Builder(Event(fields=USUAL | REGS_USER | STACK_USER, registers=3 << 7))
    builder.sample(0x1000, registers=[0x7FFF0000, 0x1000], stack=bytes(1024))
    builder.records *= 8000
    return builder


def start(*arguments):
    command = [WHYSTALL, "report", *arguments]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def assert_says_that_it_changed(child):
    _, error = child.communicate(timeout=120)
    assert child.returncode == 2 and "changed while it was read" in error


@pytest.mark.parametrize("options", ["--no-children", "--children"])
@pytest.mark.parametrize("make", [stack_copies, lambda: long_recording([0] * 90)])
def test_a_file_that_is_truncated_between_the_passes_is_refused(tmp_path, make, options):
    path = make().write(tmp_path)
    os.mkfifo(tmp_path / "kallsyms")
    child = start(options, "--kallsyms", tmp_path / "kallsyms", path)
    # The symbols are opened when the first pass ends.
    with open(tmp_path / "kallsyms", "w") as symbols:
        os.truncate(path, path.stat().st_size * 3 // 4)
        symbols.write("ffffffff81000000 T _text\n")
    assert_says_that_it_changed(child)


def test_a_mapped_file_that_is_truncated_is_refused(tmp_path):
    path = stack_copies().write(tmp_path)
    assert len(whystall("report", "--dump", path).stdout) > 1 << 18
    child = start("--dump", path)
    # It has begun, and cannot end before its output is read.
    os.read(child.stdout.fileno(), 1)
    os.truncate(path, 4096)
    assert_says_that_it_changed(child)


def within(limit, megabytes):
    return {"preexec_fn": lambda: resource.setrlimit(limit, (megabytes << 20,) * 2)}


@pytest.mark.skipif(SANITIZED, reason="the sanitizer has its own needs for memory")
def test_a_thread_that_would_just_fit_in_the_data_limit_is_not_started(tmp_path):
    path = long_recording([0] * 90).write(tmp_path)
    for megabytes in range(8, 14):
        options = within(resource.RLIMIT_DATA, megabytes)
        assert f"{40 * COPIES:,} samples" in reports.text(path, "--children", **options)


@pytest.mark.skipif(SANITIZED, reason="the sanitizer has its own needs for memory")
def test_a_file_that_would_just_fit_in_the_address_limit_is_not_mapped(tmp_path):
    builder = Builder(Event(fields=USUAL | CALLCHAIN | REGS_USER | STACK_USER, registers=3 << 7))
    # Distinct callers make the profile grow while the file is mapped.
    for i in range(3000):
        chain = [0x1000 + 8 * (i + j) for j in range(200)]
        builder.sample(chain[0], chain=chain, registers=[0x7FFF0000, 0x1000], stack=bytes(12288))
    path = builder.write(tmp_path)
    size = path.stat().st_size >> 20
    for megabytes in range(size + 4, size + 16):
        options = within(resource.RLIMIT_AS, megabytes)
        assert "3,000 samples" in reports.text(path, "--children", **options)
