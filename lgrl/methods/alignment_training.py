"""Trains the two halves of an `AlignedEncoder` by supervised learning."""

import random
from collections.abc import Callable, Iterable, Sequence
from itertools import batched

import torch
from torch import Tensor, nn

from lgrl.goals import GoalEncoder
from lgrl.networks.aligned_encoder import AlignedEncoder, encode_unit_tokens
from lgrl.networks.goal_parser import GoalEmbedder

PARSER_BATCH_SIZE, EMBEDDER_BATCH_SIZE = 64, 128
_PARSER_LEARNING_RATE, _EMBEDDER_LEARNING_RATE = 3e-3, 3e-3
_TOKEN_NOISE = 0.5  # the expected length of the noise that is added to a token's vector, whose own length is 1
_NOISE_ROWS = 4096
_LABEL_SMOOTHING = 0.02


def train_parser(
    encoder: AlignedEncoder, texts: Sequence[str], labels: Tensor, rng: random.Random, on_step: Callable[[], object]
) -> None:
    """Make one pass over `texts`, whose labels are [text, column]."""
    vectors, token_ids = _index_tokens(encoder.token_encoder, texts)
    order = sorted(range(len(texts)), key=lambda index: len(token_ids[index]) + 6 * rng.random())  # less padding
    batches = [list(batch) for batch in batched(order, PARSER_BATCH_SIZE, strict=False)]
    rng.shuffle(batches)
    noise = torch.randn(_NOISE_ROWS, vectors.shape[1]) * _TOKEN_NOISE / vectors.shape[1] ** 0.5

    def compute_loss(indices: list[int]) -> Tensor:
        length, batch_labels = max(len(token_ids[index]) for index in indices), labels[indices]
        ids = torch.tensor([token_ids[index] + [0] * (length - len(token_ids[index])) for index in indices])
        tokens = nn.functional.embedding(ids, vectors)
        tokens += nn.functional.embedding(torch.randint_like(ids, _NOISE_ROWS), noise)
        losses = [
            nn.functional.cross_entropy(logits, targets, reduction="none", label_smoothing=_LABEL_SMOOTHING)
            for logits, targets in zip(encoder.parser(tokens, (ids > 0).float()), batch_labels.T, strict=True)
        ]
        return (torch.stack(losses, dim=1) * encoder.embedder.field_masks[batch_labels[:, 0]]).sum() / len(indices)

    _minimise_loss(encoder.parser, _PARSER_LEARNING_RATE, len(batches), map(compute_loss, batches), on_step)


def train_embedder(embedder: GoalEmbedder, labels: Tensor, embeddings: Tensor, step_count: int) -> None:
    """Regress `embeddings` on `labels`. A label that occurs several times gets the mean of its embeddings."""
    mean, deviation = embeddings.mean(dim=0), embeddings.std(dim=0, correction=0).mean().clamp(min=1e-6)
    targets = (embeddings - mean) / deviation
    batches = torch.randint(len(labels), (step_count, EMBEDDER_BATCH_SIZE))
    losses = (nn.functional.mse_loss(embedder(labels[indices]), targets[indices]) for indices in batches)
    _minimise_loss(embedder, _EMBEDDER_LEARNING_RATE, step_count, losses, lambda: None)
    with torch.no_grad():
        embedder.output.weight.mul_(deviation)
        embedder.output.bias.mul_(deviation).add_(mean)


def _minimise_loss(
    module: nn.Module, learning_rate: float, step_count: int, losses: Iterable[Tensor], on_step: Callable[[], object]
) -> None:
    parameters = list(module.parameters())
    optimizer = torch.optim.AdamW(parameters, learning_rate, betas=(0.9, 0.98), weight_decay=0.05, fused=True)
    for step, loss in enumerate(losses):
        progress = (step + 0.5) / step_count
        optimizer.param_groups[0]["lr"] = learning_rate * min(20 * progress, 1 - progress)
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(parameters, 1.0, foreach=True)
        optimizer.step()
        on_step()


def _index_tokens(encoder: GoalEncoder, texts: Sequence[str]) -> tuple[Tensor, list[list[int]]]:
    """Return a table of token vectors, whose row 0 is padding, and each text's rows. Each word is encoded once."""
    words = list(dict.fromkeys(word for text in texts for word in text.split()))
    word_tokens, rows_by_word, row_count = encode_unit_tokens(encoder, words), {}, 1
    for word, tokens in zip(words, word_tokens, strict=True):
        rows_by_word[word] = range(row_count, row_count := row_count + len(tokens))
    vectors = torch.cat([torch.zeros_like(word_tokens[0][:1]), *word_tokens])
    return vectors, [[row for word in text.split() for row in rows_by_word[word]] for text in texts]
