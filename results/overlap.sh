#!/usr/bin/env bash
# Trains the runs that compare learning with and without overlap, and lists their test scores in overlap.csv.
# From the project's root, on two cores. It continues the runs in runs/overlap.
set -euo pipefail

compare() {
    local name=$1 seeds=$2 seed overlap directory
    shift 2
    for ((seed = 0; seed < seeds; seed++)); do
        for overlap in true false; do
            directory=runs/overlap/${name}_${overlap}_$seed
            OMP_NUM_THREADS=$([[ $overlap == true ]] && echo 2 || echo 1) \
                lgrl fit "$@" --data.overlap $overlap --seed $seed --run_dir "$directory" --drop_replay >&2
            python -c 'import json, sys; run = json.load(sys.stdin); print(run["env_steps"], run["success_rate"], sep=",")' \
                <"$directory/summary.json" | sed "s/^/$name,$overlap,$seed,/"
        done
    done
}

{
    echo run,overlap,seed,steps,test_success
    compare ppo 5 -c task/v1 --steps 153600 --model.decay_steps 500000
    compare a2c 2 -c task/v1 -c agent/a2c
    compare babyai 3 -c task/babyai -c method/gace --steps 76800 --model.decay_steps 409600 --task.workers 1
    compare homes 1 -c task/homes -c method/gace -c method/hindsight -c method/imitation --steps 614400 \
        --model.decay_steps 2800000 --methods.imitation.decay_steps 500000
    compare drqn 2 -c task/apartment
    compare sac 2 -c task/r1
} >results/overlap.csv
