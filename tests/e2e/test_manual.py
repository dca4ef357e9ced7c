"""The manual's commands run as they are shown, and its links lead somewhere."""

import json
import os
import re
from pathlib import Path

import pytest
from binaries import on_x86
from conftest import BUILD, ROOT, run, whystall
from host import may_trace

PAGES = [ROOT / "README.md", ROOT / "examples" / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(r"(?ms)^```sh\n(.*?)^```", (ROOT / page).read_text())


def follow(directory, commands):
    """Returns what each block printed."""
    (directory / "build").symlink_to(BUILD)
    (directory / "examples").symlink_to(ROOT / "examples")
    path = {"PATH": f"{BUILD}:{os.environ['PATH']}"}
    done = (
        run("bash", "-ec", block.replace(" && ", "; "), cwd=directory, env=path)
        for block in commands
    )
    return [" ".join((each.stdout + each.stderr).split()) for each in done]


@pytest.mark.sweep
def test_the_readme(tmp_path):
    first, *rest = blocks("README.md")
    targets = re.findall(r"(?m)^make (\S+)", first)
    steps = re.findall(r"(?m)^step (\S+)", (ROOT / ".ci" / "run").read_text())
    assert len(targets) == len(first.splitlines()) - 1 and set(targets) <= set(steps)
    assert "sudo make install" in first and "test-install" in steps
    (said,) = follow(tmp_path, rest)
    assert "keep_large" in said and "Frontend bound > Fetch latency" in said
    assert (tmp_path / "report.html").stat().st_size


def needs_windows(test):
    permitted = may_trace(descendant=True)
    return on_x86(pytest.mark.skipif(not permitted, reason="ptrace is not permitted")(test))


def shows_finding(said, place, evidence, fix):
    """Whether one numbered place has all of these, and a gain."""
    wanted = rf"of the time: {place}.*{evidence}.* Fix: {fix}.* should get [\d.]+ to [\d.]+ times"
    return any(re.search(wanted, each) for each in re.split(r" \d\. \d+% ", said))


@needs_windows
@pytest.mark.sweep
def test_the_demo():
    said = " ".join(run(ROOT / "scripts" / "demo.sh", BUILD).stderr.split())
    place = r"keep_large, mispredictions\.c:24 if \(value >= 128\)"
    assert shows_finding(said, place, "mispredicted", "Store every time"), said


@pytest.fixture
def debian_sources(tmp_path, monkeypatch):
    """Lets `apt-get source` use this host's mirror, and leaves the host's lists alone."""
    if "VERSION_CODENAME=bookworm" not in Path("/etc/os-release").read_text():
        pytest.skip("the tutorial's line numbers are those of Debian 12")
    apt = tmp_path / "apt"
    (apt / "lists" / "partial").mkdir(parents=True)
    for path in (Path("/etc/apt/sources.list"), Path("/etc/apt/sources.list.d/debian.sources")):
        if path.exists():
            sources = re.sub(r"(?m)^(Types: )?deb(?=\s)", r"\1deb-src", path.read_text())
            (apt / path.name).write_text(sources)
    (apt / "config").write_text(
        f'Dir::Etc::sourcelist "{os.devnull}"; Dir::Etc::sourceparts "{apt}";\n'
        f'Dir::State::lists "{apt}/lists"; Dir::Cache "{apt}";\n'
    )
    monkeypatch.setenv("APT_CONFIG", str(apt / "config"))
    if run("apt-get", "update", "--error-on=any", status=None).returncode:
        pytest.skip("Debian's sources cannot be reached")


@needs_windows
@pytest.mark.sweep
@pytest.mark.usefixtures("debian_sources")
def test_the_tutorial(tmp_path):
    # A third of the input and fewer repeats keep the test short.
    get, *rest = (
        block.replace("210000000", "70000000").replace("-r 5", "-r 2")
        for block in blocks("docs/tutorial.md")
    )
    follow(tmp_path, [get])
    why, loops, again, _, proof = follow(tmp_path / "seqtk-1.3", rest)
    assert shows_finding(why, r"stk_comp, seqtk\.c:4(08|10)", "mispredicted", "Compute both"), why
    assert "loop at seqtk.c:404" in loops.lower() and "Branch: line 408" in loops
    assert shows_finding(again, r"stk_comp, seqtk\.c:425", "calls write", "Collect the"), again
    assert "Compute both" not in again
    assert "Passed: cpu_time>+3%" in proof


def test_adding_a_core(tmp_path):
    _, tried = follow(tmp_path, blocks("docs/cores.md"))
    assert "width = 10" in tried and re.search(r"perf stat .*(rc0|0xc0)", tried)


def test_explain_knows_every_term_of_the_glossary():
    entries = re.findall(r"(?m)^\*\*(.+?)\.\*\*", (ROOT / "docs" / "glossary.md").read_text())
    terms = ", ".join(entries).split(", ")
    explained = json.loads(whystall("explain", "--cpu", "zen4", "--json", *terms).stdout)
    assert len(explained["explanations"]) == len(terms) > 40
    assert all(each["meaning"] for each in explained["explanations"])


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_has_its_target_and_every_page_a_link():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists() and (not anchor or anchor in anchors(target)), (
                page,
                path,
                anchor,
            )
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[2:] if f"(docs/{page.name})" not in readme] == []
