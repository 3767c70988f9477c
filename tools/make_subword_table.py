"""Writes the tokenizer and the quantised embedding table of `SubwordEncoder`. Stored agents depend on both files."""

import numpy as np
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file
from tokenizers import Tokenizer

from lgrl.goals.subword import TABLE_PATH, TOKENIZER_PATH

MODEL, REVISION = "minishlab/potion-base-8M", "bf8b056651a2c21b8d2565580b8569da283cab23"

if __name__ == "__main__":
    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json", revision=REVISION))
    tokenizer.post_processor = None  # it would add [CLS] and [SEP]
    tokenizer.save(str(TOKENIZER_PATH), pretty=False)
    vectors = load_file(hf_hub_download(MODEL, "model.safetensors", revision=REVISION))["embeddings"]
    scales = np.abs(vectors).max(axis=1, keepdims=True) / 127
    np.savez(TABLE_PATH, codes=np.rint(vectors / scales).astype(np.int8), scales=scales)
