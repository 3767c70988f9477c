# Task V1 of Kim et al. (2021). docs/tasks.md says which settings are the paper's.
instruction: Get the {}
rooms:
  hall: {x: [0, 10], z: [0, 10], wall: concrete_1, floor: cardboard_3}
start: {x: [5, 5], z: [5, 5]}
objects:
  tree:
    looks: [{mesh: tree, height: 1.6}, {mesh: tree_pine, height: 1.6}]
  furniture:
    looks: [{mesh: office_chair, height: 1.3}, {mesh: office_desk, height: 1.2}]
  medicine:
    looks: [{mesh: medkit, height: 0.8}, {mesh: potion, height: 1.2}]
  toy:
    looks: [{mesh: duckie, height: 0.9}, {mesh: ball_blue, height: 0.8}]
scatter: {x: [0.9, 9.1], z: [0.9, 9.1], from_start: 3.0, apart: 2.0}
agent: {step: 0.7, turn: 30}
rules: {max_steps: 25, reach: 0.9, wrong_target_reward: -1, timeout_reward: -0.1}
