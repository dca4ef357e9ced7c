# shellcheck shell=bash
# What the scripts that time `report` beside perf's have in common. They set `scratch` first.
: "${scratch:?}"
data=$scratch/report.data
export PERF_BUILDID_DIR=$scratch/cache
perf=(perf --buildid-dir "$PERF_BUILDID_DIR")

samples_in() {
    whystall report --json --top 1 "$1" | jq '.results[0].samples.records'
}

# record NAME RECORD_ARGUMENTS... fails if perf cannot record it.
record() {
    "${perf[@]}" record -q -o "$data" "${@:2}" >/dev/null 2>"$scratch/log" && return
    echo "$1: skipped, since perf could not record it: $(head -n 1 "$scratch/log")"
    return 1
}

print_heading() {
    printf '\n%-14s %18s %20s %8s %8s\n' "$1" whystall perf faster "at least"
}

describe_recording() {
    printf '%s: %s samples, %s MB\n' "$1" "$(samples_in "$data")" "$(du -m "$data" | cut -f1)"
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
