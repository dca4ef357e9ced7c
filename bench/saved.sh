#!/bin/bash
# Opens, rewrites and compares long saved results. The peer is jq, which parses the same files, and
# prints them again where whystall does.
#
#   saved.sh BUILD_DIR SCRATCH_DIR [HOURS]
set -euo pipefail
whystall=$(realpath "$1")/whystall
hours=${3:-6}
mkdir "$2/saved"
cd "$2/saved"

# save NAME INTERVALS CPUS: the result of Skylake's level 1 at -I 1000, with -A if CPUS is above 1.
save() {
    awk -v intervals="$2" -v cpus="$3" 'BEGIN {
        split("cpu_clk_unhalted.thread inst_retired.any uops_issued.any uops_retired.retire_slots " \
              "idq_uops_not_delivered.core int_misc.recovery_cycles", events)
        split("3000 2700 4200 3600 1200 60", rates)
        for (time = 1; time <= intervals; time++)
            for (event = 1; event <= 6; event++)
                for (cpu = 0; cpu < cpus; cpu++)
                    printf "%d.000123456,%s%.0f,,%s,1000000000,100.00,,\n", time,
                        (cpus > 1 ? "CPU" cpu "," : ""),
                        rates[event] * (900000 + time * (cpu + 1) * 7919 % 99991), events[event]
    }' >counts.csv
    "$whystall" report --cpu skylake --smt off -o "$1" counts.csv
}

# measure COMMAND...: prints the seconds and the peak memory in kB of the fastest of three runs.
measure() {
    for _ in 1 2 3; do
        command time -f '%e %M' -o times "$@" >/dev/null
        cat times
    done | sort -n | sed -n 1p
}

# row NAME OUR_FIGURES JQ_FIGURES FILE...
row() {
    awk -v name="$1" -v bytes="$(cat "${@:4}" | wc -c)" '{
        printf "%-24s %5.0f MB %7.2f s %5.0f MB %7.2f s %5.0f MB %7.3f\n", name, bytes / 1e6,
            $1, $2 / 1000, $3, $4 / 1000, $1 / $3 }' <<<"$2 $3"
}

save long.json $((hours * 3600)) 1
save cpus.json $((hours * 360)) 64
save 0.json $((hours * 36)) 1
for copy in {1..99}; do cp 0.json "$copy.json"; done

printf '\n%-24s %8s %18s %18s %7s\n' "Saved results" size whystall jq ratio
parse=$(measure jq empty long.json)
row "Open, for the totals" "$(measure "$whystall" report -o out.prom long.json)" "$parse" long.json
row "Open, for each interval" "$(measure "$whystall" report long.json)" "$parse" long.json
row "Open and save again" "$(measure "$whystall" report --json long.json)" \
    "$(measure jq . long.json)" long.json
row "Open 64 CPUs' intervals" "$(measure "$whystall" report cpus.json)" \
    "$(measure jq empty cpus.json)" cpus.json
row "Compare 100 files" "$(measure "$whystall" compare {0..99}.json)" \
    "$(measure jq empty {0..99}.json)" {0..99}.json
rm -r "$PWD"
