"""Mission samplers for tests."""

from lgrl.envs.navigation import Mission, MissionSampler, Subgoal


class FixedSubgoals(MissionSampler):
    def __init__(self, *subgoals):
        self.subgoals, self.uses_stop = subgoals, any(subgoal.action == "stop_at" for subgoal in subgoals)

    def sample_mission(self, world, rng):
        return Mission("go to the target", self.subgoals)


class RoomThenObject(MissionSampler):
    """Two subgoals, with both actions and both kinds of target. It rejects half of the worlds."""

    uses_stop = True

    def sample_mission(self, world, rng):
        room, name = rng.integers(len(world.room_names)), rng.choice(world.object_names)
        if rng.random() < 0.5 or room == world.agent_room:
            return None
        objects = [index for index, object_name in enumerate(world.object_names) if object_name == name]
        text = f"go to the {world.room_names[room]}, then find the {name}"
        return Mission(text, [Subgoal("go_to", rooms=[room]), Subgoal("stop_at", objects)], goal=name)


class AnyObject(MissionSampler):
    def sample_mission(self, world, rng):
        return self.relabel_mission(world, [rng.integers(len(world.object_names))], rng)

    def relabel_mission(self, world, objects, rng):
        return Mission(f"find the {world.object_names[objects[0]]}", [Subgoal("go_to", objects)])
