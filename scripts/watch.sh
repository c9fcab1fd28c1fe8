#!/usr/bin/env bash
# Runs every release newer than the newest in FOLDER, stores the results, and prints as Markdown what each one
# changed. Prints nothing if nothing changed. Fails if a release could not be compared with the one before it.
#
#   scripts/watch.sh FOLDER [TO [SCENARIO...]]
set -euo pipefail
ctxrig=${CTXRIG:-ctxrig}
out=$1 to=${2:-latest}
shift "$(($# < 2 ? $# : 2))"

stored() { find "$out" -mindepth 2 -name 'verify-*.json' | awk -F/ '{ print $(NF - 1) }' | sort -uV; }
last=$(stored | tail -n 1)

options=(--from "$last" --to "$to" --stride 1 --out "$out")
(($#)) || options+=(--costs)
"$ctxrig" bisect "$@" "${options[@]}" >&2 || (($? == 1))

for release in $(stored | awk -v last="$last" 'found { print } $0 == last { found = 1 }'); do
  status=0
  notes=$("$ctxrig" diff "$out/$last" "$out/$release" "$@" --format md) || status=$?
  ((status <= 1)) || { echo "$notes" >&2; exit "$status"; }
  ((status == 0)) || printf '## %s\n\n%s\n\n' "$release" "$notes"
  last=$release
done
