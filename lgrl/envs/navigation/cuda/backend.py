"""The CUDA renderer under the CPU's simulator, for evaluation and for whatever needs the expert."""

import numpy as np
import torch

from lgrl.envs.navigation.batched.backend import BatchedBackend
from lgrl.envs.navigation.cuda import kernels
from lgrl.envs.navigation.cuda.renderer import Renderer
from lgrl.envs.navigation.floorplan import FloorPlans
from lgrl.envs.navigation.state import EnvState
from lgrl.envs.navigation.world import RenderAssets
from lgrl.envs.simulator import Arrays


class CudaBackend(BatchedBackend):
    """Each frame uploads its worlds and downloads its pixels. `lgrl.envs.cuda` keeps both on the device."""

    def __init__(self, assets: RenderAssets, plans: FloorPlans, state: EnvState, has_depth: bool) -> None:
        device = kernels.get_device()
        super().__init__(assets, plans, state, has_depth)
        device_state, device_plans = (kernels.upload_arrays(arrays, device) for arrays in (state, plans))
        self._array_pairs = [*zip(state, device_state, strict=True)]
        if plans.footprint_count:  # each environment has its own floor plan
            self._array_pairs += zip(plans[:-1], device_plans[:-1], strict=True)
        mask = torch.ones(len(state.pose), dtype=torch.bool, device=device)
        self._renderer = Renderer(assets, device_state, device_plans, mask, ["image", *["depth"] * has_depth])

    def render_observations(self, env_indices: np.ndarray) -> Arrays:
        for array, tensor in self._array_pairs:
            tensor[: len(env_indices)] = torch.from_numpy(array[env_indices])
        if len(env_indices):
            self._renderer.render(len(env_indices))
        frames = self._renderer.frames.items()
        return {key: values[: len(env_indices)].to("cpu", copy=True).numpy() for key, values in frames}
