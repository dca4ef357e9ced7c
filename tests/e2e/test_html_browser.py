"""The page as a whole in Chromium, and the views that have no file of their own."""

import pytest
from guilty import MIXES
from machines import Phase, Task, neoverse, sapphire_rapids, zen4
from pages import (
    CHOSEN_ROWS,
    N2_GROUPS,
    SCRIPT,
    TAG,
    across_page,
    compare_page,
    hostile_recording,
    hybrid_page,
    numbers_in,
    report_page,
    shared_run_page,
    threads_page,
)

pytestmark = pytest.mark.sweep
PHONE = {"width": 360, "height": 640}
# The words of headings that lie on more than one line.
BROKEN_WORDS = """
    const broken = [];
    for (const heading of document.querySelectorAll('h1, h2, h3, h4, th, nav a')) {
        const texts = document.createTreeWalker(heading, NodeFilter.SHOW_TEXT);
        for (let text; (text = texts.nextNode()); ) {
            for (const word of text.data.matchAll(/[A-Za-z0-9]+/g)) {
                const range = new Range();
                range.setStart(text, word.index);
                range.setEnd(text, word.index + word[0].length);
                if (range.getClientRects().length > 1) broken.push(word[0]);
            }
        }
    }
    return broken;"""


@pytest.fixture
def run(tmp_path_factory):
    return shared_run_page(tmp_path_factory)


def test_the_browser_would_tell_of_an_error_or_a_request(page, run, tmp_path):
    (tmp_path / "bad.html").write_text("<img src=missing.png><script>missing()</script>")
    page.open(tmp_path / "bad.html")
    problems = "\n".join(page.problems())
    assert "missing is not defined" in problems and "requested file://" in problems
    page.open(run)
    page.js("document.body.append(Object.assign(new Image(), {src: 'missing.png'}))")
    page.settle()
    assert "Content Security Policy" in "\n".join(page.problems())


def test_everything_works_from_the_keyboard(page, run):
    page.open(run)
    page.press("TAB", "TAB", "TAB")
    assert page.focused() == "Functions" and page.style(":focus", "outlineStyle") == "solid"
    page.press("ENTER")
    assert page.focused() == page.text("nav [aria-current]") == "Functions"
    page.press(*["TAB"] * 6, "ENTER")
    assert page.texts("tbody .link") == ["chase", "guess"]
    page.press(*["TAB"] * 6, "ENTER")
    assert page.text("dialog h2").startswith("chase")
    for _ in range(10):
        page.press("TAB")
        if page.js("return document.activeElement.ariaLabel") == "Instructions":
            break
    page.press("HOME", "DOWN")
    assert "movq (%rdi), %rdi" in page.texts(CHOSEN_ROWS)[0]
    page.press("ESCAPE")
    page.wait_for("location.hash == '#0/functions'")
    assert not page.texts("dialog") and page.focused() == "chase"

    page.open(run)
    code = (
        "return [...document.querySelectorAll('*')].filter((e) => e.tabIndex == 0 && e.offsetWidth)"
    )
    stops = page.js(code)
    page.press(*["TAB"] * (stops.index(page.find("[data-node=memory_bound]")) + 1))
    assert page.focused().startswith("Memory bound")
    page.press("LEFT", "LEFT")
    assert not page.texts("[data-node=memory_bound]")
    page.press("HOME", "RIGHT", "RIGHT", "DOWN")
    assert page.text(".details h3").endswith("Heavy operations")


def test_counts_have_their_units_and_states(page, tmp_path):
    capture = "CPU0,5000,,cycles,250,25.00,,\nCPU0,2.50,msec,task-clock,1000,100.00,,\n"
    capture += "CPU0,<not supported>,,branches,0,100.00,,\n"
    page.open(report_page(tmp_path, "-", stdin=capture), "0/counts")
    rows = {"cycles 5,000 25.0%", "task-clock 2.50 ms 100.0%", "branches not supported"}
    assert rows <= set(page.texts("tbody tr"))
    page.click("nav a", "Threads and cores")
    assert page.text("[data-title=task-clock]") == "2.50 ms"


def test_the_timeline_and_the_threads(page, tmp_path):
    page.open(threads_page(tmp_path), "0/timeline")
    assert [numbers_in(row)[1:3] for row in page.texts("tbody tr")] == [[0, 0.5], [0.5, 1], [1, 2]]
    code = "return [...document.querySelectorAll('.lower .change')].map((e) => e.style.left)"
    assert [numbers_in(left)[0] for left in page.js(code)] == pytest.approx([25, 50], abs=1)
    page.js("document.querySelector('.plots').focus()")
    page.press("END", "LEFT", "LEFT")
    assert page.text(".when").endswith("Core bound")
    page.press("HOME", *["PAGE_UP"] * 3)
    assert page.text(".when").endswith("Memory bound")
    page.find("main select").send_keys("Core")
    assert page.text(".lower h3") == "Core bound"
    page.click("nav a", "Threads and cores")
    main, worker = page.texts("tbody tr")
    assert main.startswith("main") and "Branch mispredicts" in worker


