"""Functions, variables and source lines of ELF files, against binutils."""

import random
import re
import shutil

import pytest
from binaries import (
    assemble,
    ask,
    build,
    build_id,
    cross,
    disassembly,
    lines_by_addr2line,
    module,
    names,
    offset_in,
    on_x86,
    segments_of,
    symbols_of,
    tool,
)

LAYOUTS = [
    "gcc -DPROGRAM -fPIE -pie",
    "gcc -DPROGRAM -no-pie",
    "gcc -shared -fPIC -fuse-ld=gold",
    "clang -DPROGRAM -fuse-ld=lld",
    cross("i386-linux-gnu"),
    cross("aarch64-linux-gnu"),
    cross("aarch64_be-linux-gnu"),
    cross("armv7-linux-gnueabihf") + " -mthumb",
    cross("powerpc-linux-gnu"),
]


def at(path, query, addresses, **settings):
    segments = segments_of(path)
    queries = (f"{query} {offset_in(segments, address)}" for address in addresses)
    return ask(module(path, id=build_id(path)), *queries, **settings)


@pytest.mark.parametrize("command", LAYOUTS)
def test_first_and_last_byte_of_each_symbol(tmp_path, command):
    path = build(tmp_path / "shapes", command)
    table = symbols_of(path)
    for query, wanted in (
        ("function", ["before_hidden", "hidden", "looping"]),
        ("variable", ["totals", "zeroed"]),
    ):
        thumb = "-mthumb" in command and query == "function"
        expected = [[name, table[name].address - thumb, table[name].size] for name in wanted]
        addresses = [a for _, start, size in expected for a in (start, start + size - 1)]
        assert at(path, query, addresses) == [row for row in expected for _ in range(2)]
    assert at(path, "function", [table["totals"].address]) == [None]


def test_a_stripped_function_is_not_given_to_the_one_before(tmp_path):
    path = build(tmp_path / "shapes", "gcc -shared -fPIC -fno-toplevel-reorder")
    table = symbols_of(path)
    assert table["before_hidden"].address < table["hidden"].address
    tool("strip", path)
    addresses = [table[name].address + 4 for name in ("before_hidden", "hidden", "looping")]
    assert names(at(path, "function", addresses)) == ["before_hidden", None, "looping"]


def test_the_default_version_of_a_symbol_names_it(tmp_path):
    path = assemble(
        tmp_path / "versions",
        ".globl body\n.type body,@function\n.size body,16\nbody: .fill 16,1,0x90\n",
    )
    added = [f"--add-symbol=__begin{version}=.text:0,global,function" for version in ("@1", "@@2")]
    start = symbols_of(path)["body"].address
    tool("objcopy", "--strip-symbol=body", *added, path)
    assert names(at(path, "function", [start])) == ["__begin"]


def test_aliases_and_sizeless_symbols_go_as_in_perf(tmp_path):
    def group(*members):
        lines = [
            f"{scope} {name}\n.type {name},@function\n.size {name},16\n{name}:"
            for scope, name in members
        ]
        return "\n".join(lines) + "\n.fill 16,1,0x90\n"

    path = assemble(
        tmp_path / "aliases",
        group((".weak", "weak_and_long"), (".local", "strong"))
        + group((".local", "local_and_long"), (".globl", "__exported"))
        + group((".globl", "__underscored"), (".globl", "_one"))
        + group((".globl", "short"), (".globl", "much_longer"))
        + ".globl label\nlabel: .fill 32,1,0x90\n"
        + ".type outer,@function\n.size outer,48\nouter: .fill 16,1,0x90\n"
        + group((".local", "inner"))
        + ".fill 32,1,0x90\n",
    )
    start = symbols_of(path)["strong"].address
    addresses = range(start + 8, start + 160, 16)
    expected = "strong __exported _one much_longer label label outer inner outer".split()
    assert names(at(path, "function", addresses)) == expected + [None]
    tool("strip", path)
    assert at(path, "function", [start + 72]) == [None]


@pytest.mark.parametrize(
    "command, objdump",
    [
        pytest.param("gcc -shared -fPIC", "objdump", marks=on_x86),
        pytest.param("gcc -shared -fPIC -fcf-protection -Wl,-z,ibtplt", "objdump", marks=on_x86),
        pytest.param(cross("x86_64-linux-gnu"), "objdump", marks=on_x86),
        pytest.param("gcc -m32 -shared -fPIC -nostdlib", "objdump", marks=on_x86),
        (cross("aarch64-linux-gnu"), "aarch64-linux-gnu-objdump"),
    ],
)
def test_plt_stubs(tmp_path, command, objdump):
    path = build(tmp_path / "shapes", command)
    stubs = re.findall(r"^(\w+) <(\w+@plt)>:", tool(objdump, "-d", path), re.M)
    assert {"outside@plt", "elsewhere@plt"} <= {name for _, name in stubs}
    found = at(path, "function", [int(address, 16) + 4 for address, _ in stubs])
    assert names(found) == [name for _, name in stubs]


@on_x86
def test_a_stub_of_an_indirect_function_has_its_name(tmp_path):
    path = assemble(
        tmp_path / "indirect",
        ".type chosen,@gnu_indirect_function\nchosen: ret\n.size chosen,1\ncaller: call chosen\n",
    )
    call = dict(disassembly(path))[symbols_of(path)["caller"].address]
    assert names(at(path, "function", [int(call.split()[1], 16)])) == ["chosen@plt"]


