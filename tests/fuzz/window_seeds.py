"""The program that the scripted windows of windows.c run, and seeds with a loop of each kind."""

import json
import os
import struct
from itertools import islice, pairwise

import machines
from binaries import build, code_mapping, disassembly, offset_in, segments_of, symbols_of
from binaries import tool
from machines import Map, Mix, Phase, Task

# As in fuzz.h.
PID = 5000000
BASE, JIT, HEAP, HEAP_SIZE = 0x400000, 0x8000000, 0x10000000, 1 << 28
STORE = 0x80
OUT_OF_TIME, SYSTEM_CALL, REFUSED_INSTRUCTION = 1, 3, 4
# The offsets of rcx and xmm0 in the first two parts of the shared memory.
RCX, XMM0 = 88, 160

RECORDS = """
struct account { int balance; char name[100]; double rate; struct account *next; long id : 40; };
struct account accounts[1 << 17];
"""
AGAIN = "addq $1, %rcx; cmpq %rsi, %rcx; jne ."
# Each function's blocks.
FUNCTIONS = {
    "sum": [f"addl (%rdi), %eax; addq $128, %rdi; {AGAIN}"],
    "rows": [
        "xorl %edx, %edx",
        f"movq (%rdi), %rax; movq %rax, (%r8); {AGAIN}",
        "decl %r9d; jne .",
    ],
    "chase": ["movq (%rdi), %rdi; testq %rdi, %rdi; jne ."],
    "product": [f"mulsd (%rdi), %xmm0; {AGAIN}"],
    "divide": [f"xorl %edx, %edx; divq %r8; addq %rdx, %rax; {AGAIN}"],
    "spill": [f"movb %al, (%rdi); movq (%rdi), %rax; lock incl (%r8); {AGAIN}"],
    "shuffle": [f"{'pshufd $1, %xmm1, %xmm2; ' * 5}{AGAIN}"],
    "guess": ["cmpb $0, (%rdi); je .", "cmpl $1, %eax; je .", "movl %eax, (%r8)", AGAIN],
    "calls": ["call *%rax", "pushq %rbx; popq %rbx; ret", "leaq 1(%rdi), %rax; ret", AGAIN],
    "add": [f"movl (%rdi), %eax; addl 4(%rdi), %eax; imull %r8d, %eax; movl %eax, (%rdx); {AGAIN}"],
    "tiny": ["leaq 1(%rdi), %rax; ret"],
    "wide": [
        "vpgatherdd %ymm2, (%rdi,%ymm1,4), %ymm0; vmaskmovps (%rdi), %ymm1, %ymm3; "
        "prefetcht0 (%r8); movntdq %xmm0, (%r9)",
        "rep movsb",
        AGAIN,
    ],
}


def source():
    text = RECORDS + "int outside(void);\nint through_plt(void) { return outside(); }\n"
    for name, blocks in FUNCTIONS.items():
        text += f"int {name}(const struct account *first, long count)\n{{\n"
        for number, block in enumerate([*blocks, ""]):
            text += f'    __asm__ volatile("{name}_{number}: {block}");\n'
        text += "    return first[count].balance + accounts[count].balance;\n}\n"
    return text