def test_a_hybrid_cpu_opens_on_the_core_type_that_ran_most(page, tmp_path):
    page.open(hybrid_page(tmp_path))
    assert "cpu_atom" in page.text("h1") and "Backend bound" in page.text(".verdict h2")
    page.press("TAB", "UP")
    assert "cpu_core" in page.text("h1") and "Bad speculation" in page.text(".verdict h2")


def test_themes_follow_the_system_until_one_is_chosen(page, run):
    def is_dark():
        names = "backgroundColor", "color"
        background, text = (sum(numbers_in(page.style("body", name))) for name in names)
        assert abs(background - text) > 500
        return background < text

    for dark, keys in (False, ["DOWN", "DOWN"]), (True, ["DOWN"]):
        page.open(run, dark=dark)
        assert is_dark() == dark
        page.press("TAB", *keys)
        assert is_dark() != dark


def test_names_like_markup_stay_text(page, fake, tmp_path):
    recording, source = hostile_recording(tmp_path)
    page.open(report_page(tmp_path, recording), "0/flame")
    assert page.texts(".frame") == ["all", f"{TAG}.so", SCRIPT]
    page.click("nav a", "Functions")
    page.click("tbody .link", SCRIPT)
    assert page.text("dialog h2") == f"{SCRIPT} {TAG}.so"
    assert page.texts("dialog .gap")[0] == str(source)
    assert page.texts(CHOSEN_ROWS)[0].endswith(f"return p[1]; /* {SCRIPT} */")
    page.back()
    page.open(tmp_path / "report.html", f"0/flame?zoom={TAG}&function={TAG}&file={TAG}&line=1")
    assert page.text("dialog h2").startswith(TAG)
    assert page.js("return [window.broken, document.images.length]") == [None, 0]

    script = zen4().script(Task([Phase(0.1, MIXES["chase"])], name="<script>"))
    fake.run(script, "stat", "--per-thread", "-o", tmp_path / "command.html", "--", SCRIPT)
    page.open(tmp_path / "command.html", "0/scopes")
    assert SCRIPT in page.text("h1") and SCRIPT in page.driver.title
    assert page.text("td.name").startswith("<script>") and not page.js("return window.broken")


def test_every_view_fits_a_phone_and_breaks_no_word(page, run, tmp_path):
    def check(where):
        code = "const e = document.documentElement; return e.scrollWidth - e.clientWidth"
        assert page.texts(".card") and page.js(code) == 0, where
        assert page.js(BROKEN_WORDS) == [], where

    capture = tmp_path / "measurements" / "before_optimisation" / "neoverse.topdown.txt"
    capture.parent.mkdir(parents=True)
    capture.write_text(N2_GROUPS)
    imported = report_page(
        tmp_path, "--cpu", "neoverse-n2", capture.relative_to(tmp_path), cwd=tmp_path
    )
    across = across_page(tmp_path, [sapphire_rapids(), neoverse("v1"), zen4()])
    for path in imported, across, threads_page(tmp_path), compare_page(tmp_path), run:
        page.open(path, **PHONE)
        for title in page.texts("nav a")[: 1 if path in (imported, across) else None]:
            page.click("nav a", title)
            page.js("document.querySelectorAll('details').forEach((e) => (e.open = true))")
            check(title)
    page.click("nav a", "Functions")
    page.click("tbody .link")
    check("a function")
    assert (
        page.js("const e = document.querySelector('.body'); return e.scrollWidth - e.clientWidth")
        == 0
    )


def test_a_long_command_leaves_room_for_the_answer(page, fake, tmp_path):
    script = zen4().script(Task([Phase(0.1, MIXES["chase"])]))
    words = ["./program", *(f"--input=/data/samples/{i}.bin" for i in range(60))]
    fake.run(script, "stat", "-o", tmp_path / "page.html", "--", *words)
    page.open(tmp_path / "page.html", **PHONE)
    assert page.text("h1").startswith("./program --input") and page.text("h1").endswith("Zen 4")
    assert "Memory bound" in page.on_first_screen(".verdict h2")[0]
    page.click("summary", "The whole command")
    assert page.text(".whole code") == " ".join(words)
