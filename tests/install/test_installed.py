"""What a user does first, after each way of installing."""

import json
import re

import pytest
from conftest import check

CMAKE_PROJECT = """
cmake_minimum_required(VERSION 3.16)
project(user C)
find_package(whystall 0.1 REQUIRED)
foreach(kind whystall static)
    add_executable(with-${kind} regions.c)
    target_link_libraries(with-${kind} whystall::${kind})
endforeach()
"""
CALLS = {"round": 40, "round/generate": 40, "round/filter": 40}


@pytest.fixture(params=["deb", "clone", "tarball"])
def user(request):
    user = request.getfixturevalue(request.param)
    who, where = user.run("id -u; command -v whystall").stdout.split()
    assert who != "0" and where == f"{user.prefix}/bin/whystall"
    user.run(f"cp {user.prefix}/share/whystall/examples/* .")
    return user


def result_of(user, line):
    (result,) = json.loads(user.run(f"whystall --json {line}").stderr)["results"]
    return result


def calls(result):
    return {region["path"]: region["calls"] for region in result["regions"]}


def test_the_main_job(user):
    user.run("cc -O2 -g divide-chain.c -o divide-chain")
    usual = result_of(user, "-- ./divide-chain 100")
    assert usual["source"] == "timer" or usual["verdict"][0] == "backend_bound"
    simulated = result_of(user, "--source simulate -- ./divide-chain 5")
    assert simulated["verdict"][:2] == ["backend_bound", "core_bound"]
    row = simulated["blame"]["rows"][0]
    assert row["function"] == "generate" and "div" in row["instruction"]
    assert row["file"].endswith("divide-chain.c")


def test_the_library_through_pkg_config(user):
    user.run(
        """cc -O2 regions.c -o shared $(pkg-config --cflags --libs whystall)
        cc -O2 -static regions.c -o static $(pkg-config --static --cflags --libs whystall)"""
    )
    assert (
        str(user.prefix).removeprefix("/usr") + "/lib/libwhystall.so.0"
        in user.run("ldd shared").stdout
    )
    result = result_of(user, "--source simulate -- ./shared")
    assert calls(result) == CALLS
    assert result["regions"][1]["verdict"][:2] == ["backend_bound", "core_bound"]
    assert re.search(r"round/filter +40 calls", user.run("./static --measure").stdout)


def test_the_library_through_cmake(user):
    (user.home / "CMakeLists.txt").write_text(CMAKE_PROJECT)
    user.run("cmake -B out -DCMAKE_BUILD_TYPE=Release; cmake --build out")
    for program in ("with-whystall", "with-static"):
        assert calls(result_of(user, f"--source timer -- out/{program}")) == CALLS
    assert "libwhystall" not in user.run("ldd out/with-static").stdout


def test_the_manual_page_is_sound(tarball):
    done = tarball.run(f"groff -man -ww -Tascii -P-cbou {tarball.prefix}/share/man/man1/whystall.1")
    assert done.stderr == "" and "-r, --repeat N" in done.stdout and "EXIT STATUS" in done.stdout


def test_the_deb_depends_on_what_is_loaded_on_use(packages):
    (package,) = packages.glob("*.deb")
    depends = check("dpkg-deb", "-f", package, "Depends").stdout
    libraries = "libc6 libjansson libelf libyajl libzydis libdw libzstd zlib liblzma libcapstone"
    for library in libraries.split() + ["libpfm", "libisal"]:
        assert re.search(rf"(^|, ){library}", depends)
    assert "-dev" not in depends and "valgrind" not in depends
    assert "valgrind (= " in check("dpkg-deb", "-f", package, "Built-Using").stdout
    contents = check("dpkg-deb", "-c", package).stdout
    assert "/usr/share/man/man1/whystall.1.gz" in contents
    assert {line.split()[1] for line in contents.splitlines()} == {"root/root"}
