"""Methods add losses, data or exploration to an agent's training, through the hooks of `Method`."""

from lgrl.methods.curl import Curl
from lgrl.methods.distillation import Distillation
from lgrl.methods.gace import Gace
from lgrl.methods.gdan import Gdan, GoalAttention
from lgrl.methods.goal_classes import Discriminator, gace_loss
from lgrl.methods.goal_storage import GoalStateFinder, GoalStorage
from lgrl.methods.grounding import Grounding
from lgrl.methods.hindsight import Hindsight
from lgrl.methods.imitation import Imitation
from lgrl.methods.method import Host, Method
from lgrl.methods.paraphrase import Paraphrase
from lgrl.methods.rad import Rad
from lgrl.methods.reconstruction import Autoencoder, Vae
from lgrl.methods.rnd import Rnd
from lgrl.methods.transfer import Transfer

__all__ = [
    "Autoencoder",
    "Curl",
    "Discriminator",
    "Distillation",
    "Gace",
    "Gdan",
    "GoalAttention",
    "GoalStateFinder",
    "GoalStorage",
    "Grounding",
    "Hindsight",
    "Host",
    "Imitation",
    "Method",
    "Paraphrase",
    "Rad",
    "Rnd",
    "Transfer",
    "Vae",
    "gace_loss",
]
