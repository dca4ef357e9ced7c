"""Runs `report` on a recording, apart from the user's build-ID cache."""

import json

from conftest import whystall

APART = {"PERF_BUILDID_DIR": "/nonexistent"}


def text(path, *arguments, **options):
    return whystall("report", *arguments, path, env=APART, **options).stdout


def document(path, *arguments, **options):
    return json.loads(text(path, "--json", *arguments, **options))


def result(path, *arguments):
    (only,) = document(path, *arguments)["results"]
    return only


def warnings(path, *arguments):
    return " ".join(document(path, *arguments)["warnings"])


def counts(path, *arguments):
    """Each function's own samples."""
    rows = result(path, *arguments)["functions"]
    return {row["name"]: row["samples"] for row in rows if row["samples"]}


def rows(path, keys, *arguments):
    found = result(path, "--sort", keys, *arguments)["rows"]
    return {tuple(row[key] for key in keys.split(",")): row["samples"] for row in found}


def folded(path, *arguments, **options):
    lines = text(path, "--folded", *arguments, **options).splitlines()
    return {stack: int(count) for stack, count in (line.rsplit(" ", 1) for line in lines)}
