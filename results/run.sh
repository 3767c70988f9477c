#!/usr/bin/env bash
# Trains every run behind the docs' tables, on one core each, and copies its small files here.
# From the project's root: results/run.sh [PATTERN [OPTIONS OF lgrl reproduce]]. It continues the runs in runs/.
set -euo pipefail
export OMP_NUM_THREADS=1
pattern=${1:-*}

wanted() {
    # shellcheck disable=SC2053
    [[ $1 == $pattern ]]
}

run() {
    local name=$1
    shift
    wanted "$name" || return 0
    lgrl "$@" --run_dir "runs/$name" --drop_replay
    mkdir -p "results/$name"
    cp "runs/$name"/{config.yaml,metrics.csv,summary.json} "results/$name"
}

for paper in transfer navigation arm; do
    wanted $paper || continue
    lgrl reproduce $paper "${@:2}"
    (cd runs && find $paper -name .cell.json -printf '%h/config.yaml\n%h/metrics.csv\n%h/summary.json\n' |
        xargs cp --parents -t ../results)
    find runs/$paper -maxdepth 1 \( -name cosines.csv -o -name saliency.csv \) -exec cp {} results/$paper \;
done

recipe=(-c method/gace -c method/hindsight)
short=(--steps 256000 --data.validate_every 128000)
for seed in 0 1 2; do
    run "attributes_$seed" fit -c task/attributes "${recipe[@]}" --seed $seed
done
for seed in 0 1 2; do
    for level in relations order mixed; do
        run "${level}_$seed" fit -c task/$level "${recipe[@]}" -c method/imitation --seed $seed
    done
done

for seed in 0 1 2; do
    run "homes_$seed" fit -c task/homes -c encoder/vectors "${recipe[@]}" -c method/imitation --seed $seed
done
run homes_hindsight fit -c task/homes -c encoder/vectors "${recipe[@]}"
run homes_learn_0 learn --prior runs/homes_0 --goals blender,towel,crib,fireplace,printer,lawnmower
run early_homes_plain fit -c task/homes -c encoder/vectors --steps 614400 --model.decay_steps 2800000

# These need a clone of the authors' maps in the project's root.
maps=(--task.maps multitarget-visnav --task.workers 0)
# For their studies, run: results/run.sh navigation --maps multitarget-visnav --only maps_v1,maps_v2,maps_v3,maps_v4
run visnav_v2 fit -c recipe/visnav "${maps[@]}" --task.level v2
for observation in floor rgb; do
    run "visnav_v2_trial_$observation" fit -c recipe/visnav "${maps[@]}" --task.level v2 --task.observation $observation \
        --methods.paraphrase null --seed 100 --steps 512000
done

for level in attributes relations order mixed; do
    briefly=(fit -c task/$level "${short[@]}")
    run "short_${level}_plain" "${briefly[@]}"
    run "short_${level}_gace" "${briefly[@]}" -c method/gace
    run "short_${level}_gdan" "${briefly[@]}" -c method/gdan
    run "short_${level}_hindsight" "${briefly[@]}" "${recipe[@]}"
    run "short_${level}_imitation" "${briefly[@]}" "${recipe[@]}" -c method/imitation --methods.imitation.decay_steps 180000
done
run short_attributes_plain_entropy fit -c task/attributes "${short[@]}" --model.entropy_weight 0.02
run short_attributes_plain_epochs fit -c task/attributes "${short[@]}" --model.epochs 2
run short_attributes_gate fit -c task/attributes "${short[@]}" "${recipe[@]}" \
    -c network/gate --network.instruction tokens --network.embedding 64
run short_attributes_vectors fit -c task/attributes "${short[@]}" "${recipe[@]}" -c encoder/vectors
run short_attributes_adam fit -c task/attributes "${short[@]}" "${recipe[@]}" --model.optimizer adam
run sparse_hindsight_0 fit -c task/r1 -c encoder/vectors --task.reward sparse -c method/hindsight --steps 300000 --until 0.9 \
    --model.decay_steps 80000
for network in film gate; do
    v1=(fit -c task/v1 -c encoder/vectors -c network/$network --until 0.9 --data.validate_every 10240)
    run "v1_${network}_0" "${v1[@]}" -c method/gdan
    run "v1_${network}_plain_0" "${v1[@]}" --steps 204800 --model.decay_steps 500000
