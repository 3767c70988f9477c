"""The network that all agents share, and the base classes of its parts."""

from lgrl.networks.fusion import Fusion
from lgrl.networks.instruction import InstructionEncoder
from lgrl.networks.memory import Memory
from lgrl.networks.network import Network
from lgrl.networks.observation import FeatureMapEncoder, Observation, ObservationEncoder
from lgrl.networks.pretrained_encoder import PretrainedEncoder

__all__ = [
    "FeatureMapEncoder",
    "Fusion",
    "InstructionEncoder",
    "Memory",
    "Network",
    "Observation",
    "ObservationEncoder",
    "PretrainedEncoder",
]
