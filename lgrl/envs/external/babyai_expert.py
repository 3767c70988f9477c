"""BabyAI's bot as the expert of its levels."""

from typing import Any

import gymnasium
from minigrid.utils.baby_ai_bot import BabyAIBot, DisappearedBoxError

_MAX_REPLANNING_STEPS = 1000  # in one call, as the bot's planning loop has no bound of its own


class _PlanningError(Exception):
    pass


class _BoundedStack(list[Any]):
    """The bot's stack of subgoals, which its planning loop tests once in each iteration."""

    remaining_tests = 0

    def __bool__(self) -> bool:
        self.remaining_tests -= 1
        if self.remaining_tests < 0:
            raise _PlanningError
        return len(self) > 0


class BabyAIExpert:
    """The expert of one episode. `select_action` must be called once before each step."""

    def __init__(self, env: gymnasium.Env[Any, Any]) -> None:
        self._env: Any = env.unwrapped
        self._bot: Any = None

    def select_action(self, last_action: int | None) -> int:
        """If the plan fails, a new bot starts from this state. If that fails too, the action is `done`."""
        for action_taken in (last_action, None):
            try:
                if self._bot is None:
                    self._bot, action_taken = BabyAIBot(self._env), None
                    self._bot.stack = _BoundedStack(self._bot.stack)
                self._bot.stack.remaining_tests = _MAX_REPLANNING_STEPS
                return int(self._bot.replan(action_taken))
            except AssertionError, DisappearedBoxError, _PlanningError:
                self._bot = None
        return int(self._env.actions.done)