def furnish(directory):
    """The program's file, its part of /proc, and the start of its script for the fake kernel."""
    (directory / "loops.c").write_text(source())
    library = build(directory / "labelled.so", "gcc -shared -fPIC -nostdlib", directory / "loops.c")
    tool("objcopy", "--wildcard", "--strip-symbol=*_[0-9]", library, directory / "loops.so")
    offset, start, length = code_mapping(library)
    start += BASE
    process = directory / "proc" / str(PID)
    (process / "task" / str(PID)).mkdir(parents=True, exist_ok=True)
    (process / "task" / str(PID) / "stat").write_text(f"{PID} (work) R" + " 1" * 40)
    (process / "maps").write_text(
        f"{start:x}-{start + length:x} r-xp {offset:x} 0:1 1 /mapped/loops.so\n"
        f"{start + length:x}-{JIT:x} rw-p 0 0:0 0\n"
        f"{JIT:x}-{JIT + 0x1000:x} rwxp 0 0:0 0\n"
        f"{JIT + 0x1000:x}-{JIT + 0x2000:x} r--p 0 0:0 0 [vvar]\n"
        f"{JIT + 0x2000:x}-{JIT + 0x3000:x} r-xp 0 0:0 0 [vdso]\n"
        f"{JIT + 0x3000:x}-{JIT + 0x4000:x} rw-s 0 0:1 2 /dev/device\n"
        f"{HEAP:x}-{HEAP + HEAP_SIZE:x} rw-p 0 0:0 0 [heap]\n"
        "ffffffffff600000-ffffffffff601000 --xp 0 0:0 0 [vsyscall]\n"
    )
    # Pages are present, but for some that are untouched or swapped.
    states = struct.pack("32Q", *[1 << 63] * 28, 0, 0, 0, 1 << 62)
    (process / "pagemap").write_bytes(states * ((HEAP + HEAP_SIZE) // 4096 // 32))
    (process / "mem").write_bytes(b"")
    os.truncate(process / "mem", HEAP + (1 << 20))
    maps = [Map("/mapped/loops.so", start, length, offset), Map("//anon", JIT, 0x1000)]
    task = Task([Phase(0.1, Mix())], tid=PID, maps=maps)
    (directory / "windows.head").write_text(machines.zen3().script(task))
    # The findings on these two loops ask for the layout of records, and for the compiler's flags.
    sparse, scalar = (json.loads(seed)[0] | {"times": 2} for seed in islice(windows(directory), 2))
    (directory / "windows.json").write_text(json.dumps([sparse, scalar]))


class Program:
    def __init__(self, path):
        self.symbols = symbols_of(path)
        self.starts = [address for address, _ in disassembly(path)]
        self.image, self.segments = path.read_bytes(), segments_of(path)

    def block(self, name, number, *accesses, samples=1):
        start, end = (self.symbols[f"{name}_{n}"].address for n in (number, number + 1))
        offsets = [offset_in(self.segments, at) for at in self.starts if start <= at <= end]
        code = [self.image[first:last].hex() for first, last in pairwise(offsets)]
        return {"at": BASE + start, "code": code, "accesses": accesses, "samples": samples}


def access(of, base=HEAP, step=0, outer=0, spread=0):
    return {"of": of, "base": base, "step": step, "outer": outer, "spread": spread}


def loop(times, *run):
    return {"times": times, "run": run}


def write(part, at, value, size=8):
    return {"part": part, "at": at, "size": size, "value": value}


def loops(program):
    """Each body, with the number of times that it advances rcx."""
    block = program.block
    accounts = BASE + program.symbols["accounts"].address
    yield loop(800, block("sum", 0, access(0, accounts, 128, 1 << 21))), 800
    pair = access(0, step=8), access(1, HEAP + 4, 8), access(3 | STORE, HEAP + 8192, 4)
    yield loop(400, block("add", 0, *pair)), 400
    for step in 4160, 4096:
        copy = block("rows", 1, access(0, HEAP, step, 8), access(1 | STORE, 2 * HEAP - 4096, 8))
        inner = loop(128, copy | {"samples": 50})
        yield loop(6, block("rows", 0), inner, block("rows", 2)), 6 * 128
    yield loop(1000, block("chase", 0, access(0, spread=HEAP_SIZE))), 0
    yield loop(800, block("sum", 0, access(0, spread=HEAP_SIZE))), 800
    yield loop(800, block("sum", 0, access(0, HEAP + 62, 64, 1 << 22))), 800
    yield loop(800, block("product", 0, access(0, step=8))), 800
    yield loop(400, block("divide", 0)), 400
    counter = access(2, HEAP + 64), access(2 | STORE, HEAP + 64)
    yield loop(400, block("spill", 0, access(STORE), access(1), *counter)), 400
    yield loop(400, block("shuffle", 0)), 400
    ladder = [block("guess", 1), {"any": [[], block("guess", 2, access(STORE))]}]
    choice = {"any": [[], ladder]}
    yield loop(300, block("guess", 0, access(0, step=1)), choice, block("guess", 3)), 300
    stack = HEAP + 4096
    saves = block("calls", 1, access(STORE, stack - 8), access(1, stack - 8), access(2, stack))
    callee = {"any": [saves, block("calls", 2, access(1, stack))]}
    yield loop(300, block("calls", 0, access(STORE, stack)), callee, block("calls", 3)), 300
    call = block("calls", 0, access(STORE, stack)) | {"code": ["e800000000"]}
    after = block("calls", 3) | {"at": call["at"] + 5}
    yield loop(300, call, block("tiny", 0, access(1, stack)), after), 300
    # A masked access and a prefetch can name any address.
    gather = [access(0, spread=1 << 20)] * 3
    wide = block("wide", 0, *gather, access(1, -64), access(2, -1), access(3 | STORE, step=16))
    string = loop(4, block("wide", 1, access(0, step=1), access(STORE, HEAP + 99, 1)))
    yield loop(150, wide, string, block("wide", 2)), 150
    jumps = [{"at": call["at"] // 4096 * 4096 + 64 * n, "samples": 1} for n in range(14)]
    yield loop(100, {"any": [at | {"code": ["90"] * 40 + ["ffe0"]} for at in jumps]}), 0
    compiled = [block("divide", 0) | {"at": JIT}, block("product", 0, access(0)) | {"at": JIT}]
    yield loop(400, {"any": compiled}), 400


def windows(directory):
    program = Program(directory / "labelled.so")
    code = BASE + program.symbols["sum"].address
    requests = [code, *range(HEAP + 26 * 4096, HEAP + 33 * 4096, 4096), JIT + 0x1000, 0]
    for number, (body, steps) in enumerate(loops(program)):
        end = OUT_OF_TIME if number % 5 == 4 else SYSTEM_CALL
        window = {"times": 6, "run": [body], "end": end, "end_address": code}
        window["writes"] = [write(0, RCX, steps), write(1, XMM0, 1)]
        window["requests"] = requests if number % 4 == 0 else []
        yield json.dumps([window], separators=",:").encode()
    brief = {"times": 1, "run": [loop(9, program.block("sum", 0, access(0)))], "end_address": code}
    troubles = [{"late": 1, "requests": [HEAP, -1]}, {"silent": 1}, {"end": REFUSED_INSTRUCTION}]
    troubles += [{"writes": [write(part, 0, 1, 1)]} for part in range(2, 9)]
    troubles.append({"times": 14})
    yield json.dumps([brief | trouble for trouble in troubles], separators=",:").encode()
