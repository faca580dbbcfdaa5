"""Finds the commands and flags that the manual's prose gives in backticks, and makes command lines of them.

Flags with their values are added to each command in their section's examples that takes them. Other
flags go on a stock command. A placeholder, or a value that is left out, takes a sample. What fits none of
this is an error.
"""

import itertools
import re
import shlex
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from blocks import ROOT, examples

# The first that takes a flag runs it. Both methods do, if they can.
STOCK = {
    "tsne": "cells.csv -o stock.csv --iterations 5 --early-iterations 5",
    "umap": "cells.csv -o stock.csv --epochs 5",
    "cluster": "cells.csv -o stock.csv",
    "evaluate": "cells.csv layout.csv",
    "plot": "layout.csv -o stock.svg",
    "inspect": "cells.csv",
    "knn": "cells.csv -o stock.npz",
    "pca": "cells.csv -o stock.csv",
    "transform": "stock.model cells.csv -o stock.csv",
    "update": "stock.model cells.csv -o stock.csv",
    "inverse": "stock.model start.csv -o stock.csv",
    "combine": "stock.model stock.model -o stock.npz",
    "landmarks": "cells.csv -n 50 -o stock.csv",
    "compare": "layout.csv layout.csv",
    "summarize": "cells.csv --by type -o stock.csv",
    "completions": "bash",
    "devices": "",
}
METHODS = {"t-SNE": "tsne", "UMAP": "umap"}

# Makes the files that the stock commands and the samples read.
SETUP = """
nearfold umap cells.csv --dims 3 --epochs 5 -o layout.csv -q
nearfold umap cells.csv --epochs 5 -o start.csv --save-model stock.model -q
nearfold summarize cells.csv --by type -o stock-markers.csv -q
nearfold knn cells.csv -k 90 -o stock-lists.npz -q
nearfold evaluate cells.csv layout.csv --per-row stock-scores.csv -q
"""

SAMPLES = {
    "COMMAND": "umap",
    "FILE": "cells.csv",
    "SHELL": "bash",
    "-k": "5",
    "-o": "sample.csv",
    "--algorithm": "louvain",
    "--arcsinh": "5",
    "--axes": "1,2,3",
    "--backend": "cpu",
    "--batch": "plate",
    "--by": "type",
    "--clip": "5",
    "--color": "type",
    "--columns": "gene1,gene2",
    "--data": "cells.csv",
    "--decimal": "point",
    "--delimiter": "comma",
    "--density-weight": "0.5",
    "--device-memory-limit": "1G",
    "--dims": "3",
    "--disconnection-distance": "100",
    "--diversity": "1",
    "--dpi": "100",
    "--early-momentum": "0.5",
    "--effort": "2",
    "--encoding": "utf-8",
    "--exclude": "gene1",
    "--feature-size": "0",
    "--features": "gene1,gene2",
    "--genes": "40",
    "--graph": "sample.npz",
    "--header": "yes",
    "--init": "start.csv",
    "--iterations": "3",
    "--key": "X",
    "--knn": "stock-lists.npz",
    "--labels": "type",
    "--landmarks": "0.5",
    "--layer": "counts",
    "--max-move": "0.01",
    "--memory-limit": "8G",
    "--gpu": "0",
    "--shard-rows": "100000",
    "--temp-dir": ".",
    "--metadata": "layout.csv",
    "--momentum": "0.8",
    "--metric": "cosine",
    "--missing": "drop",
    "--neighbors": "10",
    "--new-output": "sample.csv",
    "--obsm": "X_pca",
    "--old-map": "start.csv",
    "--output": "sample.csv",
    "--palette": "tab10",
    "--pca": "10",
    "--per-row": "sample.csv",
    "--pin": "1-20",
    "--plot": "sample.svg",
    "--point-size": "2",
    "--prune": "0.1",
    "--recall": "0.9",
    "--report": "sample.json",
    "--repulsion": "exact",
    "--resolution": "0.5",
    "--sample": "50",
    "--sample-column": "id",
    "--save-model": "sample.model",
    "--scores": "stock-scores.csv",
    "--search": "exact",
    "--seed": "1",
    "--shares": "shares.csv",
    "--sheet": "X",
    "--snapshots": "5",
    "--split": "type",
    "--steps": "3",
    "--subsample": "100",
    "--target-sum": "1000",
    "--text": "id",
    "--theta": "0.5",
    "--threads": "1",
    "--title": "Title",
    "--top": "5",
    "--voters": "5",
    "--weights": "fuzzy",
    "--where": "type=B",
    "--words": "words.csv",
}

