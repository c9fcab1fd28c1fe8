#!/usr/bin/env bash
# Makes results/: the whole catalog on every tenth release, each boundary, and the cost tables.
# Stored results are reused, so it can be stopped and started again.
#
#   scripts/history.sh [FROM [TO [FOLDER]]]
set -euo pipefail
ctxrig=${CTXRIG:-ctxrig}
from=${1:-2.0.62} to=${2:-latest} out=${3:-results}

# Exit 1 means that changes were found, which is the point.
bisect() { "$ctxrig" bisect --from "$from" --to "$to" --stride 10 --out "$out" "$@" || (($? == 1)); }

bisect --costs
# The listing's size moves with every built-in skill, so its limits are only sampled.
bisect launch-files import-depth memory-line-limit memory-size-limit compact-skill-budgets --follow limit,cut
"$ctxrig" measure six-locations --cli "$to" --out "$out"
