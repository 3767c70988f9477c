"""Alignment: after RL, trains an instruction encoder on text alone, so that every wording of a goal acts alike."""

import math
import sys
import time
from collections.abc import Iterable
from functools import cached_property
from itertools import batched
from pathlib import Path

import torch
from torch import Tensor

from lgrl.errors import UserError, require_fraction, require_not_negative, require_positive
from lgrl.goals import GoalEncoder, SentenceEncoder, SubwordEncoder
from lgrl.methods.alignment_data import AlignmentData
from lgrl.methods.alignment_training import PARSER_BATCH_SIZE, train_embedder, train_parser
from lgrl.methods.method import Host, Method
from lgrl.networks.aligned_encoder import AlignedEncoder, encode_unit_tokens
from lgrl.progress_bar import UnmonitoredBar

_SENTENCES_PER_GOAL, _MIN_SENTENCES, _MAX_SENTENCES = 1200, 30_000, 200_000
_MAX_EPISODES = 12_000
_MIN_EMBEDDER_STEPS, _SENTENCES_PER_EMBEDDER_STEP = 200, 60
_TEACHER_BATCH_SIZE = 512
_BAR_FORMAT = "Aligning {percentage:3.0f}%|{bar}| {remaining} left"


class Paraphrase(Method):
    """The run ends with an instruction encoder that reads freely worded sentences. It does not affect RL.

    Args:
        corpus: Your own corpus file. By default, the task's built-in one.
        sentence_count: How many sentences to train on. By default 1,200 a goal, and from 30,000 to 200,000 in all.
        typo_probability: The share of those that get a typo.
        zero_shot: Leave out every sentence that has a word of the task's held-out wordings.
        model: A sentence-transformers model, whose word vectors replace the built-in subword table.
        seed: The seed of the sentences and of the initial weights.
    """

    is_capturable = True

    def __init__(
        self,
        corpus: str | None = None,
        sentence_count: int | None = None,
        typo_probability: float = 0.15,
        zero_shot: bool = False,
        model: str | None = None,
        seed: int = 0,
    ) -> None:
        super().__init__()
        require_positive(sentence_count=1 if sentence_count is None else sentence_count)
        require_fraction(typo_probability=typo_probability)
        require_not_negative(seed=seed)
        self._corpus, self._sentence_count, self._typo_probability = corpus, sentence_count, typo_probability
        self._is_zero_shot, self._seed = zero_shot, seed
        self.token_encoder: GoalEncoder = SubwordEncoder() if model is None else SentenceEncoder(model)

    def setup(self, host: Host) -> None:
        if host.missions is None:
            raise UserError("This task has no missions, so there is nothing to paraphrase.")
        if (corpus := self._corpus or host.task.paraphrase_corpus) is None:
            raise UserError(
                "There is no built-in corpus for this task's missions. Give your own with "
                "--methods.paraphrase.corpus FILE, or for lgrl align with --corpus FILE."
            )
        self._host, self._missions, self._corpus_source = host, host.missions, corpus

    @cached_property
    def _data(self) -> AlignmentData:
        episode_count = min(self._sentence_count or _MAX_EPISODES, _MAX_EPISODES)
        return AlignmentData(self._host.task, self._corpus_source, episode_count, self._seed)

    def validate_inputs(self) -> None:
        """Raise `UserError` if the corpus or an encoder would fail. `setup` cannot: a stored run needs neither."""
        texts = [text for _, text in self._data.missions]
        with torch.random.fork_rng([]):
            self.token_encoder.encode_tokens(texts[:1])
        if self._host.task.targets:
            self._missions.encode_texts(texts)

    def train_encoder(self, shows_progress: bool) -> AlignedEncoder:
        """Return an encoder that is aligned with the agent's current weights."""
        data, start_time = self._data, time.perf_counter()
        default_count = _SENTENCES_PER_GOAL * len({goal for goal, _ in data.missions})
        count = self._sentence_count or min(max(default_count, _MIN_SENTENCES), _MAX_SENTENCES)
        embedder_steps = max(count // _SENTENCES_PER_EMBEDDER_STEP, _MIN_EMBEDDER_STEPS)
        texts, labels = data.sample_sentences(count, self._typo_probability, self._is_zero_shot)
        embeddings = self._embed_own_wordings()
        # A sentence without a goal gets the mean embedding.
        no_goal_count = len(embeddings) // 50 + 1
        mission_labels = torch.tensor(data.get_mission_labels() + [data.no_goal_label] * no_goal_count)
        embeddings = torch.cat([embeddings, embeddings.mean(dim=0).expand(no_goal_count, -1)])
        with torch.random.fork_rng([]):
            token_width = encode_unit_tokens(self.token_encoder, texts[:1])[0].shape[1]
            torch.default_generator.manual_seed(self._seed)
            encoder = AlignedEncoder(self.token_encoder, data.schema, token_width, embeddings.shape[1])
            train_embedder(encoder.embedder, mission_labels, embeddings, embedder_steps)
            with _create_progress_bar(math.ceil(count / PARSER_BATCH_SIZE), shows_progress) as bar:
                train_parser(encoder, texts, labels, data.rng, bar.update)
        encoder.provenance = {
            "corpus": Path(self._corpus_source).name,
            "sentence_count": count,
            "zero_shot": self._is_zero_shot,
            "seconds": round(time.perf_counter() - start_time, 1),
        }
        return encoder.requires_grad_(False)

    @torch.no_grad()
    def _embed_own_wordings(self) -> Tensor:
        instruction_encoder = self._host.network.instruction
        assert instruction_encoder is not None and self._missions.aligned_encoder is None
        device, embeddings = self._host.network.create_initial_memory(1).device, []
        for missions in batched(self._data.missions, _TEACHER_BATCH_SIZE, strict=False):
            inputs = self._missions.encode_texts([text for _, text in missions])
            embeddings.append(instruction_encoder({key: values.to(device) for key, values in inputs.items()}))
        return torch.cat(embeddings).float().cpu()


def find_paraphrase_method(methods: Iterable[Method]) -> Paraphrase | None:
    return next((method for method in methods if isinstance(method, Paraphrase)), None)


def _create_progress_bar(step_count: int, is_enabled: bool) -> UnmonitoredBar:
    """A log file gets an update every 30 seconds."""
    interval = 0.1 if sys.stderr.isatty() else 30
    return UnmonitoredBar(total=step_count, bar_format=_BAR_FORMAT, mininterval=interval, disable=not is_enabled)
