"""Exports the step from a sentence's token ids to the policy's `mission` input."""

from pathlib import Path

import torch
from tokenizers import Tokenizer
from torch import Tensor, nn

from lgrl.analysis.program_files import save_program
from lgrl.data import Missions
from lgrl.files import write_text
from lgrl.goals.subword import PADDING_ID, TOKENIZER_PATH, SubwordEncoder, load_table
from lgrl.networks.aligned_encoder import AlignedEncoder


class _TextEncoder(nn.Module):
    codes: Tensor
    scales: Tensor

    def __init__(self, aligned_encoder: AlignedEncoder | None) -> None:
        super().__init__()
        self.aligned_encoder = aligned_encoder
        for name, array in zip(("codes", "scales"), load_table(), strict=True):
            self.register_buffer(name, torch.from_numpy(array))

    def forward(self, token_ids: Tensor) -> Tensor:
        mask = (token_ids != PADDING_ID).float()
        tokens = self.codes[token_ids].float() * self.scales[token_ids]
        if self.aligned_encoder is None:
            return nn.functional.normalize((tokens * mask[..., None]).sum(dim=1), dim=-1)
        return self.aligned_encoder(nn.functional.normalize(tokens, dim=-1), mask)


def export_text_encoder(missions: Missions, policy_path: Path) -> tuple[Path, Path] | None:
    """Write the encoder and its tokenizer beside the policy. Return None if the agent needs a language model."""
    if missions.aligned_encoder:
        can_export = isinstance(missions.aligned_encoder.token_encoder, SubwordEncoder)
    else:
        can_export = missions.vectors.space == SubwordEncoder().space
        can_export &= not (missions.reads_tokens or missions.uses_nearest)
    if not can_export:
        return None
    encoder_path, tokenizer_path = map(policy_path.with_suffix, (f".text{policy_path.suffix}", ".tokenizer.json"))
    inputs = {"token_ids": torch.ones(2, 5, dtype=torch.int64)}
    dynamic_shapes = ({0: torch.export.Dim("batch"), 1: torch.export.Dim("token")},)
    save_program(_TextEncoder(missions.aligned_encoder), inputs, dynamic_shapes, ["mission"], encoder_path)
    tokenizer = Tokenizer.from_file(str(TOKENIZER_PATH))
    tokenizer.enable_padding(pad_id=PADDING_ID)
    write_text(tokenizer_path, tokenizer.to_str())
    return encoder_path, tokenizer_path
