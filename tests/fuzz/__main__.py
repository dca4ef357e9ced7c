"""python3 -m fuzz FOLDER SECONDS [TARGET...]: fuzzes each target until it has had its time."""

import os
import subprocess
import sys
from pathlib import Path

from conftest import BUILD

from .seeds import SEEDS, furnish

LIMITS = "-timeout=20", "-malloc_limit_mb=512", "-rss_limit_mb=3072", "-print_funcs=0"
# With this many features, weighing the inputs by their rare ones takes much of the time.
SCHEDULE = "-entropic=0"
# So does keeping each allocation's whole stack, which `replay` shows.
ENVIRONMENT = {"ASAN_OPTIONS": "malloc_context_size=3:quarantine_size_mb=32"} | dict(os.environ)


def prepare(directory, target):
    """The corpus stays from one run to the next."""
    work, corpus = directory / target / "work", directory / target / "corpus"
    corpus.mkdir(parents=True, exist_ok=True)
    furnish(work)
    for number, seed in enumerate(SEEDS[target](work)):
        (corpus / f"seed-{number}").write_bytes(seed)
    return work, corpus


def main(directory, seconds, *targets):
    unknown = set(targets) - set(SEEDS)
    if unknown:
        sys.exit(f"there is no target {unknown.pop()}; choose from {', '.join(SEEDS)}")
    failed = []
    for target in targets or SEEDS:
        work, corpus = prepare(Path(directory).resolve(), target)
        command = BUILD / "tests" / "fuzz", f"--target={target}", f"-max_total_time={seconds}"
        command += (*LIMITS, SCHEDULE, f"-artifact_prefix={work.parent}/", corpus)
        if subprocess.run(command, cwd=work, env=ENVIRONMENT).returncode:
            failed.append(str(work.parent))
    sys.exit(f"The inputs that failed are in {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main(*sys.argv[1:])
