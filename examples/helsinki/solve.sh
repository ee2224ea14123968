#!/usr/bin/env bash
# solve.sh SCAN.mat OUT.npy [options of svct reconstruct]
# Writes each pixel's probability of being acrylic, for a scan of the Helsinki challenge.
set -euo pipefail
if [ $# -lt 2 ]; then
  echo "Usage: $0 SCAN.mat OUT.npy [options of svct reconstruct]" >&2
  exit 2
fi
scan=$1 out=$2
shift 2

# A short arc cannot show what the teaching scans' full turns do, so that is stated.
scanner=(--center 279.5 --sense forward --no-align --hardening 0.03,0.056)
acrylic=0.00625
half=0.003125

svct reconstruct "${scanner[@]}" --scale $acrylic --size 512 --method binary --samples 16 \
  --prior "$(dirname "$0")/discs.safetensors" "$@" -- "$scan" |
  svct export --above $half -o "$out" --force