done
for seed in 0 1; do
    run "v4_entropy_$seed" fit -c task/v4 -c encoder/vectors --model.entropy_weight 0.04 --seed $seed
done

babyai=(fit -c task/babyai --task.workers 0)
run babyai_local_0 "${babyai[@]}" -c method/gace
run babyai_ball_gace_0 "${babyai[@]}" -c method/gace --env BabyAI-GoToRedBall-v0 --steps 204800
run babyai_ball_0 "${babyai[@]}" --env BabyAI-GoToRedBall-v0
run babyai_putnext_0 "${babyai[@]}" -c method/gace --env BabyAI-PutNextLocal-v0 --network.instruction slots --model.gamma 0.95 \
    --steps 1638400 --data.validate_every 204800 --data.validation_episodes 200 \
    --trainer.max_time 00:00:30:00
run babyai_putnext_imitation "${babyai[@]}" -c method/gace -c method/imitation --env BabyAI-PutNextLocal-v0 \
    --network.instruction slots --model.gamma 0.95 --methods.imitation.decay_steps 1228800 \
    --data.validate_every 102400 --data.validation_episodes 200 --trainer.max_time 00:00:11:00
run babyai_pickup_0 "${babyai[@]}" -c method/gace --env BabyAI-PickupLoc-v0 --steps 1638400 \
    --data.validate_every 102400 --trainer.max_time 00:00:30:00 --until 0.995

run lifelong_prior fit -c task/apartment -c agent/drqn --goals shower,toilet,bed,toaster --network.bfloat16 false
for seed in 0 1 2; do
    bathtub=(learn --prior runs/lifelong_prior --goals bathtub --seed $seed --steps 30720 --data.test_episodes 250)
    run "bathtub_nearest_$seed" "${bathtub[@]}"
    run "bathtub_farthest_$seed" "${bathtub[@]}" --curriculum.start_as farthest
    run "bathtub_scratch_$seed" fit -c task/apartment -c agent/drqn -c results/scratch.yaml --goals bathtub --seed $seed
done
run lifelong_0 learn --prior runs/lifelong_prior --goals bathtub,wardrobe,nightstand,stove,table,microwave --seed 0

# Free wording. Score each run with: lgrl test --run_dir runs/NAME --sentences results/sentences/test/FILE.tsv
for task in homes mixed; do
    run "worded_$task" fit -c recipe/$task --methods.paraphrase null
    wanted "worded_$task" || continue
    align=(lgrl align --prior "runs/worded_$task" --run_dir)
    for seed in 0 1 2; do
        "${align[@]}" "runs/worded_${task}_aligned_$seed" --seed $seed
    done
    "${align[@]}" "runs/worded_${task}_multilingual" --typo_probability 0 \
        --model sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
    [[ $task == homes ]] || "${align[@]}" runs/worded_mixed_zero_shot --zero_shot
done

# `python tools/ship_agent.py runs/NAME NAME` puts these into the package.
for task in objectnav fetch; do
    wanted $task && lgrl fit -c recipe/$task --run_dir runs/$task
done
run objectnav_1 fit -c recipe/objectnav --seed 1
run fetch_1 fit -c recipe/fetch --seed 1
run objectnav_no_expert fit -c recipe/objectnav --methods.imitation null
run objectnav_sparse fit -c recipe/objectnav --task.reward sparse
run objectnav_plain fit -c task/objectnav
sparse=(fit -c task/objectnav --task.reward sparse --steps 409600 --data.validate_every 102400 --data.validation_episodes 200)
run sparse_objectnav_plain "${sparse[@]}"
run sparse_objectnav_rnd "${sparse[@]}" -c method/rnd
run sparse_objectnav_rnd_0.1 "${sparse[@]}" -c method/rnd --methods.rnd.weight 0.1
backbone=(fit -c task/attributes "${recipe[@]}" --steps 128000 --data.validate_every 64000)
run backbone_ours "${backbone[@]}"
run backbone_resnet "${backbone[@]}" -c network/pretrained

# This needs an NVIDIA GPU.
OMP_NUM_THREADS=4 run homes_gpu fit -c recipe/homes_gpu
