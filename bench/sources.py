"""Where the built-in data sets come from. The quality gate's limits hold for exactly these recipes."""

import gzip
import hashlib
import itertools
import urllib.request
import zlib
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from http.client import HTTPException
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .common import ROOT, BenchError
from .processes import output_of

Array = NDArray[Any]
Labelled = tuple[Array, Array]

DIGITS = ROOT / "examples" / "digits.csv"
SIDE = 28
TEXT_MODEL, TEXT_BATCH = "Xenova/all-MiniLM-L6-v2", 128


# Where the four gzipped IDX files are, and the SHA-256 of all their pixels and then all their labels.
IMAGE_SETS = {
    "mnist": (
        "https://ossci-datasets.s3.amazonaws.com/mnist",
        "c2069063c1105f2bf96266aef1ff68c6e13bdda7a54e37bf19c16f1db24efc83",
    ),
    "fashion": (
        "https://github.com/zalandoresearch/fashion-mnist/raw/master/data/fashion",
        "2cbc59191665e1ba3f2494648f17edac5974f748ab89fb2ae05597d658161f54",
    ),
}


def download_idx(url: str) -> bytes:
    try:
        with urllib.request.urlopen(url, timeout=60) as response:
            content = gzip.decompress(response.read())
        dimensions = content[3]
    except (OSError, HTTPException, EOFError, IndexError, zlib.error) as error:
        raise BenchError(f"cannot download {url}: {error}; supply the data with --data DIR") from error
    return content[4 + 4 * dimensions :]


def download_images(url: str, sha256: str) -> Labelled:
    pixels, labels = (
        b"".join(download_idx(f"{url}/{split}-{kind}-ubyte.gz") for split in ("train", "t10k"))
        for kind in ("images-idx3", "labels-idx1")
    )
    if hashlib.sha256(pixels + labels).hexdigest() != sha256:
        raise BenchError(f"the files at {url} have the wrong checksum")
    table = np.frombuffer(pixels, np.uint8).astype(np.float32).reshape(len(labels), -1)
    return table / 255, np.frombuffer(labels, np.uint8)


def shifted(table: Array, labels: Array, reach: tuple[int, int] = (1, 2)) -> Labelled:
    """Every image at each offset within `reach`, on the originals' 50 principal axes, shuffled."""
    centre = table.mean(axis=0)
    _, eigenvectors = np.linalg.eigh((table - centre).T @ (table - centre))
    basis = np.flip(eigenvectors, axis=1)[:, :50]
    copies = []
    for shift in itertools.product(*(range(-pixels, pixels + 1) for pixels in reach)):
        moved = np.roll(table.reshape(-1, SIDE, SIDE), shift, axis=(1, 2))
        copies.append((moved.reshape(table.shape) - centre) @ basis)
    shuffle = np.random.default_rng(0).permutation(len(copies) * len(table))
    return np.vstack(copies)[shuffle], labels[shuffle % len(table)]


def enlarged(table: Array, labels: Array) -> Labelled:
    """The first 1,500 images at five times the size, with noise: more columns than rows."""
    count = 1500
    large = np.kron(table[:count].reshape(count, SIDE, SIDE), np.ones((1, 5, 5))).reshape(count, -1)
    return large + 0.1 * np.random.default_rng(0).standard_normal(large.shape), labels[:count]


def blobs(count: int) -> Labelled:
    clusters, columns = 20, 50
    random = np.random.default_rng(0)
    membership = random.integers(clusters, size=count)
    means = random.uniform(-10, 10, size=(clusters, columns)).astype(np.float32)
    table = random.standard_normal((count, columns), dtype=np.float32)
    table += means[membership]
    return table, membership


def random_subset(lines: list[str], count: int, kind: str) -> list[str]:
    """The start of one fixed shuffle, so that a smaller data set is the first rows of a larger one."""
    if count > len(lines):
        raise BenchError(f"there are only {len(lines)} {kind}, not {count}")
    return [lines[line] for line in np.random.default_rng(0).permutation(len(lines))[:count]]


def digits() -> Labelled:
    header = DIGITS.read_text().partition("\n")[0].split(",")
    cells = np.loadtxt(DIGITS, delimiter=",", skiprows=1)
    return np.delete(cells, header.index("digit"), axis=1), cells[:, header.index("digit")]


def package_summaries(index: str) -> list[tuple[str, str]]:
    """The (summary, section) of each stanza of a Debian package index that has both."""
    packages = []
    for stanza in index.split("\n\n"):
        fields = {name: value for name, _, value in (line.partition(": ") for line in stanza.splitlines())}
        if "Description" in fields and "Section" in fields:
            packages.append((fields["Description"], fields["Section"]))
    return packages


def sentence_vectors(sentences: list[str]) -> Array:
    """The mean of the model's token vectors."""
    try:
        from huggingface_hub import hf_hub_download
        from onnxruntime import InferenceSession
        from tokenizers import Tokenizer

        files = [hf_hub_download(TEXT_MODEL, name) for name in ("tokenizer.json", "onnx/model.onnx")]
    except (ImportError, OSError) as error:
        raise BenchError(
            f"sentence vectors need the bench-text packages and {TEXT_MODEL}: {error}"
        ) from error
    tokenizer, session = Tokenizer.from_file(files[0]), InferenceSession(files[1])
    # Sentences of one length share a batch, so that nothing is padded.
    tokenizer.no_padding()
    tokens = [encoding.ids for encoding in tokenizer.encode_batch(sentences)]
    by_length = defaultdict(list)
    for row, ids in enumerate(tokens):
        by_length[len(ids)].append(row)
    vectors = np.zeros((len(sentences), 384), np.float32)
    for rows in by_length.values():
        for first in range(0, len(rows), TEXT_BATCH):
            batch = rows[first : first + TEXT_BATCH]
            given = np.array([tokens[row] for row in batch], np.int64)
            feed = {"input_ids": given, "attention_mask": given * 0 + 1, "token_type_ids": given * 0}
            vectors[batch] = session.run(None, feed)[0].mean(axis=1)
    return vectors


def text() -> Labelled:
    packages = package_summaries(output_of("apt-cache", "dumpavail") or "")
    if not packages:
        raise BenchError("text needs Debian's package index (apt-get update), or text.npy in --data DIR")
    summaries, sections = zip(*packages, strict=True)
    return sentence_vectors(list(summaries)), np.unique(sections, return_inverse=True)[1]


FROM_MNIST: dict[str, Callable[[Array, Array], Labelled]] = {
    "mnist1m": shifted,
    "mnist6m": partial(shifted, reach=(4, 4)),
    "wide": enlarged,
}
LOCAL = {"digits": digits, "text": text}
