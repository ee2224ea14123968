#!/usr/bin/env bash
#SBATCH --gres=gpu:1
#SBATCH --cpus-per-task=4
#SBATCH --mem=32G
#SBATCH --time=24:00:00
# One stage of the paper profile or, as a task of an array, one of its $SHARDS shards.
# Change the lines above to suit your cluster.
set -euo pipefail

export OMP_NUM_THREADS=${SLURM_CPUS_PER_TASK:-1}
# A job that was given a GPU fails at once if it cannot use it, and does not crawl on the CPU.
if [[ ${SLURM_GPUS_ON_NODE:-}${CUDA_VISIBLE_DEVICES:-} ]]; then
  export SVCT_DEVICE=cuda
fi
exec make PROFILE=paper ${SLURM_ARRAY_TASK_ID:+"SHARD=$SLURM_ARRAY_TASK_ID/$SHARDS"} "$@"
