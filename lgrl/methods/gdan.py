"""Goal-discriminative attention (Kim et al., 2021): the discriminator's query gates the input of the heads."""

from torch import Tensor, nn

from lgrl.errors import UserError
from lgrl.methods.gace import Gace
from lgrl.methods.goal_classes import Discriminator
from lgrl.methods.goal_matching import MatchPooling
from lgrl.methods.method import Host, Method
from lgrl.networks.network import Attention


class GoalAttention(Attention):
    """h = v * tanh(relu(W_q q) + relu(W_k k)), where key and value are the halves of the encoded state."""

    def __init__(self, discriminator: Discriminator | MatchPooling, state: int) -> None:
        if state % 2:
            raise UserError(f"GDAN halves the encoded state, so network.state must be even, got {state}.")
        super().__init__(state // 2)
        self.query = discriminator.query
        self.from_query = nn.Linear(discriminator.query_size, self.size)
        self.from_key = nn.Linear(self.size, self.size)

    def forward(self, state: Tensor, features: Tensor) -> Tensor:
        key, value = state.chunk(2, dim=-1)
        return value * (self.from_query(self.query(features)).relu() + self.from_key(key).relu()).tanh()


class Gdan(Method):
    """Puts GACE's discriminator into the network's attention. The loss stays GACE's."""

    is_capturable = True

    def setup(self, host: Host) -> None:
        gace = next((method for method in host.preceding_methods.values() if isinstance(method, Gace)), None)
        if gace is None:
            raise UserError("GDAN needs GACE's discriminator. List gace before it, as -c method/gdan does.")
        host.network.attention = GoalAttention(gace.discriminator, host.network.attention.size)
