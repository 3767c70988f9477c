"""Imported by the tests' fork server, so that each process forked from it starts with these modules and kernels."""

import gc
import importlib

import numpy as np

from lgrl.cli.startup import import_training
from lgrl.envs.navigation import NavigationTask

import_training()
for module_name in ("probes", "processes", "torch.utils.tensorboard"):
    importlib.import_module(module_name)
simulator, env_indices = NavigationTask().simulator(1), np.zeros(1, np.int64)
simulator.reset(env_indices, seeds=env_indices)
simulator.step(env_indices, actions=env_indices)
gc.freeze()  # otherwise a collection in a child would copy the pages of all these objects
