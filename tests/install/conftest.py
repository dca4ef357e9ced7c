"""Installs whystall in each way, and uses it as an ordinary user with no build tree in sight.

The .deb is really installed, with apt, and is removed at the end.
"""

import os
import pwd
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("WHYSTALL_BUILD", ROOT / "build")).resolve()
IS_ROOT = os.geteuid() == 0
USER = pwd.getpwnam("nobody") if IS_ROOT else pwd.getpwuid(os.geteuid())
STRICT = f"WHYSTALL_STRICT={os.environ.get('WHYSTALL_STRICT', 'OFF')}"
# A build that is not optimised takes half the time.
QUICK = "-DCMAKE_BUILD_TYPE=None"


def check(*command, **options):
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done


@dataclass
class User:
    """Somebody with a home outside the checkout, and nothing of our environment."""

    home: Path
    prefix: Path = Path("/usr")

    def options(self):
        env = {"HOME": str(self.home), "PATH": "/usr/bin:/bin", "LC_ALL": "C.UTF-8"}
        if self.prefix != Path("/usr"):
            env["PATH"] = f"{self.prefix}/bin:{env['PATH']}"
            env["PKG_CONFIG_PATH"] = f"{self.prefix}/lib/pkgconfig"
            env["LD_LIBRARY_PATH"] = f"{self.prefix}/lib"
            env["CMAKE_PREFIX_PATH"] = str(self.prefix)
        become = {"user": USER.pw_uid, "group": USER.pw_gid, "extra_groups": []} if IS_ROOT else {}
        return {"env": env, "cwd": self.home, **become}

    def run(self, line):
        return check("sh", "-ec", line, **self.options())

    def adopt(self, path):
        if IS_ROOT:
            check("chown", "-R", f"{USER.pw_uid}:{USER.pw_gid}", path)


@pytest.fixture(scope="session")
def new_user():
    with tempfile.TemporaryDirectory() as homes:
        Path(homes).chmod(0o755)

        def make(name):
            user = User(Path(homes) / name)
            user.home.mkdir()
            user.adopt(user.home)
            return user

        yield make


@pytest.fixture(scope="session")
def packages(new_user):
    """The directory with what `make package` made. The build tree is gone while it is in use."""
    directory = new_user("packages").home
    shutil.copytree(BUILD / "dist", directory, dirs_exist_ok=True)
    hidden = BUILD.rename(BUILD.with_name(f"{BUILD.name}.hidden"))
    yield directory
    hidden.rename(BUILD)


@pytest.fixture(scope="session")
def deb(new_user, packages):
    status = subprocess.run(["dpkg-query", "-s", "whystall"], capture_output=True)
    if status.returncode == 0:
        pytest.skip("the package whystall is installed already, and is left alone")
    apt = [*([] if IS_ROOT else ["sudo"]), "apt-get", "-y", "-qq", "--no-install-recommends"]
    (package,) = packages.glob("*.deb")
    check(*apt, "install", package)
    yield new_user("deb")
    check(*apt, "purge", "whystall")


@pytest.fixture(scope="session")
def tarball(new_user, packages):
    user = new_user("tarball")
    user.run(f"tar -xf {packages}/*.tar.gz")
    (user.prefix,) = user.home.glob("whystall-*")
    return user


@pytest.fixture(scope="session")
def clone(new_user, packages):
    """Built with Clang from what is committed, and staged through DESTDIR."""
    user = new_user("clone")
    check("git", "clone", "-q", "--depth=1", ROOT.as_uri(), user.home / "source")
    user.adopt(user.home / "source")
    user.prefix = user.home / "prefix"
    user.run(
        f"""CC=clang make -C source install {STRICT} CMAKE_FLAGS={QUICK} \\
            PREFIX={user.prefix} DESTDIR=$HOME/stage
        test ! -e {user.prefix}
        mv stage{user.prefix} {user.prefix}
        rm -rf source stage"""
    )
    return user
