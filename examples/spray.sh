#!/usr/bin/env bash
# Two water jets that meet, measured with X-rays: bash spray.sh FOLDER_OF_THE_DATA
# Draws spray.png, and a picture of each of three heights, in the current folder.
set -euo pipefail
data=$1
samples=${SAMPLES:-4}

# Three heights from six of their 18 parallel views. The other twelve test the result.
for height in jets impingement near; do
  svct reconstruct "$data/spray_monochromatic_Re-6700_averaged.hdf5" --array "$height/ext_length" \
    --views ::3 --check --samples "$samples" | svct show -o "spray-$height.png" --force
done

# One instant from three cone beams. Their vectors are the numbers of a JSON file, but for the sizes.
grep -v Size "$data/geom_pso_paper.txt" | grep -oE -- '-?[0-9][-+.e0-9]*' | xargs -n 12 >vectors.txt
svct reconstruct "$data/spray_pbDens_frame0.hdf5" --array Re-7100 --vectors vectors.txt \
  --cameras auto --bin 6 --slices 78:456 --size 56 --samples "$samples" |
  svct show --sections 8,28,26 -o spray.png --force
