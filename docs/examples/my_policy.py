import random


class Wanderer:
    """Answers with an action's name, as a language model would."""

    def reset(self):
        self.rng = random.Random(0)

    def act(self, observation):
        return self.rng.choice(observation["action_names"])
