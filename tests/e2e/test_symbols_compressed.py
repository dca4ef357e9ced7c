"""Compressed DWARF, of which only the units and functions with samples are read at first."""

import re
import shutil

import pytest
from binaries import ask, lines_by_addr2line, module, offset_in, segments_of, symbols_of, tool
from conftest import SANITIZED, peak_kilobytes
from recordings import BASE, CALLCHAIN, USUAL, Builder, Event
from recordings.reports import APART

MEGABYTES = 48
# The record makes each unit larger than the part that is always inflated.
UNIT = """
struct wide_{n} {{ {members} }} wide_{n};
extern volatile int sink;
int shared(int);
static inline void inner_{n}(int x) {{ sink += x * {n}; }}
static inline void outer_{n}(int x) {{ inner_{n}(x); sink ^= shared(x); }}
__attribute__((noinline, used)) void first_{n}(int x) {{ outer_{n}(x); wide_{n}.m1 = x; }}
__attribute__((noinline, used)) void second_{n}(int x) {{ outer_{n}(x + 1); sink--; }}
"""
MAIN = """
volatile int sink;
int shared(int x) { sink *= 3; return x + sink; }
int main(void) { return 0; }
"""


def program(directory, command, *more):
    members = " ".join(f"int m{i};" for i in range(800))
    texts = [MAIN] + [UNIT.format(n=n, members=members) for n in (1, 2, 3)]
    sources = [directory / f"unit{i}.c" for i in range(len(texts))]
    for source, text in zip(sources, texts):
        source.write_text(text)
    path = directory / "program"
    tool(*command.split(), "-O2", "-g", "-no-pie", "-Wl,--build-id", *more, *sources, "-o", path)
    return path


def compressed(path):
    tool("objcopy", "--compress-debug-sections=zlib-gabi", path, f"{path}.packed")
    assert re.search(r"\.debug_info .* C ", tool("readelf", "-SW", f"{path}.packed"))
    return path.with_suffix(".packed")


def addresses_of(path, *functions):
    table = symbols_of(path)
    return [table[name].address + at for name in functions for at in range(table[name].size)]


def sources(path, expected, asked, **options):
    segments = segments_of(path)
    offsets = " ".join(str(offset_in(segments, address)) for address in expected)
    queries = (f"source {offset_in(segments, address)}" for address in asked)
    return ask(module(path), f"expect {offsets}", *queries, **options)


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return program(tmp_path_factory.mktemp("plain"), "gcc")


@pytest.mark.parametrize(
    "command", ["gcc -gdwarf-4", "gcc -flto", "clang", "clang -flto -fuse-ld=lld"]
)
def test_expected_and_other_addresses_have_their_lines(tmp_path, command):
    path = program(tmp_path, command)
    expected = addresses_of(path, "first_2")
    asked = expected + addresses_of(path, "second_2", "first_1", "second_3")
    lines = lines_by_addr2line(path, asked, "llvm-addr2line")
    assert any(frames[0][0] == "inner_2" for frames in lines)
    assert ("shared" in {frames[0][0] for frames in lines}) == ("-flto" in command)
    assert sources(compressed(path), expected, asked) == lines


def test_entries_that_dwz_shared_and_that_were_then_compressed(tmp_path, plain):
    one, other = (shutil.copy(plain, tmp_path / name) for name in ("one", "other"))
    tool("dwz", "-m", tmp_path / "shared", "-r", one, other)
    compressed(tmp_path / "shared").replace(tmp_path / "shared")
    asked = addresses_of(plain, "first_2")
    assert sources(compressed(one), asked, asked) == lines_by_addr2line(plain, asked)


def test_a_function_that_is_described_inside_another(tmp_path):
    source = tmp_path / "nested.c"
    source.write_text(
        "extern volatile int sink;\nstatic inline void leaf(int x) { sink += x; }\n"
        "void host(int x) {\n__attribute__((noinline)) void guest(int y) { leaf(y); }\n"
        "guest(x); guest(x + 1); }\n"
    )
    path = program(tmp_path, "gcc", source)
    (guest,) = (name for name in symbols_of(path) if name.startswith("guest"))
    asked = addresses_of(path, guest)[:1]
    (frames,) = sources(compressed(path), asked, asked)
    assert [(name, line) for name, _, line in frames] == [("leaf", 2), (guest, 4)]


@pytest.mark.parametrize("section", ["info", "str", "line"])
def test_a_section_with_a_wrong_checksum_gives_no_lines(tmp_path, plain, section):
    packed = compressed(plain)
    pattern = rf"\.debug_{section} +\w+ +\w+ (\w+) (\w+) .*C "
    place = re.search(pattern, tool("readelf", "-SW", packed)).groups()
    data = bytearray(packed.read_bytes())
    data[sum(int(number, 16) for number in place) - 1] ^= 1
    (tmp_path / "damaged").write_bytes(data)
    asked = addresses_of(plain, "first_2")
    found = sources(tmp_path / "damaged", asked, asked)
    assert not any(file for frames in found for _, file, _ in frames)


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """A program whose first unit has nothing but a large constant."""
    tmp_path = tmp_path_factory.mktemp("large")
    (tmp_path / "large.s").write_text(
        f"""
        .section .note.GNU-stack
        .section .debug_abbrev
    abbreviations:
        .byte 1, 0x11, 1, 0, 0, 2, 0x34, 0, 0x1c, 4, 0, 0, 0
        .section .debug_info
        .long 2f - 1f
    1:  .short 4
        .long abbreviations
        .byte 8, 1, 2
        .long {MEGABYTES} << 20
        .skip {MEGABYTES} << 20
        .byte 0
    2:
        """
    )
    return program(tmp_path, "gcc -Wl,--compress-debug-sections=zlib", tmp_path / "large.s")


@pytest.mark.parametrize("library", ["isal", "zlib"])
def test_a_unit_that_was_left_out_is_read_from_the_middle_of_the_stream(tmp_path, large, library):
    if library == "zlib":
        (tmp_path / "libisal.so.2").write_text("no library")
    asked = addresses_of(large, "first_2", "first_3", "first_1")
    found = sources(large, asked[:1], asked, env={"LD_LIBRARY_PATH": str(tmp_path)})
    assert found == lines_by_addr2line(large, asked, "llvm-addr2line")


@pytest.mark.skipif(SANITIZED, reason="the sanitizer has its own needs for memory")
def test_units_without_samples_take_no_memory(tmp_path, large):
    builder = Builder(Event(fields=USUAL | CALLCHAIN))
    builder.load(large)
    for address in addresses_of(large, "first_2"):
        builder.sample(BASE + address, chain=[BASE + address])
    stacks, peak = peak_kilobytes("report", "--folded", builder.write(tmp_path), env=APART)
    assert "first_2;outer_2;inner_2" in stacks
    assert peak < MEGABYTES * 1024 / 2
