"""The network that maps observations and an encoded mission to the input of an agent's heads."""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal

import torch
from torch import Tensor, nn

from lgrl.config import instantiate_block
from lgrl.envs.task import Task
from lgrl.errors import UserError, make_unknown_name_error, require_not_negative, require_positive
from lgrl.goals import GoalVectors
from lgrl.networks.film import Film
from lgrl.networks.fusion import Concatenation, Fusion, Gate
from lgrl.networks.instruction import InstructionEncoder, PooledInstruction, SlotInstruction, TokenInstruction
from lgrl.networks.instruction_table import InstructionTable
from lgrl.networks.memory import Lstm, Memory, NoMemory
from lgrl.networks.observation import FlattenEncoder, Observation, ObservationEncoder
from lgrl.networks.odometry import Odometry
from lgrl.networks.precision import autocast_bfloat16
from lgrl.networks.shapes import find_unique
from lgrl.networks.transformer import QueryFusion, TransformerInstruction
from lgrl.networks.vision import Normalisation, Vision

SettingValue = bool | int | float | str | None

_INSTRUCTION_ENCODERS = {
    "pooled": PooledInstruction,
    "tokens": TokenInstruction,
    "slots": SlotInstruction,
    "transformer": TransformerInstruction,
}


class Attention(nn.Module):
    """The module between the encoded state and the heads. This default returns the state unchanged."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.size = size

    def forward(self, state: Tensor, features: Tensor) -> Tensor:
        return state


def _build_film(
    encoder: ObservationEncoder, instruction: InstructionEncoder, size: int, bypass: int, has_queries: bool
) -> Fusion:
    if encoder.map_shape is None:
        raise UserError(
            f"FiLM needs a feature map, and {type(encoder).__name__} returns a vector. "
            "Derive it from lgrl.networks.FeatureMapEncoder, or use --network.fusion gate."
        )
    if has_queries:
        return QueryFusion(*encoder.map_shape, instruction.size, size)
    return Film(*encoder.map_shape, instruction.size, instruction.slots, size, bypass)


class Network(nn.Module):
    """An encoder for each observation key, an instruction encoder, fusion, memory and attention.

    Args:
        convolutions: Channels, kernel and stride of each layer.
        features: Width of the feature extractor's last layer. With null there is none, so the goal gates the keypoints.
        normalisation: `layer` norm on the features, `batch` norm after each convolution, or batch norm with
            per-`frame` statistics and no running statistics, as in Kim et al.
        keypoints: Reduce each of the last convolution's channels to a position, instead of flattening them.
        fusion: The goal multiplies the features through a sigmoid `gate`, or is appended to them with `concatenate`.
            With `film`, it scales and shifts the convolutional maps, and `features` is the width after that.
            `query` does so too, with more channels and without slots, and takes `film`'s settings except `bypass`.
        embedding: Width of the goal's learned embedding.
        memory: Width of the LSTM.
        state: Width of the encoded state, which GDAN splits into key and value.
        sees_last_action: Whether the previous action is an input of the LSTM.
        recurrent: With false, one linear layer replaces the LSTM.
        nearest_phrasing: Replace a phrasing that is not in the training set by the nearest one that is.
        bfloat16: Run training passes in bfloat16 if the CPU supports it. Weights, heads and acting stay float32.
        instruction: Encode the mission's `pooled` vector, or its tokens: with a GRU (`tokens`), into `slots`, or with
            a `transformer`.
        parts: Your own classes, for an observation key, `instruction`, `fusion` or `memory`. Each is a class path,
            or a `class_path` with its settings.
        columns: With `film`, the channels of a last convolution that is as tall as the maps.
        bypass: With `film`, the channels of each column that the goal does not modulate.
        cells: With `film`, the goal modulates each position of the maps, not each column. This suits a top-down view.
        standardise: Normalise each frame to zero mean colour and unit variance, which helps in dim lighting.
        odometry: In navigation, estimate past positions from the agent's actions, as input to the LSTM and heads.
    """

    fusion: Fusion

    def __init__(
        self,
        task: Task,
        goal_vectors: GoalVectors | None,
        convolutions: tuple[tuple[int, int, int], ...] = ((32, 4, 4), (32, 3, 2)),
        features: int | None = 128,
        normalisation: Normalisation = "layer",
        keypoints: bool = False,
        fusion: Literal["gate", "concatenate", "film", "query"] = "gate",
        embedding: int = 32,
        memory: int = 128,
        state: int = 128,
        sees_last_action: bool = True,
        recurrent: bool = True,
        nearest_phrasing: bool = False,
        bfloat16: bool = False,
        instruction: Literal["pooled", "tokens", "slots", "transformer"] = "pooled",
        parts: dict[str, str | dict[str, SettingValue | list[SettingValue]]] | None = None,
        columns: int = 96,
        bypass: int = 0,
        cells: bool = False,
        standardise: bool = False,
        odometry: bool = False,
    ) -> None:
        super().__init__()
        require_positive(columns=columns)
        require_not_negative(bypass=bypass)
        require_positive(features=1 if features is None else features, embedding=embedding, memory=memory, state=state)
        spaces, part_configs = task.observation_space, parts or {}
        part_names = [*spaces, *["instruction", "fusion"] * task.has_missions, "memory"]
        if unknown_names := [part_name for part_name in part_configs if part_name not in part_names]:
            raise make_unknown_name_error("part of the network", unknown_names[0], part_names)

        def build_part(part_name: str, base: type, default_factory: Callable[..., Any], *arguments: Any) -> Any:
            if (block := part_configs.get(part_name)) is None:
                return default_factory(*arguments)
            return instantiate_block(
                f"network.parts.{part_name}",
                {"class_path": block} if isinstance(block, str) else block,
                base,
                *arguments,
            )

        # These two are for the data layer, which encodes the missions.
        self.goal_vectors, self.nearest_phrasing = goal_vectors if task.has_missions else None, nearest_phrasing
        self.instruction_table: InstructionTable | None = None  # indexed by `mission_index`; set by the agent
        self._learns_in_bfloat16 = bfloat16
        uses_film = fusion in ("film", "query") and task.has_missions
        if uses_film and (keypoints or features is None):
            raise UserError(
                "FiLM pools the maps itself. Set network.keypoints to false, and network.features to a width."
            )
        create_vision = partial(
            Vision,
            convolutions=convolutions,
            features=None if uses_film else features,
            normalisation=normalisation,
            keypoints=keypoints,
            bfloat16=bfloat16,
            columns=columns if uses_film else None,
            cells=cells,
            standardise=standardise,
        )
        self.vision: ObservationEncoder = build_part("image", ObservationEncoder, create_vision, spaces["image"])
        # Other image keys are fused with the goal too. Vector keys bypass the fusion and go to the memory.
        self._image_keys = [key for key, space in spaces.items() if len(space.shape) == 3 and key != "image"]
        self._vector_keys = [key for key, space in spaces.items() if len(space.shape) != 3]
        self.picture_encoders = nn.ModuleList(
            build_part(key, ObservationEncoder, create_vision, spaces[key]) for key in self._image_keys
        )
        self.number_encoders = nn.ModuleList(
            build_part(key, ObservationEncoder, FlattenEncoder, spaces[key]) for key in self._vector_keys
        )
        fused_size = sum(encoder.size for encoder in (self.vision, *self.picture_encoders))
        unfused_size = sum(encoder.size for encoder in self.number_encoders)  # type: ignore[misc]

        self.instruction: InstructionEncoder | None = None
        self.picture_fusions = nn.ModuleList()  # one per other image key with FiLM; else features are concatenated
        if task.has_missions:
            if goal_vectors is None:
                raise UserError("This task has missions, so `goal_vectors` must not be None.")
            if not goal_vectors.vocabulary:
                goal_vectors.add_to_vocabulary([task.get_example_mission()])
            instruction_class = _INSTRUCTION_ENCODERS[instruction]
            self.instruction = build_part(
                "instruction", InstructionEncoder, instruction_class, goal_vectors.width, embedding
            )
            goal_size = self.instruction.size
            if uses_film and "fusion" not in part_configs:
                encoders: list[Any] = [self.vision, *self.picture_encoders]
                self.fusion, *other_fusions = (
                    _build_film(encoder, self.instruction, features or 0, bypass, fusion == "query")
                    for encoder in encoders
                )
                self.picture_fusions.extend(other_fusions)
            else:
                self.fusion = build_part(
                    "fusion", Fusion, Concatenation if fusion == "concatenate" else Gate, fused_size, goal_size
                )
            fused_size = sum(part.size for part in (self.fusion, *self.picture_fusions))
            unfused_size += goal_size * (not self.fusion.includes_goal)
        self._last_action_size = len(task.actions) if sees_last_action else 0
        self.odometry = None
        if odometry:
            if task.turn_angle is None:
                raise UserError("network.odometry needs a navigation task, whose steps and turns have a fixed size.")
            self.odometry = Odometry(task.turn_angle)
            fused_size += self.odometry.size
        input_size = fused_size + unfused_size + self._last_action_size
        self.memory: Memory = build_part("memory", Memory, Lstm if recurrent else NoMemory, input_size, memory)
        self.encode = nn.Sequential(nn.Linear(fused_size + self.memory.size, state), nn.ReLU())
        self.attention = Attention(state)

    @property
    def size(self) -> int:
        return self.attention.size + self.memory.size

    @property
    def goal_embedding(self) -> nn.Linear:
        """The layer that maps pooled vectors to embeddings. Raises `UserError` if the network has none."""
        if self.instruction is None:
            raise UserError("This task has no missions, so it has no goal embedding to transfer.")
        return self.instruction.linear

    def get_encoder_matrices(self) -> list[Tensor]:
        """Returns the image and instruction encoders' weight matrices. Muon's large steps destabilise later layers."""
        parts: list[nn.Module] = [self.vision, self.picture_encoders]
        if self.instruction is not None:
            fusions: list[Any] = [self.fusion, *self.picture_fusions]
            parts += [self.instruction, *(layer for fusion in fusions for layer in fusion.get_encoder_layers())]
        return [layer.weight for part in parts for layer in part.modules() if isinstance(layer, nn.Linear | nn.Conv2d)]

    def embed_distinct_missions(self, observation: Observation) -> tuple[Tensor, Tensor]:
        """Returns an embedding for each distinct mission, and for each step the index of its embedding."""
        assert self.instruction is not None
        mission_ids = observation["mission_id"]
        step_indices, inverse = find_unique(mission_ids.flatten())

        def select_unique_missions(key: str) -> Tensor:
            return observation[key].flatten(0, mission_ids.dim() - 1).index_select(0, step_indices)

        if "goal_embedding" in observation:
            return select_unique_missions("goal_embedding"), inverse.view(mission_ids.shape)
        key = "mission_tokens" if self.instruction.reads_tokens else "mission"
        if self.instruction_table is None or key in observation:
            inputs = {key: select_unique_missions(key)}
        else:
            inputs = self.instruction_table.get_vectors(select_unique_missions("mission_index"))
        return self.instruction(inputs), inverse.view(mission_ids.shape)

    def embed_missions(self, observation: Observation) -> Tensor:
        """Returns the goal embedding of each step, [..., size]."""
        if (embeddings := observation.get("goal_embedding", None)) is not None:
            return embeddings
        embeddings, inverse = self.embed_distinct_missions(observation)
        return embeddings.index_select(0, inverse.flatten()).view(*inverse.shape, -1)

    def create_initial_memory(self, num_envs: int) -> Tensor:
        width = self.memory.state_size + (self.odometry.state_size if self.odometry else 0)
        return next(self.encode.parameters()).new_zeros(num_envs, width)

    def forward(self, features: Tensor, observation: Observation, memory: Tensor) -> Tensor:
        """Returns the heads' input for sequences, given their `vision` features and each one's initial `memory`."""
        odometry_features, memory, _ = self._run_odometry(observation, memory)
        features, fused, inputs = self._fuse_inputs(features, observation, odometry_features)
        with autocast_bfloat16(self._learns_in_bfloat16, features):
            return self._apply_attention(features, fused, self.memory(inputs, observation["is_init"], memory)).float()

    def step(self, observation: Observation, memory: Tensor) -> tuple[Tensor, Tensor]:
        """Returns the heads' input and the next memory, for one step of several environments."""
        odometry_features, memory, odometry_state = self._run_odometry(observation, memory)
        features, fused, inputs = self._fuse_inputs(self.vision(observation["image"]), observation, odometry_features)
        memory_output, memory = self.memory.step(inputs, observation["is_init"], memory)
        if odometry_state is not None:
            memory = torch.cat([memory, odometry_state], dim=1)
        return self._apply_attention(features, fused, memory_output), memory

    def _run_odometry(self, observation: Observation, memory: Tensor) -> tuple[Tensor | None, Tensor, Tensor | None]:
        """Returns the odometry's features, `memory` without the odometry's state, and that state after these steps."""
        if self.odometry is None:
            return None, memory, None
        odometry_features, odometry_state = self.odometry(observation, memory[:, self.memory.state_size :])
        return odometry_features, memory[:, : self.memory.state_size], odometry_state

    def _fuse_inputs(
        self, features: Tensor, observation: Observation, odometry_features: Tensor | None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Returns the attention's input, all image keys' features fused with the goal, and the memory's input."""
        other_features = [
            encoder(observation[key]) for key, encoder in zip(self._image_keys, self.picture_encoders, strict=True)
        ]
        fused = (
            torch.cat([features, *other_features], dim=-1) if other_features and not self.picture_fusions else features
        )
        inputs = [fused]
        if self.instruction is not None:
            goal = self.embed_missions(observation)
            fused = self.fusion(fused, goal)
            features = self.fusion.get_query_features(features, fused)
            if self.picture_fusions:
                other_fused = (
                    fusion(key_features, goal)
                    for fusion, key_features in zip(self.picture_fusions, other_features, strict=True)
                )
                fused = torch.cat([fused, *other_fused], dim=-1)
            inputs = [fused] if self.fusion.includes_goal else [fused, goal]
        if odometry_features is not None:
            fused, inputs = torch.cat([fused, odometry_features], dim=-1), [*inputs, odometry_features]
        if self._last_action_size:
            last_action = observation["last_action"]
            if not last_action.is_floating_point():
                last_action = torch.eye(self._last_action_size, device=fused.device)[last_action]
            inputs.append(last_action * ~observation["is_init"][..., None])
        inputs += [
            encoder(observation[key]) for key, encoder in zip(self._vector_keys, self.number_encoders, strict=True)
        ]
        return features, fused, torch.cat(inputs, dim=-1)

    def _apply_attention(self, features: Tensor, fused: Tensor, memory_output: Tensor) -> Tensor:
        state = self.encode(torch.cat([fused, memory_output], dim=-1))
        return torch.cat([self.attention(state, features), memory_output], dim=-1)
