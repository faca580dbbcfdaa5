"""The acceptance protocol's checks, on paired runs of a baseline and a candidate."""

import math
import statistics
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

from scipy import stats

from .gate import Gate, worse_by
from .runs import Run

# A round's runs of the baseline and of the candidate, with one seed.
Pairs = list[tuple[Run, Run]]

CONFIDENCE = 0.95
WORKLOAD_FIELDS = ("method", "backend", "rows", "columns")
# With PCA initialisation and exact neighbours all seeds score alike, yet a reordered sum changes the score.
MIN_SPREAD = {
    "kl": 0.003,
    "kl_sampled": 0.005,
    "keep15": 0.002,
    "accuracy": 0.002,
    "global": 0.02,
    "stray": 0.05,
    "trust": 1e-4,
    "tears": 1,
    "recall": 0.001,
    "variance_error": 1e-5,
}


class Outcome(IntEnum):
    """From best to worst."""

    PASS = 0
    UNCLEAR = 1
    FAIL = 2


@dataclass(frozen=True)
class Check:
    dataset: str
    name: str
    outcome: Outcome
    detail: str


Finding = tuple[Outcome, str]


def passed_if(condition: bool, detail: str) -> Finding:
    return Outcome.PASS if condition else Outcome.FAIL, detail


def flattened(options: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in options.items():
        flat |= flattened(value, f"{prefix}{name}.") if isinstance(value, dict) else {prefix + name: value}
    return flat


def same_workload(pairs: Pairs) -> Finding:
    for pair in pairs:
        old, new = (
            {name: run.report[name] for name in WORKLOAD_FIELDS} | flattened(run.report["options"])
            for run in pair
        )
        changes = [
            f"{name}: {old.get(name, 'absent')} to {new.get(name, 'absent')}"
            for name in old | new
            if name not in old or name not in new or old[name] != new[name]
        ]
        if changes:
            return Outcome.FAIL, "; ".join(changes)
    return Outcome.PASS, "the resolved options agree"


def seconds(run: Run) -> float:
    """Warm, except in a file task."""
    return statistics.median(run.warm) if run.warm else run.cold or math.nan


def faster(pairs: Pairs, least_gain: float) -> Finding:
    """Student's interval for the mean log ratio. Pairing by round cancels the machine's slow drift."""
    logs = [math.log(seconds(old) / seconds(new)) for old, new in pairs]
    mean = statistics.fmean(logs)
    margin = stats.t.ppf((1 + CONFIDENCE) / 2, len(logs) - 1) * statistics.stdev(logs) / math.sqrt(len(logs))
    low, gain, high = math.exp(mean - margin), math.exp(mean), math.exp(mean + margin)
    old, new = (statistics.median(map(seconds, side)) for side in zip(*pairs, strict=True))
    detail = f"{old:.4g} s to {new:.4g} s: {gain:.3f}x, {CONFIDENCE:.0%} interval {low:.3f} to {high:.3f}"
    if low > 1 and gain >= 1 + least_gain:
        return Outcome.PASS, detail
    return Outcome.FAIL if high < 1 + least_gain else Outcome.UNCLEAR, detail


def same_bits(pairs: Pairs) -> Finding:
    differing = sum(old.digest != new.digest for old, new in pairs)
    return passed_if(differing == 0, f"{differing} of {len(pairs)} seeds differ")


def inside_spread(pairs: Pairs, name: str) -> Finding:
    old, new = ([run.scores[name] for run in side] for side in zip(*pairs, strict=True))
    allowed = max(max(old) - min(old), MIN_SPREAD[name])
    before, after = statistics.fmean(old), statistics.fmean(new)
    detail = f"mean {before:.4f} to {after:.4f}; it may worsen by {allowed:.2g}"
    return passed_if(worse_by(name, after, before) <= allowed, detail)


def passes_gate(pairs: Pairs, gate: Gate) -> Finding:
    old, new = (
        ", ".join(sorted({name for run in side for name in gate.misses(run.scores)}))
        for side in zip(*pairs, strict=True)
    )
    detail = f"misses {new}" if new else "every seed passes"
    return passed_if(not new, detail + (f"; the baseline misses {old}" if old else ""))


def judge(pairs: Pairs, same_order: bool, least_gain: float, gate: Gate | None) -> list[Check]:
    errors = [f"{run.tool}, seed {run.seed}: {run.error}" for pair in pairs for run in pair if run.error]
    if errors:
        return [Check(pairs[0][0].dataset, "runs", Outcome.FAIL, errors[0])]
    findings = {"workload": same_workload(pairs), "speed": faster(pairs, least_gain)}
    if same_order:
        findings["bits"] = same_bits(pairs)
    else:
        findings |= {name: inside_spread(pairs, name) for name in pairs[0][0].scores}
    if gate:
        findings["gate"] = passes_gate(pairs, gate)
    return [Check(pairs[0][0].dataset, name, *finding) for name, finding in findings.items()]
