"""Made-up perf.data files, laid out by perf_event.h and perf.data-file-format.txt."""

import struct
from dataclasses import dataclass
from pathlib import Path

from binaries import build_id, code_mapping

IP, TID, TIME, ADDR, READ, CALLCHAIN, ID, CPU, PERIOD, STREAM_ID, RAW, BRANCHES = (
    1 << bit for bit in range(12)
)
REGS_USER, STACK_USER, WEIGHT, DATA_SRC, IDENTIFIER = (1 << bit for bit in range(12, 17))
USUAL = IP | TID | TIME | ID | CPU | PERIOD
KERNEL, USER, EXACT = 1, 2, 1 << 14
IN_KERNEL, IN_USER, DEFERRED = 2**64 - 128, 2**64 - 512, 2**64 - 640
BASE = 0x7F0000000000
FEATURES = {"host": 3, "release": 4, "machine": 6, "cpu": 8, "cpuid": 9}

GENERIC = {
    "cycles": (0, 0),
    "instructions": (0, 1),
    "cache-misses": (0, 3),
    "branches": (0, 4),
    "branch-misses": (0, 5),
    "cpu-clock": (1, 0),
    "page-faults": (1, 2),
}


@dataclass
class Event:
    name: str = "cycles"
    fields: int = USUAL
    code: tuple = None
    precise: int = 0
    read_format: int = 0
    branch_type: int = 0
    period: int = 1
    config1: int = 0
    inherit: bool = False
    timed_sideband: bool = True
    frequency: bool = False
    monotonic: bool = False
    registers: int = 0