# What takes the place of `cells.csv` in a stock command, for a flag or a value that needs more.
INPUTS = {
    "--compensate": "later.fcs",
    "--decimal comma": "birds.csv.gz",
    "--header no": "bare.csv",
    "--landmarks 50000": "large.npy",
    "--perplexity 30,300": "examples/digits.csv",
    "--density-weight": "cells.csv --density",
    "--target-metric": "cells.csv --labels gene1 --supervise",
    "--distances": "cells.h5ad --key obsp/distances",
    "--from-graph": "cells.h5ad --key obsp/connectivities",
    "--label-weight": "cells.csv --labels type --supervise",
    "--resolution": "cells.csv --cluster",
    "--steps": "cells.csv --algorithm walktrap",
    "--supervise": "cells.csv --labels type",
    "--voters": "cells.csv --labels type",
    "--diversity": "cells.h5ad --batch plate",
    "--sample-column": "cells.csv --shares shares.csv",
    "--shares": "cells.csv --sample-column id",
    "--words": "cells.csv --text id",
    **dict.fromkeys(["--clip", "--counts", "--genes", "--target-sum"], "sample1"),
    **dict.fromkeys(["--batch", "--key", "--layer", "--obsm", "--sheet"], "cells.h5ad"),
}

# With these, `plot` draws a table of `summarize`.
SUMMARY_FLAGS = {"--features", "--kind", "--top", "--unscaled"}

# These build, test or time nearfold, and are run by CI or by hand.
# On their pages, a flag that stands alone must exist in their source.
OTHER_PROGRAMS = re.compile(r"(\w+=\S+ )*(cargo |bench/run|python -m bench|scripts/|ulimit )")
THEIR_PAGES = {"benchmarks.md", "contributing.md", "performance.md"}

# These need a GPU. The tests of the back ends run them.
DEVICES = re.compile(r"--backend (cuda|metal|vulkan)|--gpu ")

SPAN = re.compile(r"`([^`]+)`")
FLAG = re.compile(r"(?<!\S)--?[a-z][a-z-]*")
REMOVAL = re.compile(r"\s+(?:in\s+place\s+of|instead\s+of|without)\s+`(--[a-z-]+)")

Flags = dict[str, str]


@dataclass(frozen=True)
class Suggestion:
    span: str
    line: str


@cache
def takes(command: str) -> dict[str, bool]:
    """The flags in a command's help, and whether each takes a value."""
    text = subprocess.run(["nearfold", command, "-h"], capture_output=True, text=True, check=True).stdout
    found: dict[str, bool] = {}
    for short, long, value in re.findall(r"(?m)^ {2,6}(?:(-\w), )?(--[\w-]+)( <)?", text):
        found |= dict.fromkeys(filter(None, [short, long]), bool(value))
    return found | dict.fromkeys(re.findall(r"\[alias(?:es)?:\s+(--[\w-]+)", text), True)


def suggestions(name: str, page: str) -> list[Suggestion]:
    found: dict[str, Suggestion] = {}
    for section in re.split(r"(?m)^(?=##+ )", page):
        script = "".join(block.code for block in examples(section) if block.language == "sh")
        lines = script.replace("\\\n", " ").splitlines()
        nearby = [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("nearfold ")]
        prose = re.sub(r"(?ms)^ *(```+|~~~+).*?^ *\1", "", section)
        for match in SPAN.finditer(prose):
            span = " ".join(match[1].replace("\\|", "|").split())
            removed = REMOVAL.match(prose, match.end())
            # "Without `--pca`" suggests nothing of its neighbours.
            is_taken_out = re.search(r"(?i)(place\s+of|instead\s+of|without)\s+$", prose[: match.start()])
            place = Place(name, [] if is_taken_out else nearby, method_above(prose, match.start()))
            for line in lines_for(span, place, removed[1] if removed else None):
                found.setdefault(line, Suggestion(span, line))
    return list(found.values())


@dataclass
class Place:
    page: str
    nearby: list[list[str]]
    method: str | None


