"""`runner.sh`, with suites that are lines of shell."""

import os
import signal
import subprocess
from pathlib import Path

import pytest

RUNNER = Path(__file__).resolve().parents[1] / "runner.sh"


def start(folder: Path, script: str, ci: str = "") -> subprocess.Popen[str]:
    (folder / "tmp").mkdir()
    return subprocess.Popen(
        ["bash", "-c", f'set -uo pipefail; . "$0"\n{script}\nprint_summary', RUNNER],
        cwd=folder,
        env=os.environ | {"CI": ci, "TMPDIR": str(folder / "tmp")},
        stdout=subprocess.PIPE,
        text=True,
        # As in a terminal, even if these tests run in the background.
        process_group=0,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def run(folder: Path, script: str, ci: str = "") -> tuple[int, str, list[str]]:
    """The exit status, the suites' output, and the first two words of each line of the summary."""
    shell = start(folder, script, ci)
    output, _, summary = shell.communicate()[0].partition("\n== summary")
    return shell.returncode, output, [" ".join(line.split()[:2]) for line in summary.splitlines()[1:]]


def test_suites_run_side_by_side_and_their_output_stays_whole(tmp_path: Path) -> None:
    # Neither end of a named pipe opens before the other does.
    script = """mkfifo pipe
        queue first sh -c 'echo 1; : >pipe; echo 2 >&2'
        queue second sh -c 'echo 3; : <pipe; echo 4'
        run_queue 2"""
    status, output, summary = run(tmp_path, script)
    assert (status, summary) == (0, ["ok first", "ok second"])
    assert "== first\n1\n2\n" in output
    assert "== second\n3\n4\n" in output
    assert not any((tmp_path / "tmp").iterdir())


@pytest.mark.parametrize("workers", [1, 3])
@pytest.mark.parametrize("failure", ["false", "exit 3", "sh -c 'kill -KILL $$'"])
def test_a_failure_is_reported_and_the_others_run_once(tmp_path: Path, workers: int, failure: str) -> None:
    script = f"""queue bad {failure}
        for name in a b c d e; do queue $name sh -c "echo $name >>ran"; done
        run_queue {workers}"""
    status, _, summary = run(tmp_path, script)
    assert (status, summary) == (1, ["FAILED bad", *(f"ok {name}" for name in "abcde")])
    assert sorted((tmp_path / "ran").read_text().split()) == list("abcde")


def test_a_failure_outside_the_queue_is_kept(tmp_path: Path) -> None:
    status, _, summary = run(tmp_path, "suite bad false; queue good true; run_queue 2")
    assert (status, summary) == (1, ["FAILED bad", "ok good"])


@pytest.mark.parametrize(("ci", "status", "line"), [("", 0, "skipped a:"), ("true", 1, "FAILED a:")])
def test_a_skip_fails_only_in_ci(tmp_path: Path, ci: str, status: int, line: str) -> None:
    assert run(tmp_path, "skip a reason; run_queue 2", ci) == (status, "", [line])


def test_ctrl_c_stops_every_suite_and_shows_its_output(tmp_path: Path) -> None:
    # The second suite exits as if nothing had happened, as some programs do.
    for name in "ab":
        os.mkfifo(tmp_path / name)
    script = """queue a sh -c 'echo 1; : >a; while :; do sleep 0.1; done'
        queue b sh -c 'trap "exit 0" INT; echo 2; : >b; while :; do sleep 0.1; done'
        queue later touch late
        run_queue 2"""
    shell = start(tmp_path, script)
    for name in "ab":
        (tmp_path / name).read_text()
    os.killpg(shell.pid, signal.SIGINT)
    output = shell.communicate()[0]
    assert shell.returncode == 130
    assert "== a\n1\n" in output
    assert "== b\n2\n" in output
    assert not (tmp_path / "late").exists()
    assert not any((tmp_path / "tmp").iterdir())
