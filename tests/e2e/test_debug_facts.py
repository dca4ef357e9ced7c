"""How code was built, and the records that it works on. Layouts follow from the 64-bit ABIs."""

import pytest
from binaries import ask, module, offset_in, segments_of, symbols_of, tool

SUM = "float sum(float *a, int n) { float s = 0; while (n--) s += a[n]; return s; }"

IN_C = """
#include <stdio.h>
typedef struct { char tag; double x; short n; } loose;
struct flags { unsigned a : 3, b : 7; long wide; char last : 1; };
struct node { struct node *next; int key; };
struct world { int count; const loose *items; };
struct apart { _Alignas(64) char one; _Alignas(64) char two; };
struct flags table[100];
double by_pointer(const loose *restrict p, FILE *f) { return p[5].x + !f; }
double by_value(struct world w) { return w.items[w.count].x; }
long by_global(struct node *n) { return table[n->key].wide; }
int aligned(struct apart *p) { return p->two; }
"""
LOOSE = ["loose", 24, 13, 16, [["tag", 0, 1], ["x", 8, 8], ["n", 16, 2]]]
FLAGS = ["flags", 24, 13, 16, [["a", 0, 1], ["b", 0, 2], ["wide", 8, 8], ["last", 16, 1]]]
NODE = ["node", 16, 4, 16, [["next", 0, 8], ["key", 8, 4]]]

IN_CPP = """
#include <array>
#include <memory>
#include <vector>
namespace app {
struct Base { char tag; };
struct Body : Base { double x; short n; static int count; };
class World { public: double first() const; std::vector<Body> bodies; };
double World::first() const { return bodies[0].x; }
std::array<Body, 9> all;
}
using Bodies = std::vector<app::Body>;
extern "C" {
double in_vector(const Bodies &v) { return v[3].x; }
double in_array(std::array<app::Body, 4> &v) { return v[3].x; }
double in_owner(std::unique_ptr<app::Body[]> &v) { return v[3].x; }
double in_iterator(Bodies::iterator v) { return v[3].x; }
double in_global(int i) { return app::all[i].x; }
}
"""

IN_RUST = """
#[repr(C)] pub struct Loose { tag: u8, x: f64, n: u16 }
#[no_mangle] pub fn in_slice(v: &[Loose], i: usize, k: f64) -> f64 { v[i].x * k }
#[no_mangle] pub fn in_vec(v: &Vec<Loose>) -> f64 { v.iter().map(|p| p.x).sum() }
"""


def compiled(directory, name, text, command):
    source, library = directory / name, directory / "library.so"
    source.write_text(text)
    shared = ["--crate-type=cdylib"] if name.endswith(".rs") else ["-shared", "-fPIC"]
    tool(*command.split(), *shared, source, "-o", library, cwd=directory)
    symbols, segments = symbols_of(library), segments_of(library)

    def query(question, function, variable=""):
        offset = offset_in(segments, symbols[function].address)
        return ask(module(library), f"{question} {offset} {variable}")[0]

    return query


@pytest.mark.parametrize(
    "command, facts",
    [
        ("gcc -g", "gcc 0 no no"),
        ("gcc -g -O3 -Os", "gcc 2 no no"),
        ("gcc -g -O2 -ftree-vectorize -ffast-math", "gcc 2 yes yes"),
        ("gcc -g -O3 -flto", "gcc 3 yes no"),
        ("gcc -g -Ofast -fno-tree-vectorize -gsplit-dwarf", "gcc 3 no yes"),
        ("gcc -g -O3 -gno-record-gcc-switches", "gcc -1 unknown unknown"),
        ("gcc -O3", "unknown -1 unknown unknown"),
        ("clang -g", "clang 0 no unknown"),
        ("clang -g -O2", "clang -1 yes unknown"),
        ("clang -g -O1 -grecord-command-line", "clang 1 no no"),
        ("clang -g -O2 -ffast-math -grecord-command-line", "clang 2 yes yes"),
    ],
)
def test_how_it_was_built(tmp_path, command, facts):
    query = compiled(tmp_path, "sum.c", SUM, command)
    assert " ".join(map(str, query("build", "sum"))) == facts


@pytest.mark.parametrize("command", ["gcc", "gcc -gdwarf-2", "gcc -flto", "gcc -gz", "clang"])
def test_records_in_c(tmp_path, command):
    query = compiled(tmp_path, "records.c", IN_C, f"{command} -g -O2")
    assert query("records", "by_pointer") == query("records", "by_value") == [LOOSE]
    assert query("records", "by_global") == [NODE]
    assert query("records", "by_global", "table") == [FLAGS, NODE]
    assert query("records", "aligned")[0][:4] == ["apart", 128, 126, 128]


@pytest.mark.parametrize("command", ["g++", "clang++"])
def test_records_in_cpp(tmp_path, command):
    query = compiled(tmp_path, "records.cc", IN_CPP, f"{command} -g -O2")
    body = ["Body", *LOOSE[1:]]
    for function in "in_vector", "in_array", "in_owner", "in_iterator":
        assert query("records", function) == [body], function
    assert query("records", "in_global", "app::all") == [body]
    world = ["World", 24, 0, 24, [["bodies", 0, 24]]]
    assert sorted(query("records", "_ZNK3app5World5firstEv")) == [body, world]


@pytest.mark.parametrize("flags, facts", [("-O", [-1, "yes"]), ("", [0, "no"])])
def test_rust(tmp_path, flags, facts):
    query = compiled(tmp_path, "records.rs", IN_RUST, f"rustc -g {flags}")
    assert query("records", "in_slice") == query("records", "in_vec") == [["Loose", *LOOSE[1:]]]
    assert query("build", "in_slice") == ["rustc", *facts, "no"]
