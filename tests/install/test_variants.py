"""The other builds."""

import json
import os
import platform
import shutil

import pytest
from conftest import QUICK, ROOT, STRICT, check

CAPTURE = ROOT / "examples/sapphire-rapids-counts.txt"


def make(directory, *arguments):
    env = {name: value for name, value in os.environ.items() if not name.startswith("MAKE")}
    check("make", "-C", ROOT, f"BUILD={directory}", STRICT, *arguments, env=env)


def assert_it_works(program, directory):
    report = check(program, "report", "--json", "--cpu", "sapphire-rapids", CAPTURE).stdout
    # The capture's own figure.
    frontend = json.loads(report)["results"][0]["nodes"]["frontend_bound"]["percent"]
    assert frontend == pytest.approx(37.5, abs=0.1)
    (directory / "wide.txt").write_text(CAPTURE.read_text(), encoding="utf-16")
    wide = check(program, "report", "--json", "--cpu", "sapphire-rapids", directory / "wide.txt")
    assert json.loads(wide.stdout)["results"][0]["nodes"]["frontend_bound"]["percent"] == frontend
    utf_8 = {"LC_ALL": "C.UTF-8"}
    assert "█" in check(program, "report", "--cpu", "sapphire-rapids", CAPTURE, env=utf_8).stdout
    env = {"PATH": os.environ["PATH"], "XDG_CACHE_HOME": str(directory)}
    document = json.loads(check(program, "--json", "--", "true", env=env).stderr)
    assert document["results"][0]["metrics"]["elapsed_seconds"] > 0
    return document


def test_without_any_optional_dependency(tmp_path):
    flags = f"CMAKE_FLAGS={QUICK} -DWHYSTALL_OPTIONAL=OFF"
    make(tmp_path / "build", "install", f"PREFIX={tmp_path}", flags)
    assert "WS_HAVE_" not in (tmp_path / "build/compile_commands.json").read_text()
    assert not (tmp_path / "libexec").exists()
    assert_it_works(tmp_path / "bin/whystall", tmp_path)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="tests/arm runs the one for arm64")
def test_the_static_file_for_x86_64(tmp_path):
    make(tmp_path / "build", "static", "ARCH=x86-64", f"CMAKE_FLAGS={QUICK}")
    program = shutil.copy(tmp_path / "build/dist/whystall-x86-64", tmp_path)
    decodes = "WS_HAVE_ZYDIS" in (tmp_path / "build/static/compile_commands.json").read_text()
    shutil.rmtree(tmp_path / "build")
    headers = check("readelf", "-ld", program).stdout
    assert "INTERP" not in headers and "NEEDED" not in headers
    assert_it_works(program, tmp_path)
    checks = json.loads(check(program, "doctor", "--json").stdout)["checks"]
    (simulator,) = [each for each in checks if each["name"] == "simulator"]
    assert ("is not beside" if decodes else "static build cannot decode") in str(simulator)
