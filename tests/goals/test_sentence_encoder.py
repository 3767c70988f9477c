"""Text over the model's token limit, static-embedding models, and load errors."""

import numpy as np
import pytest
import torch
from huggingface_hub import constants
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import StaticEmbedding
from tokenizers import Tokenizer, models, pre_tokenizers

from lgrl.errors import UserError
from lgrl.files import to_yaml
from lgrl.goals import SentenceEncoder
from lgrl.training.loading import open_run

LONG_PREFIX = "! " * 260  # all-MiniLM-L6-v2 reads 256 tokens
TOKEN_IDS = {"[UNK]": 0, "red": 1, "blue": 2, "box": 3}
EMBEDDINGS = np.float32([[0, 0, 0], [3, 0, 0], [0, 3, 0], [0, 0, 3]])


@pytest.mark.parametrize("prefix", [LONG_PREFIX, "!" * 260], ids=["words", "no spaces"])
def test_text_after_the_token_limit_changes_the_vectors(prefix):
    encoder = SentenceEncoder(in_context=True)
    texts = [f"{prefix}bed", f"{prefix}toaster"]
    assert np.linalg.norm(np.subtract(*encoder.encode(texts))) > 0.1
    assert len(encoder.encode_tokens(texts)[0]) == 261 + 2 * 2  # two chunks, each with two special tokens


def test_text_at_the_token_limit_is_encoded_in_one_pass():
    encoder, text = SentenceEncoder(in_context=True), "! " * 253 + "bed"
    assert [len(tokens) for tokens in encoder.encode_tokens([text, f"! {text}"])] == [256, 255 + 2 * 2]


def test_checkpoint_with_a_truncated_texts_vector_loads_and_encodes_new_sentences(run_lgrl, tmp_path):
    text, encoder = f"{LONG_PREFIX}tree", SentenceEncoder()
    (tmp_path / "phrasings.yaml").write_text(to_yaml({"tree": [text]}))
    command = ["fit", "-c", "encoder/sentence", "--phrasings", tmp_path / "phrasings.yaml", "--steps", 32]
    command += ["--data.num_envs", 2, "--data.validation_episodes", 1, "--data.test_episodes", 1]
    command += ["--network.nearest_phrasing", "true"]
    run_lgrl(*command, "--run_dir", run_directory := tmp_path / "run")
    checkpoint = torch.load(path := run_directory / "checkpoints/best.ckpt")
    vectors = checkpoint["lgrl"]["vectors"]
    expected = vectors[text].numpy()
    truncated = encoder.encode(["! " * 254])[0] - encoder.centre()
    vectors[text] = torch.from_numpy(truncated / np.linalg.norm(truncated))
    torch.save(checkpoint, path)
    assert np.linalg.norm(expected - vectors[text].numpy()) > 0.1

    missions = open_run(run_directory).agent.missions
    assert missions.resolve_instruction("Get the furniture please") == "Get the furniture"
    assert torch.equal(missions.get_pooled_vectors([text])[0], vectors[text])


@pytest.fixture(params=["directory", "hub cache"])
def static_model(request, tmp_path, monkeypatch):
    """Return the name of a static-embedding model, and the directory with its files."""
    tokenizer = Tokenizer(models.WordLevel(TOKEN_IDS, unk_token="[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.enable_truncation(2)
    name = str(directory := tmp_path / "model")
    if request.param == "hub cache":
        name, repository, revision = f"local/{tmp_path.name}", tmp_path / f"models--local--{tmp_path.name}", "0" * 40
        directory = repository / "snapshots" / revision
        (repository / "refs").mkdir(parents=True)
        (repository / "refs/main").write_text(revision)
    monkeypatch.setenv("SENTENCE_TRANSFORMERS_HOME", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    model = SentenceTransformer(modules=[StaticEmbedding(tokenizer, EMBEDDINGS)], device="cpu")
    model.save(str(directory), create_model_card=False)
    return name, directory


def test_static_embedding_model_returns_pooled_and_token_vectors(static_model):
    for in_context in (False, True):
        encoder = SentenceEncoder(static_model[0], in_context)
        assert encoder.encode(["red", "red box", "red blue box"]).tolist() == [[3, 0, 0], [1.5, 0, 1.5], [1, 1, 1]]
        np.testing.assert_array_equal(encoder.encode_tokens(["box red blue"])[0], EMBEDDINGS[[3, 1, 2]])
    with pytest.raises(UserError, match="no vector for any token of 'xyzzy'"):
        encoder.encode(["xyzzy"])


@pytest.mark.parametrize(("filename", "cause"), [("model.safetensors", "SafetensorError"), ("modules.json", "JSON")])
def test_corrupt_model_is_not_reported_as_a_missing_download(filename, cause, static_model):
    name, directory = static_model
    (directory / filename).write_text("damaged")
    with pytest.raises(UserError, match=f"is on this machine, but cannot be loaded. {cause}"):
        SentenceEncoder(name).encode(["red"])


def test_uncached_model_is_reported_as_a_missing_download(tmp_path, monkeypatch):
    monkeypatch.setenv("SENTENCE_TRANSFORMERS_HOME", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(UserError, match=r"not on this machine.*hf download local/absent"):
        SentenceEncoder("local/absent").encode(["red"])
