#!/bin/bash
# Times whystall beside perf in the same run, since only the ratio carries over to other machines.
# A miss is shown but is not an error: timings are too noisy to be a test.
#
#   run.sh BUILD_DIR
set -euo pipefail
export LC_ALL=C
PATH=$(realpath "$1"):$PATH

if ! perf --version >/dev/null 2>&1; then
    echo "The benchmarks compare with perf, which does not run here." >&2
    exit 1
fi
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# compare NAME TARGET_RATIO OUR_COMMAND THEIR_COMMAND. The commands run without a shell.
compare() {
    hyperfine --shell=none --warmup 5 --style none --export-json "$scratch/times.json" "$3" "$4" \
        2>"$scratch/log" || { cat "$scratch/log" >&2 && return 1; }
    jq -r --argjson target "$2" '[.results[].median * 1000] | (.[0] / .[1]) as $ratio
        | [.[0], .[1], $ratio, $target, if $ratio <= $target then "met" else "MISSED" end]
        | @tsv' "$scratch/times.json" |
        xargs printf '%-24s %8.2f ms %8.2f ms %7.4f %8.2f  %s\n' "$1"
}

printf '%-24s %11s %11s %7s %8s\n' "Median time" whystall perf ratio "at most"

compare "stat start-up" 0.3 \
    "whystall stat -e task-clock -- true" \
    "perf stat -e task-clock -- true"

compare "record start-up" 0.05 \
    "whystall record -o $scratch/ours.data -- true" \
    "perf --buildid-dir $scratch/cache record -o $scratch/theirs.data -- true"

echo && "$1/markers"

"$(dirname "$0")/overhead.sh" "$1" "$scratch"

"$(dirname "$0")/threads.sh" "$1" "$scratch"

"$(dirname "$0")/report.sh" "$scratch"

"$(dirname "$0")/stack_copies.sh" "$scratch"

"$(dirname "$0")/ranks.sh" "$1" "$scratch"

"$(dirname "$0")/saved.sh" "$1" "$scratch"

"$(dirname "$0")/captures.sh" "$1" "$scratch"

# perf's event tables are compiled in, so the peer is jq, which only parses the same two files.
perfmon=${PERFMON:-$(dirname "$0")/../../shared/vendor/intel}
if [[ -f $perfmon/mapfile.csv ]]; then
    hyperfine --shell=none --warmup 2 --style none --export-json "$scratch/times.json" \
        "whystall list metrics --cpu cascade-lake --catalog $perfmon" \
        "jq empty $perfmon/CLX/events/cascadelakex_core.json $perfmon/CLX/metrics/cascadelakex_metrics.json" \
        2>"$scratch/log" || { cat "$scratch/log" >&2 && exit 1; }
    printf '\n%-24s %11s %11s %7s %8s\n' "Median time" whystall jq ratio "at most"
    jq -r '[.results[].median * 1000] | [.[0], .[1], .[0] / .[1],
        if .[0] <= 250 then "met" else "MISSED" end] | @tsv' "$scratch/times.json" |
        xargs printf '%-24s %8.2f ms %8.2f ms %7.3f   250 ms  %s\n' "Intel's largest catalog"
else
    echo "Skipped loading Intel's catalog: set PERFMON to a copy of intel/perfmon."
fi

echo && "$(dirname "$0")/runahead/run.sh" "$1"

echo && "$(dirname "$0")/findings/run.sh" "$1"

echo && "$(dirname "$0")/simulator/proof.py" "$1"
