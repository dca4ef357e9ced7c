"""Compressed DWARF, of which only the units and functions with samples are read at first."""

import os
import re
import shutil
from subprocess import PIPE

import pytest
from binaries import ask, lines_by_addr2line, module, offset_in, segments_of, symbols_of, tool
from conftest import SANITIZED, WHYSTALL, peak_kilobytes, running, whystall
from recordings import BASE, CALLCHAIN, REGS_USER, STACK_USER, USUAL, Builder, Event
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


def test_a_unit_without_aranges_between_two_that_have_them(tmp_path, plain):
    sources_of_units = [plain.with_name(f"unit{n}.c") for n in range(4)]
    tool("clang", "-O2", "-g", "-c", sources_of_units[2], "-o", tmp_path / "unit2.o")
    sources_of_units[2] = tmp_path / "unit2.o"
    path = tmp_path / "mixed"
    tool("gcc", "-O2", "-g", "-no-pie", "-Wl,--build-id", *sources_of_units, "-o", path)
    assert tool("readelf", "--debug-dump=aranges", path).count("Offset into .debug_info") == 3
    asked = addresses_of(path, "first_2", "first_3", "first_1")
    lines = lines_by_addr2line(path, asked, "llvm-addr2line")
    assert sources(compressed(path), asked[:1], asked) == lines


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


def recording_in(tmp_path, path, addresses):
    builder = Builder(Event(fields=USUAL | CALLCHAIN))
    builder.load(path)
    for address in addresses:
        builder.sample(BASE + address, chain=[BASE + address])
    return builder.write(tmp_path)


def damaged(tmp_path, plain, section, at):
    """A copy with a wrong byte at an index in a compressed section."""
    packed = compressed(plain)
    pattern = rf"\.debug_{section} +\w+ +\w+ (\w+) (\w+) .*C "
    place = re.search(pattern, tool("readelf", "-SW", packed)).groups()
    offset, size = (int(number, 16) for number in place)
    data = bytearray(packed.read_bytes())
    data[offset + at % size] ^= 0x40
    (tmp_path / "broken").write_bytes(data)
    return tmp_path / "broken"


@pytest.mark.parametrize("section", ["info", "str", "line"])
@pytest.mark.parametrize("at", [0, -1], ids=["header", "checksum"])
def test_a_note_names_the_file_with_a_damaged_section(tmp_path, plain, section, at):
    path = damaged(tmp_path, plain, section, at)
    asked = addresses_of(plain, "first_2")
    if at == -1:
        assert not any(file for frames in sources(path, asked, asked) for _, file, _ in frames)
    recording = recording_in(tmp_path, path, asked)
    for command in (["report", "--sort", "srcline"], ["report", "--lines"], ["annotate"]):
        done = whystall(*command, "-i", recording)
        # A note wraps at a slash as well as at a space.
        assert "".join((done.stdout + done.stderr).split()).count(f"{path}isdamaged") == 1


@pytest.mark.parametrize("method", ["zlib-gabi", "zlib-gnu"])
def test_a_sound_file_gets_no_note(tmp_path, plain, method):
    tool("objcopy", f"--compress-debug-sections={method}", plain, tmp_path / "sound")
    segments, address = segments_of(plain), addresses_of(plain, "first_2")[0]
    lines, notes = ask(
        module(tmp_path / "sound"), f"source {offset_in(segments, address)}", "notes"
    )
    assert lines and not notes


@pytest.mark.parametrize("change", ["truncate", "rewrite", "replace"])
def test_a_binary_that_changes_during_a_report_is_refused(tmp_path, plain, change):
    path = tmp_path / "rebuilt"
    shutil.copy2(compressed(plain), path)
    builder = Builder(Event(fields=USUAL | REGS_USER | STACK_USER, registers=3 << 7))
    builder.load(path)
    address = BASE + addresses_of(plain, "first_2")[0]
    builder.sample(address, registers=[0x7FFF0000, address], stack=bytes(64))
    recording = builder.write(tmp_path)
    os.mkfifo(tmp_path / "second")
    options = ["--folded", recording, tmp_path / "second"]
    with running(WHYSTALL, "report", *options, stdout=PIPE, stderr=PIPE, text=True) as child:
        # Unwinding the first recording has mapped the binary by the time that this returns.
        with open(tmp_path / "second", "wb") as second:
            content = path.read_bytes()
            if change == "replace":
                path.unlink()
            path.write_bytes(b"" if change == "truncate" else content)
            second.write(recording.read_bytes())
        stacks, error = child.communicate(timeout=120)
    if change == "replace":
        assert child.returncode == 0 and "first_2" in stacks
    else:
        assert child.returncode == 2 and f"{path} changed while it was read" in error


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
    recording = recording_in(tmp_path, large, addresses_of(large, "first_2"))
    stacks, peak = peak_kilobytes("report", "--folded", recording, env=APART)
    assert "first_2;outer_2;inner_2" in stacks
    assert peak < MEGABYTES * 1024 / 2
