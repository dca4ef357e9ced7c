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
# shellcheck source=bench/measure.sh
. "$bench/measure.sh"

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

compare_both() {
    describe_recording "$1"
    compare flat 12 --no-children --no-children -g none
    compare --children 60 --children --children
}

# real NAME RECORD_ARGUMENTS...
real() {
    if record "$1" -g "${@:2}"; then
        compare_both "$1"
    fi
}

print_heading report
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
