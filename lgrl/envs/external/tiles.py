"""Renders MiniGrid's observations from a cache of tiles."""

from collections import defaultdict
from typing import Any

import numpy as np
from minigrid.wrappers import RGBImgPartialObsWrapper

_KEY_WEIGHTS = np.array([1 << 16, 1 << 8, 1])  # of a cell's object, colour and state in its key
_TILE_CACHE: defaultdict[int, dict[int, bytes]] = defaultdict(dict)  # by tile size, then by key


class CachedTileWrapper(RGBImgPartialObsWrapper):
    """Returns the same frames as its base class, which spends most of a step recomputing and rendering the view.

    It must directly wrap the symbolic observation, which provides the cache keys.
    """

    def observation(self, obs: dict[str, Any]) -> dict[str, Any]:
        tiles, view_size, tile_size = _TILE_CACHE[self.tile_size], self.agent_view_size, self.tile_size
        codes = (obs["image"] @ _KEY_WEIGHTS).T
        codes[-1, view_size // 2] *= -1  # the agent is rendered over its own cell
        keys = codes.ravel().tolist()
        if not tiles.keys() >= set(keys):
            rendered_tiles = (
                super().observation(obs)["image"].reshape(view_size, tile_size, view_size, -1).swapaxes(1, 2)
            )
            tiles.update(zip(keys, (tile.tobytes() for row in rendered_tiles for tile in row), strict=True))
        cells = np.frombuffer(b"".join(map(tiles.__getitem__, keys)), np.uint8).reshape(
            view_size, view_size, tile_size, -1
        )
        return obs | {"image": cells.swapaxes(1, 2).reshape(view_size * tile_size, view_size * tile_size, 3)}
