#!/usr/bin/env bash
# How these runs were made, with release 0.3 (commit 148e445) as `lgrl` and its tests/ on PYTHONPATH. Never remake them.
set -euo pipefail
export OMP_NUM_THREADS=1
small=(--network.convolutions '[[8, 4, 4]]' --network.features 32 --network.embedding 8 --network.memory 16
    --network.state 32 --network.bfloat16 false --data.validation_episodes 60 --data.test_episodes 60)
room=(--scene room.yaml -c encoder/vectors --task.image_size '[16, 16]' "${small[@]}" --data.validate_every 2048)
on_policy=(--model.learning_rate 3e-3 --model.entropy_weight 0.03 --data.num_envs 16 --drop_replay)
drqn=(-c agent/drqn --model.learning_rate 3e-3 --model.epsilon_steps 4000 --model.target_every 10 --data.num_envs 8
    --data.steps_per_update 32 --data.capacity 400)
three=(--goals shower,bed,toaster)

lgrl fit -c agent/ppo -c method/gdan "${room[@]}" "${on_policy[@]}" "${three[@]}" --phrasings wording.yaml \
    --steps 24576 --run_dir ppo
lgrl fit -c agent/a2c -c method/rad "${room[@]}" "${on_policy[@]}" "${three[@]}" --steps 49152 --run_dir a2c
lgrl fit -c method/gace "${room[@]}" "${drqn[@]}" "${three[@]}" --methods.gace.capacity 60 --steps 32768 --run_dir drqn
lgrl fit -c method/transfer "${room[@]}" "${drqn[@]}" --goals bathtub --prior drqn --methods.transfer.adaptive true \
    --steps 6144 --drop_replay --run_dir transfer
lgrl learn --prior drqn --goals bathtub,stove --curriculum.episodes_per_goal 12 --data.test_episodes 60 \
    --data.validate_every 256 --data.capacity 400 --curriculum.start_as bed --steps 512 --run_dir learn
lgrl fit -c task/r1 --task.boxes 2 --task.image_size '[32, 32]' --network.memory 32 --network.state 32 \
    --network.embedding 8 --model.hidden 32 --data.validation_episodes 30 --data.test_episodes 30 \
    --data.validate_every 4000 --data.capacity 20000 --steps 20000 --drop_replay --run_dir sac
lgrl fit --env outside_envs:Lamps-v0 --task.arguments '{grey: true, rare: 0.1}' --task.goal_pattern 'the (.*) lamp' \
    --task.max_missions 8 --task.workers 0 -c method/gdan "${small[@]}" "${on_policy[@]}" --model.reward_scale 1 \
    --model.entropy_weight 0.1 --data.validate_every 2048 --steps 8192 --run_dir outside
rm -r ./*/tensorboard ./*/.lock ./*/*.png
python reference.py
