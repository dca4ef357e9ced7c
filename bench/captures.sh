#!/bin/bash
# Reports on long captures of `perf stat -I`. The peer is mawk, which only adds up the counts.
#
#   captures.sh BUILD_DIR SCRATCH_DIR
set -euo pipefail
export LC_ALL=C
whystall=$(realpath "$1")/whystall
capture=$2/capture
times=$2/times.json

command -v mawk >/dev/null || { echo "Skipped long captures: mawk is not installed." && exit 0; }

# write LAYOUT CPUS EVENTS prints about 100 MB as perf would. With one CPU, the rows name none.
write() {
    mawk -v layout="$1" -v cpus="$2" -v set="$3" '
    function grouped(number, text) {
        for (text = ""; number >= 1000; number = int(number / 1000))
            text = sprintf(",%03d", number % 1000) text
        return sprintf("%d", number) text
    }
    BEGIN {
        events = split(set == "top-down" \
            ? "slots 5 topdown-retiring 1.2 topdown-bad-spec .3 topdown-fe-bound 1 " \
              "topdown-be-bound 2.5 INT_MISC.UOP_DROPPING .005 cycles 1 instructions 1.2" \
            : "context-switches 1e-6 cpu-migrations 1e-8 page-faults 2e-6 cycles 1 " \
              "instructions 1.5 branches .3 branch-misses .004", table) / 2
        for (time = 1.0001; size < 1e8; time += 1.0001) {
            for (cpu = 0; cpu < cpus; cpu++)
                cycles[cpu] = 1e9 + 2e9 * rand()
            for (event = 1; event <= events; event++) {
                for (cpu = 0; cpu < cpus; cpu++) {
                    name = table[2 * event - 1]
                    count = int(cycles[cpu] * table[2 * event] * (0.99 + 0.02 * rand()))
                    running = 1e9 + cpu + (set == "top-down" ? 0 : 137 * event)
                    if (layout == "csv")
                        row = sprintf("%16.9f,%s%.0f,,%s,%.0f,100.00,%.3f,M/sec", time,
                            cpus > 1 ? "CPU" cpu "," : "", count, name, running, count / 1e6)
                    else if (layout == "text")
                        row = sprintf("%16.9f CPU%-8d%18s      %-32s # %8.3f M/sec", time, cpu,
                            grouped(count), name, count / 1e6)
                    else
                        row = sprintf("{\"interval\" : %.9f, \"cpu\" : \"%d\", \"counter-value\" " \
                            ": \"%f\", \"unit\" : \"\", \"event\" : \"%s\", \"event-runtime\" : " \
                            "%.0f, \"pcnt-running\" : 100.00, \"metric-value\" : \"%f\", " \
                            "\"metric-unit\" : \"M/sec\"}", time, cpu, count, name, running,
                            count / 1e6)
                    print row
                    size += length(row) + 1
                }
            }
        }
    }' >"$capture"
}

# measure LAYOUT CPUS EVENTS MAWK_ARGUMENTS
measure() {
    write "$1" "$2" "$3"
    /usr/bin/time -f %M -o "$times" "$whystall" report "$capture" >/dev/null
    local memory=$(($(<"$times") * 1024 * 100 / $(wc -c <"$capture")))
    hyperfine --shell=none --warmup 1 --runs 5 --style none --export-json "$times" \
        "'$whystall' report '$capture'" "mawk $4 '$capture'" 2>/dev/null
    jq -r --argjson memory "$memory" '[.results[].median * 1000] | (.[0] / .[1]) as $ratio
        | [.[0], .[1], $ratio, $memory, if $ratio <= 3 and $memory <= 100 then "met" else "MISSED" end]
        | @tsv' "$times" |
        xargs printf '%-24s %8.0f ms %8.0f ms %7.2f        3 %6d%%  %s\n' "$1, $2 CPUs, $3"
}

printf '\n%-24s %11s %11s %7s %8s %7s\n' "Captures of 100 MB" whystall mawk ratio "at most" memory
measure csv 64 top-down "-F, '{ sum += \$3 } END { print sum }'"
measure csv 64 default "-F, '{ sum += \$3 } END { print sum }'"
measure csv 4 top-down "-F, '{ sum += \$3 } END { print sum }'"
measure csv 1 default "-F, '{ sum += \$2 } END { print sum }'"
measure text 64 default "'{ gsub(/,/, \"\", \$3); sum += \$3 } END { print sum }'"
measure json 64 default "'-F\"' '{ sum += \$10 } END { print sum }'"
rm "$capture"
