"""What the end-to-end tests share: the built programs, and the ways to run them."""

import gzip
import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from browser import Browser

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("WHYSTALL_BUILD", ROOT / "build")).resolve()
SHARED = ROOT.parent / "shared"
FIXTURES = ROOT / "tests" / "fixtures"
WHYSTALL = BUILD / "whystall"
WORKLOADS = BUILD / "workloads"
EXAMPLES = BUILD / "examples"
CACHE = BUILD / "CMakeCache.txt"
SANITIZED = CACHE.exists() and "WHYSTALL_SANITIZE:BOOL=ON" in CACHE.read_text()
# From the user's locale, catalogs and calibration.
APART = {"LC_ALL": "C", "XDG_DATA_HOME": "/nonexistent", "WHYSTALL_CATALOG": ""}
APART["XDG_CACHE_HOME"] = str(BUILD / "tests" / "cache")
SLOT_KINDS = """light heavy fetch_latency fetch_bandwidth mispredicts clears core stores tlb l1
    l2 l3 dram_latency dram_bandwidth""".split()
NO_SLOTS = {f"slots.{kind}": 0 for kind in SLOT_KINDS}

# A shell's background job ignores Ctrl-C, and the programs under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.path.insert(0, str(ROOT / "tests"))

from host import permits_perf_events  # noqa: E402

needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="../shared is absent")

# These judge real programs by the clock, which a busy host can upset. The tests that a pause
# disturbs nothing are not among them, since a rare failure is what those look for.
BY_THE_CLOCK = """kernel_findings loop_facts loop_findings manual places pmu_windows record_real
    recordings_live run_real runahead self_check stacks thread_findings_live""".split()


def pytest_collection_modifyitems(config, items):
    """Gives those a second try unless they crashed, and may keep only one case of each test."""
    config.option.only_rerun = ["^(?!RuntimeError)"]
    for item in items:
        if item.path.stem.removeprefix("test_") in BY_THE_CLOCK and "alone" not in item.name:
            item.add_marker(pytest.mark.flaky(reruns=1))
    if os.environ.get("WHYSTALL_ONE_CASE"):
        items[:] = {(item.path, item.originalname): item for item in items}.values()


def run(program, *arguments, stdin=None, env=None, status=0, **options):
    """Runs a program, and checks how it exits."""
    done = subprocess.run(
        [str(word) for word in (program, *arguments)],
        input=stdin,
        env=os.environ | APART | (env or {}),
        capture_output=True,
        encoding="utf-8",
        timeout=120,
        **options,
    )
    if status not in (None, done.returncode) and (
        done.returncode < 0 or "Sanitizer" in done.stderr
    ):
        raise RuntimeError(f"{program} crashed: {done.stderr}")
    assert status is None or done.returncode == status, done.stderr
    return done


def whystall(*arguments, **options):
    return run(WHYSTALL, *arguments, **options)


def peak_kilobytes(*arguments, **options):
    """What whystall prints, and its largest resident size."""
    done = run("/usr/bin/time", "-f", "%M", WHYSTALL, *arguments, **options)
    return done.stdout, int(done.stderr.split()[-1])


def assert_reads_back(saved):
    """An interval is worked out anew from saved figures, which can move its last digit."""
    expected = json.loads(
        saved.read_text(), parse_float=lambda text: pytest.approx(float(text), abs=2e-6)
    )
    assert json.loads(whystall("report", "--json", saved).stdout) == expected


@contextmanager
def running(*command, env=None, **options):
    """A process in a group of its own, which ends with the block."""
    words = [str(word) for word in command]
    with subprocess.Popen(
        words, start_new_session=True, env=os.environ | APART | (env or {}), **options
    ) as process:
        try:
            yield process
        finally:
            try:
                os.killpg(process.pid, signal.SIGKILL)
            except ProcessLookupError:
                pass


def wait_until(condition):
    give_up = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < give_up
        time.sleep(0.01)


@pytest.fixture(scope="session")
def may_measure():
    if not permits_perf_events():
        pytest.skip("perf_event_open is not permitted here")


def listing(what, *arguments, **options):
    return json.loads(whystall("list", what, "--json", *arguments, **options).stdout)[what]


def report(text, *arguments):
    """The results for a capture."""
    return json.loads(whystall("report", "--json", *arguments, "-", stdin=text).stdout)["results"]


def released(name):
    """The text of a result that the last release saved."""
    (file,) = (FIXTURES / "released").glob(f"{name}.json*")
    data = file.read_bytes()
    return (gzip.decompress(data) if file.suffix == ".gz" else data).decode()


def error_line(*arguments, status=2, **options):
    done = whystall(*arguments, status=status, **options)
    assert done.stdout == "" and done.stderr.count("\n") == 1, done.stderr
    return done.stderr


def percents(result):
    nodes = result["nodes"].items()
    return {name: node["percent"] for name, node in nodes if node["percent"] is not None}


def warnings(result):
    return " ".join(result.get("warnings", []) + result["measurement"].get("warnings", []))


def by_path(result):
    return {region["path"]: region for region in result.get("regions", [])}


class Fake:
    """whystall on the fake kernel. After each run, `log` has what the kernel saw."""

    def __init__(self, directory):
        self.directory = directory
        self.log = None

    def run(self, script, *arguments, **options):
        (self.directory / "script").write_text(script)
        log = self.directory / "log"
        done = run(
            BUILD / "tests" / "whystall-fake",
            self.directory / "script",
            *arguments,
            env={"WHYSTALL_FAKE_LOG": str(log)},
            **options,
        )
        self.log = json.loads(log.read_text())
        assert self.log["open_descriptors"] == 0
        return done

    def stat(self, script, *arguments, command=("--", "./program"), **options):
        """The results of `stat`."""
        done = self.run(script, "stat", "--json", *arguments, *command, **options)
        return json.loads(done.stderr)["results"]


@pytest.fixture
def fake(tmp_path):
    return Fake(tmp_path)


@pytest.fixture(scope="session")
def chromium():
    browser = Browser()
    yield browser
    browser.driver.quit()


@pytest.fixture
def page(chromium):
    """The browser, in which the test may neither log an error nor make a request."""
    yield chromium
    assert chromium.problems() == []


@pytest.fixture
def record_listing(record_property):
    """Takes lines to print at the end of the run, whether the test passes or not."""
    return lambda lines: record_property("listing", "\n".join(lines))


def pytest_terminal_summary(terminalreporter):
    for test in terminalreporter.getreports("passed") + terminalreporter.getreports("failed"):
        for name, text in test.user_properties:
            if name == "listing":
                terminalreporter.section(test.head_line, sep="-")
                terminalreporter.write_line(text)
