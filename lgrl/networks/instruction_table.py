"""The instructions in use, as rows of padded token ids, from which a batch's vectors are looked up on its device."""

import hashlib
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from lgrl.errors import UserError
from lgrl.networks.shapes import assign_in_place, is_host_readable, resolve_size

_PADDING_TOKEN = 0  # its vector is zero


class InstructionTable:
    """A row's key is its mission id. Tokens with equal vectors share a token id, and a pooled vector is one token.

    `retain` renumbers the rows. So any state that outlives a batch stores mission ids, which are never reassigned.
    """

    def __init__(self, width: int, holds_tokens: bool) -> None:
        self._stores_tokens = holds_tokens
        self._index = np.zeros((2, 0), np.int64)  # the mission ids in ascending order, and the row of each
        self._padded_index: Tensor | None = None  # a copy of `_index` with spare entries, for static shapes
        self._token_ids = torch.zeros(1, 1, dtype=torch.int64)  # [row, token], with spare rows at the end
        self._token_vectors = torch.zeros(1, width)  # [token id, width], also with spare rows
        self._token_id_by_digest: dict[bytes, int] = {}

    def __deepcopy__(self, _: Any) -> Self:
        """Copies of a network, such as a target network, share the table."""
        return self

    def __len__(self) -> int:
        return self._index.shape[1]

    @property
    def mission_ids(self) -> np.ndarray:
        return self._index[0]

    @property
    def row_length(self) -> int:
        """The number of tokens to which static shapes pad each instruction."""
        return self._token_ids.shape[1]

    @torch.inference_mode(False)
    def widen_rows(self, row_length: int) -> None:
        if row_length > self.row_length:
            self._token_ids = nn.functional.pad(
                self._token_ids, (0, row_length - self.row_length), value=_PADDING_TOKEN
            )

    def contains(self, mission_ids: np.ndarray) -> np.ndarray:
        if not len(self):
            return np.zeros(mission_ids.shape, bool)
        return self.mission_ids.take(self.mission_ids.searchsorted(mission_ids), mode="clip") == mission_ids

    @torch.inference_mode(False)
    def add(self, instructions: Mapping[int, np.ndarray]) -> None:
        """`instructions` maps mission ids that have no row to their vectors, [token, width]."""
        known_tokens, new_vectors = self._token_id_by_digest, []
        first_row, first_token_id = len(self), len(known_tokens) + 1
        row_length = max(self.row_length, *map(len, instructions.values()))
        rows = np.full((len(instructions), row_length), _PADDING_TOKEN, np.int64)
        for row, vectors in zip(rows, instructions.values(), strict=True):
            for position, vector in enumerate(vectors):
                if (digest := hashlib.sha1(vector.tobytes(), usedforsecurity=False).digest()) not in known_tokens:
                    known_tokens[digest] = len(known_tokens) + 1
                    new_vectors.append(vector)
                row[position] = known_tokens[digest]
        self.widen_rows(row_length)
        self._token_ids = _write_rows(self._token_ids, first_row, rows)
        if new_vectors:
            self._token_vectors = _write_rows(self._token_vectors, first_token_id, np.stack(new_vectors))
        entries = np.array(sorted(zip(instructions, range(first_row, first_row + len(rows)), strict=True))).T
        self._set_index(_insert_sorted(self._index, entries))

    @torch.inference_mode(False)
    def retain(self, mission_ids: np.ndarray) -> None:
        """Deletes the rows of all other missions, and the token vectors that only those used."""
        retained_ids, old_rows = self._index[:, np.isin(self.mission_ids, mission_ids)]
        rows = self._token_ids.cpu().numpy()[old_rows]
        used_tokens = np.union1d(rows, [_PADDING_TOKEN])
        digests, device = list(self._token_id_by_digest), self._token_ids.device  # in the order of their token ids
        self._set_index(np.stack([retained_ids, np.arange(len(retained_ids))]))
        self._token_ids = _write_rows(self._token_ids, 0, used_tokens.searchsorted(rows))
        self._token_vectors[: len(used_tokens)] = self._token_vectors[torch.from_numpy(used_tokens).to(device)]
        self._token_id_by_digest = {digests[old - 1]: new for new, old in enumerate(used_tokens[1:].tolist(), 1)}

    def _set_index(self, index: np.ndarray) -> None:
        self._index = index
        if self._padded_index is not None:
            self._upload_index(self._padded_index.device)

    @torch.inference_mode(False)
    def _upload_index(self, device: torch.device) -> Tensor:
        """It overwrites the previous copy if it can, so that a CUDA graph reads the new entries."""
        padded, previous = torch.zeros(2, len(self._token_ids) + 1, dtype=torch.int64), self._padded_index
        padded[0], padded[:, : len(self)] = torch.iinfo(torch.int64).max, torch.from_numpy(self._index)
        self._padded_index = assign_in_place(previous, padded.to(device))
        return self._padded_index

    def get_layout(self) -> tuple[Any, ...]:
        """Returns the addresses and shapes of its tensors. A CUDA graph is valid as long as they are unchanged."""
        tensors = self._padded_index, self._token_ids, self._token_vectors
        return tuple((tensor.data_ptr(), tensor.shape) for tensor in tensors if tensor is not None)

    def find_rows(self, mission_ids: Tensor) -> Tensor:
        """Returns the row index of each mission id. On the CPU, raises `UserError` for an id that has no row."""
        if not is_host_readable(mission_ids):
            if (index := self._padded_index) is None or index.device != mission_ids.device:
                index = self._upload_index(mission_ids.device)
            return index[1][torch.searchsorted(index[0], mission_ids.contiguous())]
        sorted_ids, rows = torch.from_numpy(self._index).unbind()
        positions = torch.searchsorted(sorted_ids, mission_ids.contiguous()).clamp(max=len(self) - 1)
        if not (len(self) and torch.equal(sorted_ids[positions], mission_ids)):
            raise make_unknown_mission_error(int(mission_ids[~torch.isin(mission_ids, sorted_ids)][0]))
        return rows[positions]

    def get_vectors(self, row_indices: Tensor) -> dict[str, Tensor]:
        """Returns the instruction encoder's input for these rows. The table moves to the accelerator that reads it."""
        if not row_indices.is_cpu and self._token_ids.device != row_indices.device:
            with torch.inference_mode(False):
                self._token_ids = self._token_ids.to(row_indices.device)
                self._token_vectors = self._token_vectors.to(row_indices.device)
        token_ids = self._token_ids.index_select(0, row_indices.flatten().to(self._token_ids.device))
        length = resolve_size((token_ids != _PADDING_TOKEN).any(dim=0).sum(), token_ids.shape[1])
        vectors = self._token_vectors.index_select(0, token_ids[:, :length].flatten())
        return self.to_encoder_input(vectors.view(*row_indices.shape, length, vectors.shape[1]).to(row_indices.device))

    def to_encoder_input(self, vectors: Tensor) -> dict[str, Tensor]:
        """`vectors` is [..., token, width], padded with zeros."""
        return {"mission_tokens": vectors} if self._stores_tokens else {"mission": vectors[..., 0, :]}


def make_unknown_mission_error(mission_id: int) -> UserError:
    return UserError(
        f"The instruction table has no row for mission_id {mission_id}. "
        "A method that stores mission ids between batches must return them from get_mission_ids()."
    )


def _write_rows(destination: Tensor, start: int, rows: np.ndarray) -> Tensor:
    """Returns `destination` with `rows` written at `start`. If they do not fit, its length is at least doubled."""
    if (end := start + len(rows)) > len(destination):
        destination = nn.functional.pad(destination, (0, 0, 0, max(end - len(destination), len(destination))))
    destination[start:end] = torch.from_numpy(rows)
    return destination


def _insert_sorted(index: np.ndarray, entries: np.ndarray) -> np.ndarray:
    """Merges two [2, count] arrays that are sorted by their first row. Row by row is faster than with `axis`."""
    positions = index[0].searchsorted(entries[0])
    return np.stack([np.insert(old, positions, new) for old, new in zip(index, entries, strict=True)])