class Builder:
    """Records go into `records` in the order of the calls, whatever their times."""

    def __init__(self, *events, order="<", attr_size=128, pmus=None, command=(), **facts):
        self.events = [Event(event) if isinstance(event, str) else event for event in events]
        self.events = self.events or [Event()]
        self.order, self.attr_size, self.pmus = order, attr_size, pmus or {}
        self.command = command
        self.facts = {"machine": "x86_64"} | facts
        self.build_ids = {}
        self.records = []

    def pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    def words(self, values):
        return self.pack(f"{len(values)}Q", *values)

    def bit_fields(self, *fields):
        """From (value, width) pairs, which a big-endian compiler lays out from the top."""
        word = used = 0
        for value, width in fields:
            word |= int(value) << (used if self.order == "<" else 64 - used - width)
            used += width
        return self.pack("Q", word)

    def chunk(self, kind, body, misc=0):
        body += bytes(-len(body) % 8)
        return self.pack("IHH", kind, misc, 8 + len(body)) + body

    def add(self, kind, body, misc=0):
        self.records.append(self.chunk(kind, body, misc))

    def sideband(self, kind, body, misc=0, pid=7, tid=7, time=0, cpu=0):
        event = self.events[0]
        trailer = {
            TID: self.pack("ii", pid, tid),
            TIME: self.pack("Q", time),
            ID: self.pack("Q", 100),
            CPU: self.pack("II", cpu, 0),
            IDENTIFIER: self.pack("Q", 100),
        }
        body += bytes(-len(body) % 8)
        fields = event.fields if event.timed_sideband else 0
        self.add(kind, body + b"".join(v for k, v in trailer.items() if fields & k), misc)

    def comm(self, name, pid=7, tid=None, time=0, exec=False):
        name = name if isinstance(name, bytes) else name.encode()
        body = self.pack("ii", pid, tid or pid) + name + b"\0"
        self.sideband(3, body, exec << 13, pid, tid or pid, time)

    def fork(self, pid, tid, parent, time):
        body = self.pack("iiiiQ", pid, parent, tid, parent, time)
        self.sideband(7, body, 0, pid, tid, time)

    def map(self, path, start, length, offset=0, pid=7, time=0, id=None, inode=0, misc=USER):
        identity = self.pack("IIQQ", 0, 0, inode, 0)
        if id:
            identity = struct.pack("B3x20s", len(id) // 2, bytes.fromhex(id))
        body = self.pack("iiQQQ", pid, pid, start, length, offset) + identity
        body += self.pack("II", 5, 2) + f"{path}\0".encode()
        self.sideband(10, body, misc | bool(id) << 14, pid, pid, time)

    def load(self, path, base=BASE, **options):
        """Maps a real binary's code, so that objdump's addresses lie above `base`."""
        offset, start, length = code_mapping(path)
        self.map(path, base + start, length, offset, **({"id": build_id(path)} | options))

    def branch(self, source, target, mispredicted=False, wrong_path=False, cycles=0):
        predicted = bool(source) and not mispredicted
        flags = (mispredicted, 1), (predicted, 1), (0, 2), (cycles, 16), (0, 4), (wrong_path, 2)
        return self.words([source, target]) + self.bit_fields(*flags)

    def sample(self, ip, event=0, pid=7, tid=None, time=1000, cpu=0, period=1, misc=USER, **more):
        """`more` has address, reads, chain, raw, branches, registers, stack, weight, source."""
        chain, reads = more.get("chain", []), more.get("reads", [])
        branches, raw = more.get("branches", []), more.get("raw", bytes(4))
        read_values = [word for i, count in enumerate(reads) for word in (count, 100 + i)]
        parts = {
            IDENTIFIER: lambda: self.pack("Q", 100 + event),
            IP: lambda: self.pack("Q", ip),
            TID: lambda: self.pack("ii", pid, tid or pid),
            TIME: lambda: self.pack("Q", time),
            ADDR: lambda: self.pack("Q", more.get("address", 0)),
            ID: lambda: self.pack("Q", 100 + event),
            CPU: lambda: self.pack("II", cpu, 0),
            PERIOD: lambda: self.pack("Q", period),
            READ: lambda: self.words([len(reads), *read_values]),
            CALLCHAIN: lambda: self.words([len(chain), *chain]),
            RAW: lambda: self.pack("I", len(raw)) + raw,
            BRANCHES: lambda: self.pack("Q", len(branches))
            + b"".join(self.branch(*entry) for entry in branches),
            REGS_USER: lambda: self.words([2, *more["registers"]]),
            STACK_USER: lambda: more["stack"].join([self.pack("Q", len(more["stack"]))] * 2),
            WEIGHT: lambda: self.pack("Q", more.get("weight", 0)),
            DATA_SRC: lambda: self.pack("Q", more.get("source", 0)),
        }
        fields = self.events[event].fields
        self.add(9, b"".join(make() for bit, make in parts.items() if fields & bit), misc)

    def deferred_chain(self, cookie, chain, **moment):
        self.sideband(22, self.words([cookie, len(chain), *chain]), USER, **moment)

    def trace(self, data, tid=7, cpu=0):
        data += bytes(-len(data) % 8)
        self.add(71, self.pack("QQQIiiI", len(data), 0, 0, 0, tid, cpu, 0))
        self.records[-1] += data

    def attr(self, event):
        kind, config = event.code or GENERIC[event.name.split(":")[0]]
        flags = (
            (0, 1),
            (event.inherit, 1),
            (0, 8),
            (event.frequency, 1),
            (0, 4),
            (event.precise, 2),
            (0, 1),
        )
        head = kind, self.attr_size, config, event.period, event.fields, event.read_format
        flags += (event.timed_sideband, 1), (0, 6), (event.monotonic, 1)
        attr = self.pack("IIQQQQ", *head) + self.bit_fields(*flags)
        attr += self.words([0, event.config1, 0, event.branch_type, event.registers])
        attr += self.pack("Ii", 0, event.monotonic)
        return attr.ljust(self.attr_size, b"\0")[: self.attr_size]

    def string(self, text):
        data = text.encode() + bytes(64 - len(text.encode()) % 64)
        return self.pack("I", len(data)) + data

    def features(self):
        found = {FEATURES[key]: self.string(text) for key, text in self.facts.items() if text}
        found[12] = self.pack("II", len(self.events), self.attr_size) + b"".join(
            self.attr(event) + self.pack("I", 1) + self.string(event.name) + self.pack("Q", 100 + i)
            for i, event in enumerate(self.events)
        )
        if self.command:
            found[11] = self.pack("I", len(self.command)) + b"".join(map(self.string, self.command))
        if self.pmus:
            found[16] = self.pack("I", len(self.pmus)) + b"".join(
                self.pack("I", kind) + self.string(name) for name, kind in self.pmus.items()
            )
        if self.build_ids:
            found[2] = b"".join(
                self.chunk(0, struct.pack("i24s", -1, bytes.fromhex(id)) + f"{p}\0".encode(), USER)
                for p, id in self.build_ids.items()
            )
        return dict(sorted(found.items()))

    def magic(self):
        return b"PERFILE2" if self.order == "<" else b"2ELIFREP"

    def file(self, finished=True):
        count, entry = len(self.events), self.attr_size + 16
        attrs = b"".join(
            self.attr(event) + self.words([104 + 8 * i, 8]) for i, event in enumerate(self.events)
        )
        self.data_offset = 104 + 8 * count + len(attrs)
        data = b"".join(self.records)
        features = self.features() if finished else {}
        table, at = b"", self.data_offset + len(data) + 16 * len(features)
        for body in features.values():
            table += self.words([at, len(body)])
            at += len(body)
        sections = 104 + 8 * count, len(attrs), self.data_offset, len(data) * finished, 0, 0
        bits = sum(1 << feature for feature in features)
        header = self.magic() + self.words([104, entry, *sections, bits, 0, 0, 0])
        ids = self.words(range(100, 100 + count))
        return header + ids + attrs + data + table + b"".join(features.values())

    def pipe(self):
        data = self.magic() + self.pack("Q", 16)
        for i, event in enumerate(self.events):
            data += self.chunk(64, self.attr(event) + self.pack("Q", 100 + i))
        for feature, body in self.features().items():
            data += self.chunk(80, self.pack("Q", feature) + body)
        return data + b"".join(self.records)

    def compress(self, kind, piece=1000):
        """One zstd frame of stored blocks, cut into records without regard for those inside."""
        data = b"".join(self.records)
        stream = b"\x28\xb5\x2f\xfd\x00\x58"
        for at in range(0, len(data), 4000):
            block = data[at : at + 4000]
            stream += (len(block) << 3).to_bytes(3, "little") + block
        self.records = []
        for at in range(0, len(stream), piece):
            part = stream[at : at + piece]
            if kind == 83:
                self.add(83, self.pack("Q", len(part)) + part)
            else:
                self.records.append(self.pack("IHH", 81, 0, 8 + len(part)) + part)
            self.add(68, b"")

    def write(self, directory, data=None):
        path = Path(directory) / "perf.data"
        path.write_bytes(self.file() if data is None else data)
        return path
