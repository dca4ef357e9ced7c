"""The symbols of the kernel and its drivers."""

import random
import re

import pytest
from binaries import ARM, PROGRAMS, ask, build, build_id, module, names, symbols_of, tool
from conftest import BUILD, run

TEXT = 0xFFFFFFFF81000000
DRIVERS = 0xFFFFFFFFC0000000
SLIDE = 0x2600000
KALLSYMS = f"""\
0000000000000000 A fixed_percpu_data
{TEXT:x} T _text
{TEXT + 0x100:x} T first_alias
{TEXT + 0x100:x} t last_alias
{TEXT + 0x180:x} t $x
{TEXT + 0x200:x} T schedule
{TEXT + 0x300:x} T _etext
{TEXT + 0x9000:x} D jiffies
{TEXT + 0x9008:x} b other
{DRIVERS + 0x4080:x} t snd_write\t[snd_hda]
{DRIVERS + 0x4010:x} t snd_read\t[snd_hda]
{DRIVERS + 0x20000:x} t bpf_prog_12_filter\t[bpf]
"""


def kernel(at=TEXT, **facts):
    return module("[kernel.kallsyms]", "kernel", anchor="_text", at=at, **facts)


def functions(*addresses):
    return [f"function {address}" for address in addresses]


@pytest.fixture
def kallsyms(tmp_path):
    (tmp_path / "kallsyms").write_text(KALLSYMS)
    return tmp_path / "kallsyms"


@pytest.mark.parametrize("slide", [0, SLIDE])
def test_a_copy_is_moved_to_where_the_kernel_was(kallsyms, slide):
    text = TEXT + slide
    queries = functions(text - 1, text + 0x1F0, text + 0x200, text + 0x400, text + 0x9000)
    found = ask(kernel(text), *queries, f"variable {text + 0x9004}", kallsyms=kallsyms)
    assert names(found) == [None, "last_alias", "schedule", None, None, "jiffies"]
    assert found[2][1:] == [text + 0x200 - 2**64, 0x100]


def test_a_line_whose_address_is_not_hexadecimal_is_skipped(kallsyms):
    kallsyms.write_text(KALLSYMS.replace("$x\n", "$x\nffffffff8100018W t damaged\n"))
    found = ask(kernel(), *functions(TEXT + 0x120, TEXT + 0x1F0), kallsyms=kallsyms)
    assert names(found) == ["last_alias"] * 2


def test_loaded_code_is_named_only_from_the_same_boot(kallsyms):
    queries = functions(DRIVERS + 0x4020, DRIVERS + 0x10000, DRIVERS + 0x20010)
    same = ask(kernel(), *queries, kallsyms=kallsyms)
    assert names(same) == ["snd_read", None, "bpf_prog_12_filter"]
    assert ask(kernel(TEXT + SLIDE), *queries, kallsyms=kallsyms) == [None] * 3


def test_a_driver_goes_by_its_own_start(kallsyms):
    driver = module("/lib/modules/6.1/snd-hda.ko.xz", "driver", name="[snd-hda]")
    found = ask(driver, *functions(0, 0x7F, 0x80, 0x8000), kallsyms=kallsyms)
    assert names(found) == [None, "snd_read", "snd_write", None]
    state, detail = ask(module("[absent]", "driver"), "state", kallsyms=kallsyms)[0]
    assert state == "missing" and "--kallsyms" in detail


def test_a_drivers_file(tmp_path):
    path = tmp_path / "shapes.ko"
    tool("gcc", "-O2", "-c", PROGRAMS / "shapes.c", "-o", path)
    address = symbols_of(path)["looping"].address
    found = ask(module(path, "driver", name="[shapes]"), "state", *functions(address + 1))
    assert names(found) == ["unverified", "looping"]


def test_another_kernel_is_refused(kallsyms):
    queries = ["state", *functions(TEXT + 0x200)]
    assert names(ask(kernel(TEXT + 0x40), *queries, kallsyms=kallsyms)) == ["different", None]
    for facts, settings in (
        ({"id": "ab" * 20}, {}),
        ({}, {"elsewhere": 1}),
        ({"id": "ab" * 20}, {"kallsyms": "/proc/kallsyms"}),
    ):
        state, function = ask(kernel(**facts), *queries, **settings)
        assert state[0] in ("different", "missing") and "--kallsyms" in state[1] and not function


