"""Real vectors for the search benchmarks, as float32 in a random order. They are made once, and kept in a cache.

Fashion-MNIST comes from Debian's package `dataset-fashion-mnist`, and the sentence model from Hugging Face.
"""

import functools
import gzip
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

FASHION = Path("/usr/share/datasets/fashion-mnist")
CACHE = Path(tempfile.gettempdir(), "nearkin-vectors")
SENTENCE_MODEL = "Xenova/all-MiniLM-L6-v2"
WORDS_PER_PASSAGE = 16


def fashion(_):
    parts = [gzip.decompress((FASHION / f"{part}-images-idx3-ubyte.gz").read_bytes()) for part in ("train", "t10k")]
    return np.vstack([np.frombuffer(part, np.uint8, offset=16).reshape(-1, 784) for part in parts]) / 255


def fashion_components(folder):
    from sklearn.decomposition import PCA

    return PCA(50, random_state=0).fit_transform(fashion(folder))


def table(file, separator, target, folder):
    """Numbers standardised, and categories one-hot."""
    frame = pd.read_csv(folder / file, sep=separator).drop(columns=target)
    numbers = frame.select_dtypes("number")
    categories = pd.get_dummies(frame.drop(columns=numbers.columns))
    return np.hstack([(numbers - numbers.mean()) / numbers.std(), categories], dtype=float)


def sentences(folder):
    """Embeddings, of length 1, of the Reuters stories cut into short passages."""
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from tokenizers import Padding, Tokenizer

    tokenizer = Tokenizer.from_file(hf_hub_download(SENTENCE_MODEL, "tokenizer.json")).compile()
    model = onnxruntime.InferenceSession(hf_hub_download(SENTENCE_MODEL, "onnx/model.onnx"))
    stories = pd.concat(
        pd.read_csv(folder / f"r8_{part}.tsv.gz", sep="\t", header=None)[1] for part in ("train", "test")
    )
    passages = {
        " ".join(words[start : start + WORDS_PER_PASSAGE])
        for words in stories.str.split()
        for start in range(0, len(words), WORDS_PER_PASSAGE)
    }
    embeddings = []
    for batch in np.array_split(sorted(sorted(passages), key=len), len(passages) // 64):
        encoded = tokenizer.encode_batch(batch.tolist(), padding=Padding())
        ids, mask = np.array([each.ids for each in encoded]), np.array([each.attention_mask for each in encoded])
        tokens = model.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids})[0]
        embeddings.append((tokens * mask[..., None]).sum(axis=1))
    embeddings = np.vstack(embeddings)
    return embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True)


SETS = {
    "Diamonds": functools.partial(table, "diamonds.csv.gz", ",", "price"),
    "Bank": functools.partial(table, "bank-full.csv.gz", ";", "y"),
    "Fashion-MNIST, 50 components": fashion_components,
    "Sentence embeddings": sentences,
    "Fashion-MNIST": fashion,
}


def load(name, folder):
    path = CACHE / f"{name}.npy"
    if not path.exists():
        CACHE.mkdir(exist_ok=True)
        np.save(path, np.random.default_rng(0).permutation(SETS[name](folder).astype(np.float32)))
    return np.load(path)
