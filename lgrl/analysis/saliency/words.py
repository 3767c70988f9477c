"""Attributes an agent's output to the words of its instruction."""

from dataclasses import replace
from itertools import compress

import numpy as np
import torch
from captum.attr import FeatureAblation
from torch import Tensor

from lgrl.analysis.saliency.attribution import AttributionTarget, get_context_tensors
from lgrl.analysis.saliency.recording import RecordedEpisodes, replay_episodes
from lgrl.goals.words import COMMAND_WORDS, split_words
from lgrl.training.build import Run


def has_word_tokens(run: Run) -> bool:
    missions = run.agent.missions
    return bool(missions and (missions.aligned_encoder or (missions.reads_tokens and run.encoder().has_meaning)))


def compute_word_shares(
    run: Run, attribution_target: AttributionTarget, episode: RecordedEpisodes
) -> list[tuple[str, float]]:
    """Returns each word's share of the change in the output, over the episode's frames, when it is ablated.

    The agent's memory is recomputed for each ablated sentence. Gradients would be uninformative, as the instruction
    encoders normalise each token's vector.
    """
    words, original_inputs = str(episode.instruction[0]).split(), replay_episodes(run, episode)
    assert run.agent.missions is not None

    def compute_output(word_mask: Tensor) -> Tensor | None:
        sentence = " ".join(compress(words, word_mask[0].tolist()))
        if COMMAND_WORDS.issuperset(split_words(sentence)):  # word vectors cannot encode it: it has no content word
            return torch.zeros(len(episode.step))
        inputs = replace(
            replay_episodes(run, episode, sentence), action=original_inputs.action, target=original_inputs.target
        )
        return attribution_target(inputs.observation["image"], *get_context_tensors(inputs))

    with run.agent.missions.override_nearest(uses_nearest=False):
        changes = FeatureAblation(compute_output).attribute(torch.ones(1, len(words)))  # [frame, word]
    magnitudes = np.abs(changes.numpy()).sum(axis=0)
    return list(zip(words, (magnitudes / max(magnitudes.sum(), 1e-12)).tolist(), strict=True))
