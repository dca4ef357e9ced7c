#!/bin/bash
# Times `report` beside perf's on recordings of real programs with `--call-graph dwarf`.
# perf is given --no-inline, since it otherwise runs addr2line, which can take minutes.
# The last recording needs a JDK, and is meant for one whose debug package is installed.
#
#   stack_copies.sh SCRATCH_DIR
set -euo pipefail
bench=$(dirname "$0")
scratch=$1
# shellcheck source=bench/measure.sh
. "$bench/measure.sh"

# real NAME RECORD_ARGUMENTS...
real() {
    record "$1" --call-graph dwarf "${@:2}" || return 0
    describe_recording "$1"
    compare flat 3 --no-children --no-children -g none
    compare --children 15 --children --children --no-inline
}

print_heading "stack copies"
real python -- /usr/bin/python3 "$bench/parse_library.py" 5
real "python, compressed" -z -- /usr/bin/python3 "$bench/parse_library.py" 5
real "python, for half a second" -- /usr/bin/python3 "$bench/parse_library.py" 0.5

# shellcheck disable=SC2016 # They are perl's variables.
real perl -- perl -e 'my $end = time + 8;
    while (time < $end) { my %h; $h{$_ * 7 % 100003} .= "x$_" for 1 .. 200000; my @a = sort keys %h }'

printf '#include <regex>\nint main() { return std::regex_match("aab", std::regex("a+b")); }\n' \
    >"$scratch/regex.cc"
real g++ -- g++ -O2 -S -o - "$scratch/regex.cc"

mkdir -p "$scratch/java"
for ((i = 0; i < 100; i++)); do
    {
        echo "import java.util.*; class C$i {"
        for ((j = 0; j < 6; j++)); do
            echo "Object m$j(Map<String, List<Integer>> m) { return m.entrySet().stream()"
            echo ".filter(e -> e.getValue().size() > $j).map(e -> e.getKey() + $i).sorted().toList(); }"
        done
        echo "}"
    } >"$scratch/java/C$i.java"
done
if record javac --call-graph dwarf -F 999 -- javac "$scratch"/java/*.java; then
    describe_recording javac
    compare flat 3 --no-children --no-children -g none
    # Nearly all of this is finding the inlined frames, so perf with --no-inline is no peer.
    measure 5 whystall report --children "$data" | xargs printf '  --children   %7.3f s %5d MB\n'
fi
rm -rf "$data" "$data.old" "$scratch/java"
