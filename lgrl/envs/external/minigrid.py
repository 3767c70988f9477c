"""MiniGrid's and BabyAI's levels, from pixels: an example of a `GymnasiumTask` subclass."""

import re
from importlib.util import find_spec
from typing import Any

from lgrl.envs.external.spec import BY_REWARD
from lgrl.envs.external.task import Arguments, GymnasiumTask
from lgrl.errors import UserError, require_positive

_PIXEL_WRAPPER, _FULL_VIEW_WRAPPER = "lgrl.envs.external.tiles.CachedTileWrapper", "RGBImgObsWrapper"
_ACTION_NAMES = ("left", "right", "forward", "pickup", "drop", "toggle", "done")
_SYMBOLIC_WRAPPERS = ("FullyObsWrapper", "SymbolicObsWrapper", "OneHotPartialObsWrapper", "FlatObsWrapper")


def _insert_pixel_wrapper(wrappers: dict[str, Arguments | None], tile_size: int) -> dict[str, Arguments | None]:
    """Insert the wrapper that renders MiniGrid's symbolic grid to pixels, and reject wrappers with symbolic output."""
    names = {path: re.split("[.:]", path)[-1] for path in wrappers if path.startswith("minigrid")}
    if symbolic_names := [name for name in names.values() if name in _SYMBOLIC_WRAPPERS]:
        advice = f"To observe the whole level, use minigrid.wrappers.{_FULL_VIEW_WRAPPER}."
        raise UserError(f"{symbolic_names[0]} returns symbolic observations, and agents need pixels. {advice}")
    view_wrappers = {path: wrappers[path] for path, name in names.items() if name == "ViewSizeWrapper"}
    return {**view_wrappers, _PIXEL_WRAPPER: {"tile_size": tile_size}, **wrappers}


class MiniGridTask(GymnasiumTask):
    """A level of the minigrid package, observed as pixels of the agent's 7×7 view.

    Args:
        env: The level's id.
        tile_size: The side of a tile, in pixels.
        wrappers: Additional wrappers. ViewSizeWrapper is applied before the pixel wrapper, and the others after it.
        success: The success criterion. MiniGrid returns a positive reward only for a success.
    """

    def __init__(
        self,
        env: str = "MiniGrid-GoToDoor-5x5-v0",
        tile_size: int = 8,
        wrappers: dict[str, Arguments | None] | None = None,
        success: str = BY_REWARD,
        **settings: Any,
    ) -> None:
        if find_spec("minigrid") is None:
            raise UserError("This task needs MiniGrid. Run: pip install 'lgrl[minigrid]'")
        require_positive(tile_size=tile_size)
        super().__init__(
            env=env, wrappers=_insert_pixel_wrapper(wrappers or {}, tile_size), success=success, **settings
        )
        # The bot's actions are those of the unwrapped level.
        if env.rpartition(":")[2].startswith("BabyAI-") and self.actions == _ACTION_NAMES:
            self.privileged = ("expert_action",)
            self.expert_class_path = "lgrl.envs.external.babyai_expert.BabyAIExpert"

    def name_actions(self, actions: range) -> tuple[str, ...]:
        """A wrapper that changes the number of actions may also have reordered them."""
        return _ACTION_NAMES if actions == range(len(_ACTION_NAMES)) else super().name_actions(actions)

    def get_qualified_id(self, env: str) -> str:
        return env if ":" in env else f"minigrid:{env}"