def test_the_cached_copy(tmp_path):
    entry = tmp_path / ".build-id" / "ab" / ("ab" * 19)
    entry.mkdir(parents=True)
    (entry / "kallsyms").write_text(KALLSYMS)
    commands = [kernel(TEXT + SLIDE, id="ab" * 20), "state", *functions(TEXT + SLIDE + 0x210)]
    assert names(ask(*commands, env={"PERF_BUILDID_DIR": str(tmp_path)})) == ["found", "schedule"]


def test_without_a_build_id_the_running_kernels_cached_copy_is_read(tmp_path):
    with open("/sys/kernel/notes", "rb") as notes:
        found = re.search(rb"\x14\0\0\0\x03\0\0\0GNU\0(.{20})", notes.read(), re.DOTALL)
    if not found:
        pytest.skip("the running kernel has no build ID")
    entry = tmp_path / ".build-id" / found[1].hex()[:2] / found[1].hex()[2:]
    entry.mkdir(parents=True)
    (entry / "kallsyms").write_text(KALLSYMS)
    commands = [kernel(TEXT + SLIDE), "state", *functions(TEXT + SLIDE + 0x210)]
    answers = ask(*commands, env={"PERF_BUILDID_DIR": str(tmp_path)})
    assert names(answers) == ["unverified", "schedule"]


def test_the_running_kernel():
    rows = [line.split() for line in open("/proc/kallsyms")]
    listed = {row[2]: int(row[0], 16) for row in rows if len(row) == 3}
    if not listed["_stext"]:
        state, detail = ask(kernel(), "state")[0]
        assert state == "unreadable" and "kptr_restrict" in detail
        return
    last = {int(row[0], 16): row[2] for row in rows if row[1] in "tTwW"}
    inside = sorted(address for address in last if listed["_stext"] <= address < listed["_etext"])
    chosen = random.Random(1).sample(inside, 500)
    opening = module("[kernel.kallsyms]", "kernel", anchor="_stext", at=listed["_stext"] - SLIDE)
    found = ask(opening, *functions(*(address - SLIDE for address in chosen)))
    assert names(found) == [last[address] for address in chosen]


def test_vmlinux(tmp_path):
    flags = "-nostdlib -static -DPROGRAM -Wl,-e,main,-Ttext=0x1000000,--defsym=_text=main"
    path = build(tmp_path / "vmlinux", f"gcc {flags}")
    table = symbols_of(path)
    text, hidden = table["_text"].address + SLIDE, table["hidden"].address
    queries = ["state", *functions(hidden + SLIDE), f"source {hidden + SLIDE}"]
    state, function, lines = ask(kernel(text, id=build_id(path)), *queries, vmlinux=path)
    assert (state[0], function[:2]) == ("found", ["hidden", hidden])
    assert lines[0][1] == str(PROGRAMS / "shapes.c")
    state, function, lines = ask(kernel(text, id="ab" * 20), *queries, vmlinux=path)
    assert (state[0], function, lines) == ("different", None, []) and build_id(path) in state[1]
    assert names(ask(kernel(text), *queries[:2], vmlinux=path)) == ["unverified", "hidden"]
    assert names(ask(kernel(text), *queries[:2], vmlinux=path, arch=ARM)) == ["different", None]


@pytest.mark.parametrize(
    "option, text, words",
    [
        ("kallsyms", "0000000000000000 T _text\n", "kptr_restrict"),
        ("kallsyms", "nothing of the kind\n", "lists no symbols"),
        ("vmlinux", "MZ" * 100, "uncompressed kernel image"),
        ("symfs", "a file", "not a directory"),
    ],
)
def test_a_useless_option_is_an_error(tmp_path, option, text, words):
    (tmp_path / "given").write_text(text)
    done = run(BUILD / "tests" / "symbolise", f"{option}={tmp_path}/given", stdin="", status=2)
    assert words in done.stderr
