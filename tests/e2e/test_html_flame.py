"""The flame graph in Chromium."""

import pytest
from conftest import SHARED, needs_shared, whystall
from pages import add_stack, many_functions, numbers_in, report_page, stacks_recording

pytestmark = pytest.mark.sweep


def widths(page):
    found = page.js("return [...document.querySelectorAll('.frame')].map((e) => e.offsetWidth)")
    return sorted(zip(page.texts(".frame"), (round(100 * w / max(found)) for w in found)))


def reachable(page, deepest=99):
    """The names that zooming into groups of thin frames shows, down to that level."""
    code = """
        const names = new Set();
        const explore = () => {
            const boxes = () => [...document.querySelectorAll('.frame')]
                .filter((box) => box.ariaLevel <= arguments[0] && box.offsetWidth >= 2);
            const here = location.hash;
            for (const box of boxes()) {
                if (!box.matches('.thin')) names.add(box.title.replace(/, [^ ]*$/, ''));
            }
            for (const [i, box] of boxes().entries()) {
                if (!box.matches('.thin')) continue;
                boxes()[i].click();
                explore();
                history.replaceState(null, '', here);
                dispatchEvent(new PopStateEvent('popstate'));
            }
        };
        explore();
        return [...names];"""
    return set(page.js(code, deepest))


@pytest.fixture(scope="module")
def stacks(tmp_path_factory):
    directory = tmp_path_factory.mktemp("stacks")
    return report_page(directory, stacks_recording(directory, tmp_path_factory))


@pytest.fixture(scope="module")
def thin(tmp_path_factory):
    """f0 has a quarter of the cost, calls f1 for half, and a thousand others for the rest."""
    directory = tmp_path_factory.mktemp("thin")
    builder, (caller, wide, *others), _ = many_functions(directory, 1003, "f")
    add_stack(builder, 10**6, caller)
    add_stack(builder, 2 * 10**6 - 1, caller, wide)
    add_stack(builder, 1, caller, wide, others.pop())
    for start in others:
        add_stack(builder, 1000, caller, start)
    return report_page(directory, builder.write(directory))


def test_zooming_and_its_undoing(page, stacks):
    page.open(stacks, "0/flame")
    whole = [("all", 100), ("chase", 30), ("chase", 60), ("divide", 60), ("guess", 40)]
    zoomed = [("all", 100), ("chase", 75), ("guess", 100)]
    assert widths(page) == whole
    page.click(".frame", "guess")
    assert widths(page) == zoomed and "40.0% in all, 10.0% in itself" in page.text(".readout")
    page.press("ESCAPE", "DOWN", "DOWN", "RIGHT")
    assert widths(page) == whole and "30.0% in all" in page.text(".readout")
    page.type("input", "cha")
    page.back()
    assert widths(page) == zoomed and page.texts(".match") == ["chase"]
    page.click(".readout button")
    page.back()
    assert widths(page) == zoomed and not page.texts("dialog")
    page.click("button", "Reset zoom")
    assert widths(page) == whole


def test_bottom_up(page, stacks):
    page.open(stacks, "0/flame")
    page.click("button", "Bottom-up")
    assert widths(page) == [
        ("all", 100),
        ("chase", 90),
        ("divide", 60),
        ("guess", 10),
        ("guess", 30),
    ]
    assert page.texts("[aria-level='2']") == ["chase", "guess"]
    page.back()
    assert page.texts("[aria-level='2']") == ["divide", "guess"]


def test_find_steps_through_its_matches(page, stacks):
    page.open(stacks, "0/flame")
    page.type("input", "CHA")
    assert page.text("[role=status]") == "2 matches, with 90.0% of the cost"
    for keys, position, caller in (["ENTER"], 1, "divide"), (["ENTER"], 2, "guess"):
        page.press(*keys)
        assert page.texts(".frame") == ["all", caller, "chase"]
        assert page.text("[role=status]").startswith(f"{position} of 2 matches")
    page.click("button", "Previous")
    assert page.texts(".frame") == ["all", "divide", "chase"]


def test_find_marks_and_reaches_a_frame_thinner_than_a_pixel(page, thin):
    page.open(thin, "0/flame")
    page.type("input", "f1002")
    assert page.text("[role=status]") == "1 match, with 0.000025% of the cost"
    assert page.js("return document.querySelector('.match').offsetWidth") >= 5
    page.click("button", "Next")
    assert widths(page) == [("all", 100), ("f0", 100), ("f1", 100), ("f1002", 100)]


def test_zooming_reaches_every_thin_frame(page, thin):
    page.open(thin, "0/flame")
    groups = page.js("return [...document.querySelectorAll('.thin')].map((e) => e.title)")
    assert [numbers_in(title)[-1] for title in groups] == pytest.approx([12.5, 12.5, 0], abs=0.1)
    assert reachable(page) == {"all", *(f"f{i}" for i in range(1003))}
    page.js("document.querySelector('.frame').focus()")
    page.press("DOWN", "DOWN", "DOWN", "ENTER")
    assert page.focused() == "f1002"
    page.click("nav a", "Functions")
    assert len(page.texts("tbody tr")) == 10 and "1000 of 1003" in page.text(".pruned")
    page.type("input", "f777")
    assert page.texts("tbody .link") == ["f777"]


@needs_shared
def test_all_of_a_real_recording_can_be_reached(page, tmp_path):
    recording = SHARED / "recordings" / "callchain-3.8.data"
    lines = whystall("report", "--folded", recording).stdout.splitlines()
    page.open(report_page(tmp_path, recording), "0/flame")
    assert not page.texts(".pruned") and not page.texts(".left-out")
    page.type("input", "libpthread")
    assert page.texts(".match")
    page.click("button", "Bottom-up")
    innermost = {line.rsplit(" ", 1)[0].split(";")[-1].removesuffix("_[k]") for line in lines}
    assert len(innermost) > 1000 and innermost <= reachable(page, deepest=2)


def test_what_pruning_leaves_out_is_found_bottom_up(page, tmp_path):
    builder, (rare, *starts), _ = many_functions(tmp_path, 501, "f")
    for first in range(500):
        add_stack(builder, 1000, *(starts[(first + i) % 500] for i in range(81)))
    add_stack(builder, 500, *starts[:81], rare)
    page.open(report_page(tmp_path, builder.write(tmp_path)), "0/flame")
    assert "names the function for all of the cost" in page.text(".pruned")
    page.type("input", "f0")
    assert page.text("[role=status]") == "No frame matches"
    page.click(".elsewhere .link", "f0")
    assert page.texts(".callers .link") == ["f81"]
    page.back()
    page.click("button", "Bottom-up")
    page.click("button", "Next")
    assert page.texts(".frame") == ["all", "f0", "left out"]
    assert "0.1% in itself" in page.text(".readout")
