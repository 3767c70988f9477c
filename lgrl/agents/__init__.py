"""The learners, one LightningModule each."""

from lgrl.agents.actor_critic import ActorCritic
from lgrl.agents.agent import Agent
from lgrl.agents.drqn import Drqn
from lgrl.agents.sac import Sac

__all__ = ["ActorCritic", "Agent", "Drqn", "Sac"]
