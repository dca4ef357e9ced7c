#!/bin/bash
# Times `report` beside perf's on recordings with call chains: a long one of bench/calls.c, whose
# stacks are mostly distinct, and short ones of real programs at perf's default rate.
# SAMPLES sets the size of the first. LONG=1 adds one ten times as long, which takes some minutes.
#
#   report.sh SCRATCH_DIR
set -euo pipefail
bench=$(dirname "$0")
scratch=$1
samples=${SAMPLES:-600000}
data=$scratch/report.data
export PERF_BUILDID_DIR=$scratch/cache
perf=(perf --buildid-dir "$PERF_BUILDID_DIR")

samples_in() {
    whystall report --json --top 1 "$1" | jq '.results[0].samples.records'
}

# record_calls SAMPLES. The rate that a machine keeps up is found by trying.
rate=100000
record_calls() {
    local seconds got=0
    while ((got < $1)); do
        seconds=$(($1 * 21 / 20 / rate + 1))
        "${perf[@]}" record -q -e cpu-clock -c 20000 -g -m 1024 -o "$data" -- calls "$seconds"
        got=$(samples_in "$data")
        rate=$((got / (seconds + 1) + 1))
    done
}

# measure RUNS COMMAND... prints the median seconds and the peak megabytes, or nothing on failure.
# The limit makes a report that outgrows the machine fail by itself, and spares everything else.
measure() (
    ulimit -d "$(awk '/MemAvailable/ { print int($2 * 0.9) }' /proc/meminfo)"
    command time -f '%e %M' -o "$scratch/once" "${@:2}" >/dev/null 2>&1 || exit 0
    read -r seconds kilobytes <"$scratch/once"
    # A run of several seconds is not repeated.
    if ((${seconds%.*} < 3)); then
        hyperfine --shell=none --runs "$1" --style none --export-json "$scratch/times.json" \
            "$(printf '%q ' "${@:2}")" 2>/dev/null
        seconds=$(jq '.results[0].median' "$scratch/times.json")
    fi
    echo "$seconds $((kilobytes / 1024))"
)

# compare NAME LEAST_SPEEDUP OUR_OPTION PERF_OPTIONS...
compare() {
    local ours theirs
    ours=$(measure 11 whystall report "$3" "$data")
    theirs=$(measure 3 "${perf[@]}" report --stdio -i "$data" "${@:4}")
    awk -v name="$1" -v least="$2" '{
        printf "  %-12s %7.3f s %5d MB ", name, $1, $2
        if (NF < 4)
            print "  perf failed, as it does without enough memory"
        else
            printf "%8.2f s %6d MB %7.1fx %7dx  %s\n", $3, $4, $3 / $1, least,
                ($3 / $1 >= least ? "met" : "MISSED")
    }' <<<"${ours:?whystall report failed} $theirs"
}

compare_both() {
    printf '%s: %s samples, %s MB\n' "$1" "$(samples_in "$data")" "$(du -m "$data" | cut -f1)"
    compare flat 12 --no-children --no-children -g none
    compare --children 60 --children --children
}

# real NAME RECORD_ARGUMENTS...
real() {
    if "${perf[@]}" record -q -g -o "$data" "${@:2}" >/dev/null 2>"$scratch/log"; then
        compare_both "$1"
    else
        echo "$1: skipped, since perf could not record it: $(head -n 1 "$scratch/log")"
    fi
}

printf '\n%-14s %18s %20s %8s %8s\n' report whystall perf faster "at least"
python=(/usr/bin/python3 "$bench/parse_library.py" 3)
# shellcheck disable=SC2016 # The inner shell expands them.
build=(sh -c 'for file in "$0"/base/*.c; do cc -O2 -D_GNU_SOURCE -I"$0" -S -o - "$file"; done'
    "$bench/../src")
real "python" -- "${python[@]}"
real "python, compressed" -z -- "${python[@]}"
"${perf[@]}" record -q -g -o - -- "${python[@]}" >"$data"
compare_both "python, written to a pipe"
real "a build" -- "${build[@]}"
real "the whole system during a build" -a -- "${build[@]}"

for times in 1 10; do
    ((times == 1 || ${LONG:-0})) || continue
    record_calls $((samples * times))
    compare_both calls.c
    "$bench/page.sh" "$data" "$scratch"
done
rm -f "$data" "$data.old"
