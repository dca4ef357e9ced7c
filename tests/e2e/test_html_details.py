"""The tables of functions, branches and loads in Chromium, and the details that they open."""

import json

import pytest
from binaries import disassembly, symbols_of, tool
from conftest import whystall
from pages import (
    CHOSEN_ROWS,
    Document,
    add_stack,
    data_of,
    findings_page,
    many_functions,
    numbers_in,
    report_page,
    shared_run_page,
    sharing_recording,
    trees_recording,
)
from recordings import BASE, CALLCHAIN, IN_KERNEL, IN_USER, KERNEL, USUAL, Builder, Event

pytestmark = pytest.mark.sweep


@pytest.fixture
def run(tmp_path_factory):
    return shared_run_page(tmp_path_factory)


def calls(page, side):
    """Each row's name and share."""
    names = page.texts(f".{side} td.name :is(.link, span.muted)")
    return list(zip(names, page.texts(f".{side} .meter b")))


def test_sorting_and_filtering_functions(page, tmp_path, tmp_path_factory):
    page.open(report_page(tmp_path, trees_recording(tmp_path, tmp_path_factory)), "0/functions")
    assert page.texts("tbody .link") == ["chase", "guess"]
    chase, guess = page.texts("tbody .stack")
    assert numbers_in(chase)[-1] == pytest.approx(84, abs=3) and "Be" in chase.split()[-2]
    assert numbers_in(guess.split("Bs")[1])[0] == pytest.approx(59, abs=3)
    page.click(".sort", "IPC")
    assert page.texts("tbody .link") == ["guess", "chase"]
    page.click(".sort", "IPC")
    assert page.texts("tbody .link") == ["chase", "guess"]
    assert page.text("[aria-sort=ascending]") == "IPC"
    page.find("input").send_keys("GUE")
    assert page.texts("tbody .link") == ["guess"]

    page.click("nav a", "Flame graph")
    assert page.texts(".frame.neutral") == ["all"]
    # Two thirds of the time under `brief` is in `chase`.
    assert page.texts(".frame.backend_bound") == ["Bebrief", "Bechase"]
    assert page.text(".frame.bad_speculation") == "Bsguess"
    page.click("button", "Bottom-up")
    assert page.texts(".frame.bad_speculation") == ["Bsguess", "Bsbrief"]


def test_a_function_has_its_tree_to_level_2_and_its_meaning(page, run):
    page.open(run, "0/functions")
    page.click("tbody .link", "chase")
    assert "Backend bound › Memory bound" in page.text("[aria-label=Tree] > h4")
    for node, share in ("backend_bound", 84), ("memory_bound", 78), ("core_bound", 6):
        (figure,) = page.on_first_screen(f"dialog [data-node={node}] .figure b")
        assert numbers_in(figure)[0] == pytest.approx(share, abs=4)
    (meaning,) = page.on_first_screen("dialog .meaning")
    assert meaning in " ".join(whystall("explain", "--cpu", "spr", "memory_bound").stdout.split())


def test_any_function_has_its_callers_and_callees(page, tmp_path):
    builder, (main, walk, leaf, other), _ = many_functions(tmp_path, 4, "f")
    add_stack(builder, 50, main, walk, walk, walk, leaf)
    add_stack(builder, 20, main, other, leaf)
    add_stack(builder, 30, main, walk)
    page.open(report_page(tmp_path, builder.write(tmp_path)), "0/functions")
    page.click("tbody .link", "f2")
    assert calls(page, "callers") == [("f1", "50.0%"), ("f3", "20.0%")]
    page.click(".callers .link", "f1")
    assert "30.0% of all cycles in itself · 80.0% with its calls" in page.text("dialog .facts")
    assert calls(page, "callers") == [("f0", "80.0%"), ("f1", "50.0%")]
    assert dict(calls(page, "callees")) == {"f1": "50.0%", "f2": "50.0%", "Its own code": "30.0%"}
    assert "these shares overlap" in page.text("dialog")
    # The outermost has no samples of its own, and so no row in the table.
    page.click(".callers .link", "f0")
    assert calls(page, "callees") == [("f1", "80.0%"), ("f3", "20.0%")]
    assert "It has no top-down tree" in page.text("dialog")
    page.back()
    assert page.text("dialog h2").startswith("f1")
    page.click("dialog .close")
    page.wait_for("location.hash == '#0/functions'")
    assert not page.texts("dialog") and page.focused() == "f2"


def test_a_function_has_its_findings_and_its_loops(page, tmp_path_factory):
    page.open(findings_page(tmp_path_factory), "0/functions")
    page.click("tbody .link", "guess")
    assert page.texts("dialog .fix") == ["Fix: Select.", "Fix: Sort."]
    page.click(".jumps button", "Loops")
    (loop,) = page.on_first_screen(".loop")
    assert loop.startswith("Loop at ") and "60% of the time Trips 64 " in loop
    assert "5 instructions and 9 cycles" in loop and "48% mispredicted (simulated)" in loop
    assert "load of 8 bytes; stride 4,096" in loop
    page.click(".loop .link")
    assert page.on_first_screen(CHOSEN_ROWS)[0].endswith("je 2f")


