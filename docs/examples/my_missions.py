import numpy as np

from lgrl.envs.navigation import Mission, MissionSampler, Subgoal


class LeftOfCone(MissionSampler):
    """Asks for the next object to the left of a landmark, as seen from the agent's start."""

    def sample_mission(self, world, rng):
        shapes = [attributes["shape"] for attributes in world.object_attributes]
        landmark = rng.integers(len(shapes))
        if shapes.count(shapes[landmark]) > 1:
            return None  # "the cone" would be ambiguous, so ask for another world
        x, z = (world.object_positions - world.agent_position).T
        bearings = np.degrees(np.arctan2(-z, x))
        angles = (bearings - bearings[landmark]) % 360  # anticlockwise, which is to the left
        angles[landmark] = 360
        target = angles.argmin()
        if not 15 < angles[target] < 60:  # both must fit in one view, and neither may hide the other
            return None
        return Mission(f"go to the object left of the {shapes[landmark]}", [Subgoal("go_to", objects=[target])])