def method_above(prose: str, position: int) -> str | None:
    """The method that heads this column of a table."""
    rows = prose[:position].split("\n\n")[-1].replace("\\|", "").split("\n")
    if len(rows) < 3 or not rows[0].startswith("|"):
        return None
    return METHODS.get(rows[0].split("|")[rows[-1].count("|")].strip())


def lines_for(span: str, place: Place, removed: str | None) -> Iterator[str]:
    words = span.split(" | ")[0].split()  # What follows a pipe is another shell's.
    is_named = words[0] == "nearfold" and len(words) > 1
    if OTHER_PROGRAMS.match(span) or not (is_named or FLAG.search(span)):
        return
    words = [word.strip("'") for word in words[is_named:]]
    if words[0] == "COMMAND" or (is_named and len(words) > 1 and not words[1].startswith("-")):
        yield shlex.join(["nearfold", *(SAMPLES[word] if word.isupper() else word for word in words)])
        return
    named = words.pop(0) if words[0] in STOCK else place.method
    if words and not words[0].startswith("-"):
        raise ValueError(f"{place.page}: nothing runs `{span}`")
    flags = parsed(words)
    able = [command for command in ([named] if named else STOCK) if flags.keys() <= takes(command).keys()]
    if not named and place.page in THEIR_PAGES and all(flag in tools_source() for flag in flags):
        return
    if not able:
        raise ValueError(f"{place.page}: no command takes `{span}`")
    is_whole = all(is_literal(flags[flag]) or not takes(able[0])[flag] for flag in flags)
    is_advice = is_whole and any(flags.values())
    nearby = [line for line in place.nearby if is_advice and line[0] in able and suits(line, flags, removed)]
    for filled in alternatives(flags, able[0]):
        stock = [stock_line(command, filled) for command in able if command in (able[0], "umap")]
        lines = [shlex.join(["nearfold", *amended(line, filled, removed)]) for line in nearby or stock]
        yield from (line for line in lines if not DEVICES.search(line))


def suits(line: list[str], flags: Flags, removed: str | None) -> bool:
    """A replacement is for commands that have what it replaces, and `--resolution` for those that cluster."""
    if line[0] == "transform":  # It follows its model, which would have to change too.
        return False
    return removed in (None, *line) and ("--resolution" not in flags or "cluster" in shlex.join(line))


def parsed(words: list[str]) -> Flags:
    following = [*words[1:], "--"]
    pairs = zip(words, following, strict=False)
    return {
        word: "" if FLAG.match(after) or after == "--" else after for word, after in pairs if FLAG.match(word)
    }


def is_literal(value: str) -> bool:
    return bool(value) and not re.search(r"\||\.\.\.|^[A-Z]+(,[A-Z]+)*(\.\w+)?$", value)


def alternatives(flags: Flags, command: str) -> Iterator[Flags]:
    def values(flag: str) -> set[str]:
        if not takes(command)[flag]:
            return {""}
        if flag not in SAMPLES and not all(map(is_literal, flags[flag].split("|"))):
            raise ValueError(f"{flag} needs a sample value in {__file__}")
        return {value if is_literal(value) else SAMPLES[flag] for value in flags[flag].split("|")}

    for chosen in itertools.product(*(sorted(values(flag)) for flag in flags)):
        yield dict(zip(flags, chosen, strict=True))


def stock_line(command: str, flags: Flags) -> list[str]:
    keys = [*map(" ".join, flags.items()), *flags]
    if command == "plot" and flags.keys() & SUMMARY_FLAGS:
        return [command, *STOCK[command].replace("layout.csv", "stock-markers.csv").split()]
    data, *more = next((INPUTS[key] for key in keys if key in INPUTS), "cells.csv").split()
    return [command, *STOCK[command].replace("cells.csv", data).split(), *more]


def amended(line: list[str], flags: Flags, removed: str | None) -> list[str]:
    """The line with these flags, in place of any of the same name, and without the one that is `removed`."""
    words = list(line)
    for flag in [*flags, removed]:
        if flag in words:
            at = words.index(flag)
            del words[at : at + 1 + takes(line[0])[flag]]
    return words + [word for pair in flags.items() for word in pair if word]


@cache
def tools_source() -> str:
    files = [*ROOT.glob("bench/**/*.py"), *ROOT.glob("bench/**/*.R"), *ROOT.glob("scripts/*")]
    return "".join(path.read_text("utf-8") for path in files if path.is_file())
