"""Builds the programs in tests/programs, and asks binutils and src/elf about them."""

import json
import platform
import re
import shutil
from collections import namedtuple
from pathlib import Path

import pytest
from conftest import BUILD, ROOT, run

PROGRAMS = ROOT / "tests" / "programs"
X86_64, X86, ARM64, ARM = 1, 2, 3, 4
HOST = {"x86_64": X86_64, "aarch64": ARM64}.get(platform.machine(), 0)
on_x86 = pytest.mark.skipif(HOST != X86_64, reason="it needs an x86-64 host")

Symbol = namedtuple("Symbol", "address size type")
Segment = namedtuple("Segment", "offset address file_size size executable")


def tool(name, *arguments, **options):
    if not shutil.which(name):
        pytest.skip(f"{name} is not installed")
    return run(name, *arguments, **options).stdout


def build(output, command, source="shapes.c"):
    compiler, *flags = command.split()
    Path(output).parent.mkdir(parents=True, exist_ok=True)
    tool(compiler, "-O2", "-g", "-Wl,--build-id", *flags, PROGRAMS / source, "-o", output)
    return Path(output)


def cross(target):
    """The command that builds a library for another architecture."""
    return f"clang --target={target} -fuse-ld=lld -shared -fPIC -nostdlib"


def assemble(output, text, target="x86_64-linux-gnu", flags=""):
    source = Path(f"{output}.s")
    source.write_text(text)
    return build(output, f"{cross(target)} {flags}", source)


def build_id(path):
    return re.search(r"Build ID: (\w+)", tool("readelf", "-n", path))[1]


def symbols_of(path):
    found = {}
    for line in tool("readelf", "-sW", path).splitlines():
        words = line.split()
        if len(words) >= 8 and words[0][:-1].isdigit() and words[-2] != "UND":
            found[words[-1]] = Symbol(int(words[1], 16), int(words[2], 0), words[3])
    return found


def segments_of(path):
    pattern = r"LOAD +(\w+) (\w+) \w+ (\w+) (\w+) (...)"
    rows = re.findall(pattern, tool("readelf", "-lW", path))
    return [Segment(*(int(n, 16) for n in row[:4]), "E" in row[4]) for row in rows]


def offset_in(segments, address):
    (segment,) = (s for s in segments if s.address <= address < s.address + s.size)
    return address - segment.address + segment.offset


def code_mapping(path):
    """The offset, address and length at which the loader would map its code."""
    code = next(segment for segment in segments_of(path) if segment.executable)
    skew = code.address % 4096
    return code.offset - skew, code.address - skew, -(-(skew + code.size) // 4096) * 4096


def disassembly(path, *arguments, objdump="objdump"):
    """Each instruction's address and text, by objdump."""
    text = tool(objdump, "-d", "-z", "--no-show-raw-insn", *arguments, path)
    rows = re.findall(r"^ *([0-9a-f]+):\t(.*)$", text, re.M)
    return [(int(address, 16), " ".join(words.split())) for address, words in rows]


def lines_by_addr2line(path, addresses, program="addr2line"):
    frames = []
    for line in tool(program, "-apfie", path, *map(hex, addresses)).splitlines():
        if line.startswith("0x"):
            frames.append([])
        name, file, number = re.search(r"(\S+) at (\S+):(\d+|\?)", line).groups()
        frames[-1].append([name, file, int(number.replace("?", "0"))])
    return frames


def ask(*commands, env=None, **settings):
    """The answers of tests/tools/symbolise.c."""
    words = [f"{key}={value}" for key, value in ({"arch": HOST} | settings).items()]
    done = run(
        BUILD / "tests" / "symbolise",
        *words,
        stdin="".join(f"{command}\n" for command in commands),
        env={"PERF_BUILDID_DIR": "/nonexistent"} | (env or {}),
    )
    return [json.loads(line) for line in done.stdout.splitlines()]


def module(path, kind="file", **facts):
    return " ".join(["module", kind, *(f"{k}={v}" for k, v in facts.items()), f"path={path}"])


def names(answers):
    return [answer and answer[0] for answer in answers]
