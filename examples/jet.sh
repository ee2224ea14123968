#!/usr/bin/env bash
# A synthetic jet from six views: a section, the paper's Figure 1 (one pixel at 6, 12 and 30 views),
# and the whole of a jet, in which it measures the hot core.
# Draws jet.png, jet-pixel.png and jet-volume.png in the current folder.
set -euo pipefail
samples=${SAMPLES:-100}

jet=$(svct phantoms jet -n 1 --seed 7)
posterior() {
  svct project "$jet" --views "$1" | svct reconstruct --prior jet --samples "$samples"
}

posterior 6 | svct show -o jet.png --force
for views in 6 12 30; do posterior $views; done | svct show --pixel auto -o jet-pixel.png --force

volume=$(svct phantoms jet --volume -n 48 --seed 7 | svct project --views 6 |
  svct reconstruct --prior jet --samples 8 --volume)
svct show "$volume" --sections auto -o jet-volume.png --force
svct measure "$volume" --above 0.5
