"""A wrapper that lets several MiniWorld levels, built-in or external, run in one process."""

import contextlib
import io
import weakref
from collections.abc import Callable
from typing import Any, ClassVar

from gymnasium import Env, Wrapper

from lgrl.envs.navigation.miniworld import require_unforked_process
from lgrl.envs.navigation.miniworld.png import prefer_fast_decoder

prefer_fast_decoder()


class DisplayListGuard(Wrapper[Any, Any, Any, Any]):
    """All levels in a process share one display list, so another level may have replaced this one's rooms."""

    _last_rendered: ClassVar[Callable[[], object]] = staticmethod(lambda: None)

    def __init__(self, make_level: Callable[[], Env[Any, Any]]) -> None:
        require_unforked_process()
        # MiniWorld asks for 8 and 16 samples a pixel, with no setting, and prints that it got fewer.
        with contextlib.redirect_stdout(io.StringIO()):
            super().__init__(make_level())
        self.level: Any = self.env.unwrapped
        DisplayListGuard._last_rendered = weakref.ref(self)

    def reset(self, **options: Any) -> tuple[Any, dict[str, Any]]:
        self.level.shadow_window.switch_to()
        DisplayListGuard._last_rendered = weakref.ref(self)
        return self.env.reset(**options)

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        if DisplayListGuard._last_rendered() is not self:
            self.level.shadow_window.switch_to()
            self.level._render_static()
            DisplayListGuard._last_rendered = weakref.ref(self)
        observation, reward, terminated, truncated, info = self.env.step(action)
        if terminated or truncated:  # MiniWorld's own levels give a positive final reward only for a success
            info = {"is_success": bool(terminated and float(reward) > 0)} | info
        return observation, reward, terminated, truncated, info

    def close(self) -> None:
        self.env.close()
        self.level.shadow_window.close()