def test_demangling(tmp_path):
    expected = {
        "_ZN5store5TableIiE6lookupERKi": "store::Table<int>::lookup",
        "_ZN5store4growEm.cold": "store::grow",
        "_ZN4core3fmt5write17h0123456789bcdef4E": "core::fmt::write",
        "_ZN3app13Map$LT$u8$GT$3get17h0123456789bcdef4E.llvm.123": "app::Map<u8>::get",
        "_RNvNtCs1234_7mycrate3foo3bar": "mycrate::foo::bar",
        "__dl__ZNK6soinfo10gnu_lookupEv": "soinfo::gnu_lookup",
        "__dl_memcpy": "__dl_memcpy",
        "_Znot_mangled": "_Znot_mangled",
    }
    path = assemble(tmp_path / "names", "".join(f'"{name}": nop\n' for name in expected))
    addresses = [symbols_of(path)[name].address for name in expected]
    assert names(at(path, "function", addresses)) == list(expected.values())
    assert names(at(path, "function", addresses, mangled=1)) == list(expected)


def looping_addresses(path):
    looping = symbols_of(path)["looping"]
    return range(looping.address, looping.address + looping.size)


@pytest.mark.parametrize(
    "command",
    [
        "gcc -DPROGRAM -gdwarf-4",
        "gcc -DPROGRAM -gdwarf-5 -gz",
        "gcc -DPROGRAM -flto -fno-inline-functions-called-once -rdynamic",
        "clang -DPROGRAM -gdwarf-5",
        cross("aarch64_be-linux-gnu") + " -gdwarf-4",
    ],
)
def test_lines_and_inlined_frames(tmp_path, command):
    path = build(tmp_path / "shapes", command)
    addresses = looping_addresses(path)
    expected = lines_by_addr2line(path, addresses, "llvm-addr2line")
    assert ["innermost", "middle", "looping"] in [names(frames) for frames in expected]
    assert at(path, "source", addresses) == expected


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return build(tmp_path_factory.mktemp("whole") / "shapes", "gcc -shared -fPIC")


@pytest.mark.parametrize("version", [4, 5])
def test_split_dwarf(tmp_path, whole, version):
    path = build(tmp_path / "shapes", f"gcc -shared -fPIC -gsplit-dwarf -gdwarf-{version}")
    addresses = looping_addresses(path)
    expected = lines_by_addr2line(whole, looping_addresses(whole))
    assert at(path, "source", addresses) == expected
    (split,) = tmp_path.glob("*.dwo")
    split.unlink()
    tool("mkfifo", split)
    assert at(path, "source", addresses) == [[["looping", *f[0][1:]]] for f in expected]


def test_entries_that_dwz_moved_to_a_shared_file(tmp_path, whole):
    one, other = (shutil.copy(whole, tmp_path / name) for name in ("one", "other"))
    tool("dwz", "-m", tmp_path / "shared", "-r", one, other)
    addresses = looping_addresses(whole)
    assert at(one, "source", addresses) == lines_by_addr2line(whole, addresses)
    shutil.copy(whole, tmp_path / "shared")
    lines, notes = ask(module(one), f"source {addresses[0]}", "notes")
    assert lines == [] and ".gnu_debugaltlink" in notes[0]


def test_lines_of_discarded_code_are_not_given_to_other_code(tmp_path):
    source = tmp_path / "discarded.c"
    unused = "".join(f"v += {n};\n" for n in range(1000))
    source.write_text(
        f"volatile int v;\nint main(void) {{ return v * v + 7; }}\nvoid unused(void) {{\n{unused}}}"
    )
    path = build(tmp_path / "discarded", "gcc -pie -ffunction-sections -Wl,--gc-sections", source)
    main = symbols_of(path)["main"]
    found = at(path, "source", range(main.address, main.address + main.size))
    assert {frames[0][0] for frames in found} == {"main"}
    assert {frames[0][2] for frames in found} <= {0, 2}


def test_symbols_packed_into_the_stripped_file(tmp_path, whole):
    tool("objcopy", "--only-keep-debug", whole, tmp_path / "mini")
    tool("objcopy", "-S", "--keep-symbol=hidden", tmp_path / "mini")
    tool("xz", tmp_path / "mini")
    path = tmp_path / "stripped"
    tool("objcopy", "-S", f"--add-section=.gnu_debugdata={tmp_path}/mini.xz", whole, path)
    wanted = ["hidden", "looping"]
    assert names(at(path, "function", [symbols_of(whole)[n].address for n in wanted])) == wanted


def test_damaged_files_are_survived(tmp_path, whole):
    good = whole.read_bytes()
    address = looping_addresses(whole)[20]
    busy = [i for i, byte in enumerate(good) if byte]
    dice = random.Random(1)
    commands = []
    for number in range(400):
        data = bytearray(good)
        for _ in range(dice.choice([0, 3, 30, 100])):
            data[dice.choice(busy)] = dice.choice([0, 0x7F, 0xFF, dice.randrange(256)])
        path = tmp_path / str(number)
        path.write_bytes(data[: dice.randrange(len(data))] if number % 10 == 0 else data)
        registers = (0x7000).to_bytes(8, "little") + (0x100000 + address).to_bytes(8, "little")
        commands += [module(path, base=0x100000 + (number << 32), length=len(good)), "state"]
        commands += [f"{query} {address}" for query in ("function", "source", "variable")]
        registers = registers[:12] + number.to_bytes(4, "little")
        commands += ["function 0x1030", f"unwind 0x180 {registers.hex()} {'11' * 256}"]
    answers = ask(*commands, arch=1)
    assert {state for state, _ in answers[0::6]} >= {"unreadable"}
    assert len(answers) == 400 * 6
