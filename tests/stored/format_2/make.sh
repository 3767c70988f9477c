#!/usr/bin/env bash
# How these runs were made, with commit 3baa146 as `lgrl` and its tests/ on PYTHONPATH. Never remake them.
set -euo pipefail
export OMP_NUM_THREADS=1
small=(--network.bfloat16 false --network.memory 16 --network.state 32 --network.features 32 --network.embedding 8
    --data.validation_episodes 60 --data.test_episodes 60)
film=("${small[@]}" --network.convolutions '[[16, 4, 4]]' --network.columns 16 --task.image_size '[16, 24]')
recipe=(-c encoder/vectors -c method/gace -c method/hindsight -c method/imitation --methods.gace.capacity 200)

lgrl fit -c task/homes "${recipe[@]}" "${film[@]}" --network.bypass 4 --goals bed,fridge,sofa --task.rooms '[2, 2]' \
    --task.clutter 2 --task.max_steps 60 --steps 163840 --model.decay_steps 163840 --data.num_envs 16 \
    --model.minibatches 2 --methods.imitation.decay_steps 200000 --data.validate_every 20480 --run_dir homes
lgrl fit -c task/attributes --scene level.yaml "${recipe[@]}" -c method/gdan "${film[@]}" --steps 81920 \
    --model.decay_steps 81920 --methods.imitation.decay_steps 60000 --data.validate_every 20480 --drop_replay \
    --run_dir level
lgrl fit --scene room.yaml -c encoder/vectors -c method/hindsight "${small[@]}" --network.convolutions '[[8, 4, 4]]' \
    --task.image_size '[16, 16]' --model.learning_rate 3e-3 --model.epsilon_steps 4000 --model.target_every 10 \
    --data.num_envs 8 --data.steps_per_update 32 --data.capacity 400 --data.validate_every 4096 --steps 32768 \
    --run_dir mesh
lgrl fit --env outside_envs:Lamps-v0 --task.workers 0 -c encoder/vectors --task.arguments '{missions: [red, green]}' \
    "${small[@]}" --network.convolutions '[[8, 4, 4]]' --model.learning_rate 3e-3 --model.entropy_weight 0.1 \
    --data.num_envs 16 --data.validate_every 2048 --steps 8192 --run_dir outside
rm -r ./*/tensorboard ./*/.lock ./*/*.png
python ../learned/reference.py
