#!/bin/bash
# Makes a recording's HTML page, and times a new Chromium from its start to a picture of each view.
#
#   page.sh RECORDING SCRATCH_DIR
set -euo pipefail
scratch=$(realpath "$2")
page=$scratch/page.html

command time -f '%e %M' -o "$scratch/cost" whystall report -o "$page" "$1"
awk -v bytes="$(wc -c <"$page")" '{
    printf "\nHTML page: %.1f MB (at most 10: %s), written in %.1f s and %.0f MB\n", bytes / 1e6,
        bytes < 1e7 ? "met" : "MISSED", $1, $2 / 1024
}' "$scratch/cost"

if ! command -v chromium >/dev/null; then
    echo "Skipped opening it: chromium is not installed."
    exit
fi
browser=(chromium --headless --disable-gpu --disable-quic --no-first-run --disable-sync
    --disable-background-networking --disable-component-update "--window-size=1280,900"
    "--user-data-dir=$scratch/browser")
((EUID != 0)) || browser+=(--no-sandbox)

# open NAME ADDRESS
open() {
    hyperfine --shell=none --warmup 1 --runs 5 --style none --export-json "$scratch/times.json" \
        "$(printf '%q ' "${browser[@]}" "--screenshot=$scratch/view.png" "$2")" \
        2>"$scratch/log" || { cat "$scratch/log" >&2 && return 1; }
    jq -r '.results[0].median | [., if . <= 2 then "met" else "MISSED" end] | @tsv' \
        "$scratch/times.json" | xargs printf '%-22s %7.2f s       2 s  %s\n' "$1"
}

printf '%-22s %9s %9s\n' view "opens in" "at most"
open "(blank)" about:blank
for view in summary functions flame "flame?graph=bottom-up"; do
    # A page whose script fails would open fastest of all.
    "${browser[@]}" --dump-dom "file://$page#0/$view" >"$scratch/dom" 2>/dev/null
    if ! grep -q '<section class="card' "$scratch/dom"; then
        echo "The page shows no $view." >&2
        exit 1
    fi
    open "$view" "file://$page#0/$view"
done
