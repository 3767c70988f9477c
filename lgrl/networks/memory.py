"""Recurrent cores, whose state is reset at the start of each episode."""

import warnings

import torch
from torch import Tensor, nn

from lgrl.networks.precision import disable_unsupported_autocast
from lgrl.networks.shapes import resolve_size

_RESET_GATE_LOGIT = -1e4  # makes a gate exactly 0
warnings.filterwarnings("ignore", "RNN module weights are not part of single")  # cuDNN, about the padded weights


class Memory(nn.Module):
    """It is instantiated as `cls(inputs, size, **settings)`. Its state is [sequence, state_size], initially zeros."""

    size: int
    state_size: int

    def step(self, inputs: Tensor, is_init: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """Returns the output and the next state. Where `is_init` is true, it must ignore `state`."""
        raise NotImplementedError

    def forward(self, inputs: Tensor, is_init: Tensor, state: Tensor) -> Tensor:
        """Returns the outputs for `inputs`, [sequence, step, width], given each sequence's initial `state`."""
        outputs = []
        for step in range(inputs.shape[1]):
            output, state = self.step(inputs[:, step], is_init[:, step], state)
            outputs.append(output)
        return torch.stack(outputs, dim=1)


class Lstm(Memory):
    """Its state is one tensor, [sequence, 2 * size]: the hidden vector, then the cell."""

    def __init__(self, input_size: int, size: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(input_size, size)
        self.size, self.state_size = size, 2 * size

    def step(self, inputs: Tensor, is_init: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        lstm = self.lstm
        hidden, cell = torch.lstm_cell(
            inputs,
            state.masked_fill(is_init[:, None], 0).chunk(2, dim=1),
            *(lstm.weight_ih_l0, lstm.weight_hh_l0, lstm.bias_ih_l0, lstm.bias_hh_l0),  # type: ignore[arg-type]
        )
        return hidden, torch.cat([hidden, cell], dim=1)

    def forward(self, inputs: Tensor, is_init: Tensor, state: Tensor) -> Tensor:
        """Uses one fused LSTM call, which cannot mask the state.

        So a reset step is inserted before each new episode, with an extra input that closes the gates and so zeroes the
        state. That takes half the time of splitting and padding the episodes.
        """
        lstm, (sequence_count, length) = self.lstm, is_init.shape
        is_new_episode = is_init.clone()
        is_new_episode[:, 0] = False
        padded_times = torch.arange(length, device=is_new_episode.device) + is_new_episode.cumsum(1)
        flat_indices = (
            padded_times * sequence_count + torch.arange(sequence_count, device=is_new_episode.device)[:, None]
        ).flatten()
        padded_length = resolve_size(padded_times.max() + 1, 2 * length - 1)
        reset_inputs = inputs.new_zeros(padded_length * sequence_count, inputs.shape[-1] + 1)
        reset_inputs[:, -1] = 1
        padded_inputs = reset_inputs.index_copy_(0, flat_indices, nn.functional.pad(inputs.flatten(0, 1), (0, 1)))
        weights = nn.functional.pad(lstm.weight_ih_l0, (0, 1), value=_RESET_GATE_LOGIT), *lstm.all_weights[0][1:]  # type: ignore[arg-type]
        hidden_and_cell = [values[None].contiguous() for values in state.masked_fill(is_init[:, :1], 0).chunk(2, dim=1)]
        padded_inputs = padded_inputs.unflatten(0, (-1, sequence_count))
        with disable_unsupported_autocast(padded_inputs):
            outputs, *_ = torch.lstm(
                padded_inputs, hidden_and_cell, weights, True, 1, 0.0, torch.is_grad_enabled(), False, False
            )
        return outputs.flatten(0, 1).index_select(0, flat_indices).view(sequence_count, length, -1)


class NoMemory(Memory):
    """Replaces the LSTM with one linear layer, for fully observable tasks."""

    state_size = 0

    def __init__(self, input_size: int, size: int) -> None:
        super().__init__()
        self.layer = nn.Linear(input_size, size)
        self.size = size

    def step(self, inputs: Tensor, is_init: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        return self(inputs, is_init, state), state

    def forward(self, inputs: Tensor, is_init: Tensor, state: Tensor) -> Tensor:
        return self.layer(inputs).relu()
