"""docs/json.md names every JSON key and every kind of CSV row that the program writes."""

import json
import re

from conftest import EXAMPLES, FIXTURES, ROOT, whystall
from test_released import RELEASED, RESULTS, open_saved

REFERENCE = (ROOT / "docs" / "json.md").read_text()
# The keys of these objects are the names of nodes, metrics, events or levels of memory.
MAPS = set("nodes metrics metric_details totals total_details counts events levels slots".split())


def words_in_code(text):
    return set(re.findall(r"\w+", " ".join(re.findall(r"`([^`\n]+)`", text))))


def keys(value, parent=None):
    if isinstance(value, list):
        for item in value:
            yield from keys(item)
    elif isinstance(value, dict):
        for key, member in value.items():
            if parent not in MAPS:
                yield key
            yield from keys(member, None if parent in MAPS else key)


def literals(pattern, *paths):
    files = [file for path in paths for file in (ROOT / "src").glob(path)]
    return {name for file in files for name in re.findall(pattern, file.read_text())}


def test_the_keys_of_real_documents(tmp_path):
    saved = tmp_path / "run.json"
    whystall("-o", saved, "--", EXAMPLES / "mispredictions", 20)
    commands = [
        ("annotate", "-i", saved),
        ("report", "--children", RELEASED / "stacks.data"),
        ("report", "--sort", "comm,pid,tid,cpu,dso,sym,srcline", RELEASED / "stacks.data"),
        ("doctor", "--validate", FIXTURES / "validations" / "zen5-guest-no-pmu.json"),
        ("explain", "--cpu", "skylake", "memory_bound", "ipc", "r01a2:u", "slot"),
        ("plan", "--cpu", "skylake"),
        *(("list", "--cpu", "zen4", what) for what in "cpus names groups metrics events".split()),
    ]
    documents = [saved.read_text(), *(open_saved(tmp_path, name, "--json") for name in RESULTS)]
    documents += [whystall(*command, "--json").stdout for command in commands]
    written = {key for document in documents for key in keys(json.loads(document))}
    assert len(written) > 200
    assert written - words_in_code(REFERENCE) == set()


def test_the_keys_that_only_some_machines_and_inputs_give():
    call = r"\b(?:ws_codec_|WS_CODEC_|ws_json_|ws_add_passage|describe_)\w* ?\(\s*(?:\w+, )?"
    written = literals(
        call + r'(?:codec|codec->writer|json|builder),\s+"(\w+)"',
        *("source/saved/*.c", "report/*.c", "report/explain/*.c"),
    )
    assert len(written) > 200
    assert written - words_in_code(REFERENCE) == set()


def test_the_kinds_of_csv_row():
    table = REFERENCE.partition("| `kind` | `name` | `value` |\n")[2].partition("\n\n")[0]
    documented = words_in_code(" ".join(row.split("|")[1] for row in table.splitlines()))
    choices = literals(r"\.kind = ([^,]+)", "report/long_form*.c")
    written = set(re.findall(r'"(\w+)"', " ".join(choices)))
    assert len(written) > 20
    assert written - documented == set()