def test_a_line_opens_even_if_it_is_inlined_in_a_long_function_without_samples(page, tmp_path):
    source, binary = tmp_path / "calls.c", tmp_path / "calls.so"
    padding = '__asm__ volatile(".rept 3000; nop; .endr");'
    source.write_text(
        "void enter(void);\nstatic inline void flush(void)\n{\n    enter();\n}\n"
        f"void outer(void)\n{{\n    {padding}\n    flush();\n    {padding}\n}}\n"
    )
    tool("gcc", "-O1", "-g", "-shared", "-fPIC", "-Wl,--build-id", "-o", binary, source)
    start = symbols_of(binary)["outer"].address
    code = [row for row in disassembly(binary) if row[0] >= start]
    returns = next(at for (_, text), (at, _) in zip(code, code[1:]) if "enter" in text)
    builder = Builder(Event(fields=USUAL | CALLCHAIN))
    builder.load(binary)
    kernel = 0xFFFFFFFF81000000
    builder.map("[kernel.kallsyms]_text", kernel, 4096, kernel, pid=-1, misc=KERNEL)
    for _ in range(50):
        builder.sample(kernel, misc=KERNEL, chain=[IN_KERNEL, kernel, IN_USER, BASE + returns - 1])
    page.open(report_page(tmp_path, builder.write(tmp_path)))
    assert "flush, calls.c:4" in page.text(".place h3")
    page.click(".quote")
    line, instruction = page.on_first_screen(CHOSEN_ROWS)
    assert line.startswith("4 enter();") and "<enter" in instruction
    assert "those of outer" in page.text("dialog")


def test_a_function_that_is_also_inlined_says_so_and_opens_its_costliest_copy(page, tmp_path):
    source, binary = tmp_path / "copies.c", tmp_path / "copies.so"
    source.write_text(
        "int get(volatile int *p)\n{\n    return *p;\n}\n"
        "int twice(volatile int *p) { return 2 * get(p); }\n"
    )
    flags = "-O2 -g -shared -fPIC -fno-semantic-interposition -fcf-protection=none -Wl,--build-id"
    tool("gcc", *flags.split(), "-o", binary, source)
    builder = Builder(Event(fields=USUAL | CALLCHAIN))
    builder.load(binary)
    for name, period in ("get", 10), ("twice", 90):
        add_stack(builder, period, BASE + symbols_of(binary)[name].address)
    page.open(report_page(tmp_path, builder.write(tmp_path)))
    page.click(".quote", "return *p")
    said = page.text("dialog")
    assert "10.0% of all cycles in itself · 100.0% with its calls and its inlined copies" in said
    assert "those of twice" in said and "This code has 90.0% of all cycles" in said


@pytest.mark.parametrize(
    "view, source, instruction, remark",
    [
        ("branches", "je 2f", "je 0x", "of all branch misses"),
        ("loads", "movq (%rdi), %rdi", "mov rdi, [rdi]", "from DRAM 100%"),
    ],
)
def test_a_culprit_opens_its_source(page, run, view, source, instruction, remark):
    page.open(run, f"0/{view}")
    page.click("tbody .link")
    line, code = page.texts(CHOSEN_ROWS)
    assert line.endswith(source) and instruction in code and remark in code
    page.click("[aria-label=Source] [role=option]", "jne 1b")
    assert "jne 0x" in page.texts(CHOSEN_ROWS)[1]
    page.click("dialog .close")
    page.wait_for("!location.hash.includes('?')")
    assert not page.texts("dialog")


def test_back_closes_the_code_and_keeps_the_filter_and_the_sort(page, run):
    def state():
        return page.texts("main tbody .link"), page.text("[aria-sort]"), page.texts("dialog h2")

    page.open(run)
    page.click("nav a", "Functions")
    page.click(".sort", "IPC")
    page.type("input", "gue")
    page.click("tbody .link")
    page.back()
    assert state() == (["guess"], "IPC", [])
    page.driver.forward()
    assert page.text("dialog h2").startswith("guess")
    page.press("ESCAPE")
    page.wait_for("location.hash == '#0/functions'")
    page.click("nav a", "Counts")
    page.back()
    assert state() == (["guess"], "IPC", [])
    page.back()
    assert page.text("nav [aria-current]") == "Summary" and not page.texts("dialog")

    # Closing what a link opened must not leave the page.
    page.open(run, "0/functions?function=guess")
    page.click("dialog .close")
    page.wait_for("location.hash == '#0/functions'")
    assert sorted(page.texts("tbody .link")) == ["chase", "guess"]


def test_a_new_field_or_metric_becomes_a_column_by_itself(page, run, tmp_path):
    data = data_of(run)
    result, extras = data["results"][0], data["page"]["results"][0]
    tables = {"functions": "function_fields", "branches": "branch_fields", "loads": "load_fields"}
    for table, fields in tables.items():
        extras[fields].append({"key": "depth_mm", "title": "Depth", "unit": "mm", "decimals": 2})
        extras[fields].append({"key": "unknown", "title": "Unknown", "decimals": 0})
        result[table][0]["depth_mm"] = 1.5
    result["functions"][0]["metrics"]["novelty"] = 42
    (old,) = [s["text"] for s in Document(run).named("script") if s.get("id") == "data"]
    (tmp_path / "new.html").write_text(run.read_text().replace(old, json.dumps(data)))
    for table in tables:
        page.open(tmp_path / "new.html", f"0/{table}")
        assert page.texts("[data-title=Depth]")[0] == "1.50 mm"
        assert not page.texts("[data-title=Unknown]")
    page.click("nav a", "Functions")
    assert page.texts("[data-title=novelty]")[0] == "42"


def test_a_saved_result_says_why_it_has_no_source(page, tmp_path):
    whystall("report", "--loads", "-o", tmp_path / "saved.json", sharing_recording(tmp_path))
    page.open(report_page(tmp_path, tmp_path / "saved.json"), "0/loads")
    assert "False sharing in counters" in page.text("main")
    page.click("tbody .link", "update")
    assert "has its tables but not their samples" in page.text("dialog")
    assert "100 cycles" in page.text("dialog .remark")
