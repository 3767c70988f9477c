from lgrl.envs.navigation import Mission, MissionSampler, Subgoal


class EitherOfTwo(MissionSampler):
    """Names two objects. Reaching either is a success."""

    def sample_mission(self, world, rng):
        targets = rng.choice(len(world.object_names), 2, replace=False)
        first, second = sorted(world.object_names[index] for index in targets)
        return Mission(f"go to the {first} or the {second}", [Subgoal("go_to", objects=targets)])
