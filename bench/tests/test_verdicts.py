from dataclasses import replace

import pytest

from bench.runs import Run
from bench.verdicts import Outcome, judge

REPORT = {"method": "tsne", "backend": "cpu", "rows": 9, "columns": 9, "options": {"iterations": 500}}
SECONDS = [10.0, 10.2, 9.9, 10.1]


def objections(seconds, same_order=False, **changes):
    pairs = []
    for seed, (before, after) in enumerate(zip(SECONDS, seconds, strict=True)):
        old = Run("data", "tsne", "baseline", 2, seed, warm=[before], scores={"kl": 2.0}, report=REPORT)
        pairs.append((old, replace(old, tool="candidate", warm=[after], **changes)))
    checks = judge(pairs, same_order, 0.01, None)
    return {check.name: check.outcome for check in checks if check.outcome != Outcome.PASS}


def test_only_a_clear_gain_is_accepted():
    assert objections([8.0, 8.1, 8.0, 8.2]) == {}
    assert objections([11.0, 11.1, 11.0, 11.2]) == {"speed": Outcome.FAIL}
    assert objections([8.0, 11.0, 8.0, 11.0]) == {"speed": Outcome.UNCLEAR}


@pytest.mark.parametrize(
    ("check", "changes"),
    [
        ("workload", {"report": REPORT | {"options": {"iterations": 400}}}),
        ("kl", {"scores": {"kl": 2.1}}),
        ("bits", {"same_order": True, "digest": "other"}),
        ("runs", {"error": "exit status 1"}),
    ],
)
def test_a_faster_candidate_fails_if_it_does_other_work(check, changes):
    assert objections([8.0, 8.1, 8.0, 8.2], **changes) == {check: Outcome.FAIL}
