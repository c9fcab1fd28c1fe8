#!/usr/bin/env bash
# Finds how long an MCP server may take to start and still be in the first request, to a tenth of a second.
# Run it on a quiet machine.
#
#   scripts/mcp-threshold.sh RELEASE...
set -euo pipefail
ctxrig=${CTXRIG:-ctxrig}
scenario=$(dirname "$0")/../scenarios/sessions/slow-mcp-server.toml
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Whether the slow server's tool is there at launch, given the release, tool search and a delay in tenths.
in_time() {
  sed -e "s/\"12\"/\"$(($3 / 10)).$(($3 % 10))\"/" -e "s/SEARCH = \"false\"/SEARCH = \"$2\"/" "$scenario" >"$work/delay.toml"
  "$ctxrig" verify "$work/delay.toml" --cli "$1" --format csv >"$work/seen.csv" || (($? == 1)) || exit 3
  grep -q ',slow-tool,launch,' "$work/seen.csv"
}

for release in "$@"; do
  for search in true false; do
    present=-1 absent=64
    while ((absent - present > 1)); do
      delay=$(((present + absent) / 2))
      if in_time "$release" "$search" "$delay"; then present=$delay; else absent=$delay; fi
    done
    case $absent in
      0) found="absent even with no delay" ;;
      64) found="present at every delay up to 6.3 s" ;;
      *) found="absent from $((absent / 10)).$((absent % 10)) s" ;;
    esac
    echo "$release, tool search $search: $found"
  done
done
