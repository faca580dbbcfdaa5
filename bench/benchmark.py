"""`bench/run`: nearfold and its peers, interleaved, with the results saved after every run."""

from argparse import Namespace
from dataclasses import asdict
from typing import Any

from . import builds, chart, markdown, plots
from .common import ROOT, BenchError, file_digest, say, write_json, write_text
from .datasets import Dataset, DatasetStore
from .gate import EXACT_TOOL, TARGET_RECALL
from .manifest import manifest
from .measure import Workload, announce, check_binaries
from .peer_cache import PeerCache
from .peers import PEERS, Peer, reason_to_skip
from .runs import COPIES, NEARFOLD, Run
from .sparse_reference import open_reference
from .summary import Summary, summarize
from .tasks import TASKS, Task, select

# A change to one of these makes the peers' stored runs stale.
PEER_CODE = ("peer_job.py", "peer_process.py", "peer_search.py", "peers.py", "tuning.py")


def choose_peers(names: list[str] | None, backend: str) -> tuple[list[Peer], list[str]]:
    """The peers to run, and the names of the back end's usual ones that are not installed."""
    if names is None:
        wanted = [peer for peer in PEERS.values() if (peer.backend == "cpu") == (backend == "cpu")]
    else:
        wanted = [PEERS[name] for name in dict.fromkeys(names) if name != "none"]
    missing = [peer.name for peer in wanted if not peer.is_installed()]
    if missing and names:
        raise BenchError(f"not installed: {', '.join(missing)}")
    return [peer for peer in wanted if peer.name not in missing], missing


def schedule(
    thread_counts: list[int], repeats: int, peers: list[str], peer_repeats: int
) -> list[tuple[str, int, int]]:
    """(tool, threads, seed) in running order. Every other round is reversed, so that drift favours no one."""
    order = []
    for seed in range(max(repeats, peer_repeats)):
        turns = [(NEARFOLD, threads, seed) for threads in thread_counts if seed < repeats]
        turns += [(peer, thread_counts[0], seed) for peer in peers if seed < peer_repeats]
        order += turns[::-1] if seed % 2 else turns
    return order


class Benchmark:
    def __init__(self, options: Namespace) -> None:
        self.options = options
        self.peers, missing = choose_peers(options.peers, options.backend)
        self.build = builds.resolve(options.nearfold, options.work)
        self.manifest: dict[str, Any] = manifest(options) | {
            "nearfold": self.build.describe(),
            "seeds": list(range(options.repeats)),
            "peer_seeds": list(range(options.peer_repeats)),
            "peers_not_installed": missing,
            "datasets": {},
            "skipped": [],
        }
        context = {name: self.manifest[name] for name in ("machine", "python", "packages")}
        context["code"] = [file_digest(ROOT / "bench" / name) for name in PEER_CODE]
        context["empty_numba_cache"] = options.empty_numba_cache
        self.cache = PeerCache(options.work / "peers", context)
        self.runs: list[Run] = []
        self.summaries: dict[str, Summary] = {}
        self.pictures: dict[str, str | None] = {}

    def run_all(self) -> None:
        options = self.options
        plan = select(options.backend, options.datasets, options.tasks)
        # What can be refused is refused now, and not after an hour.
        check_binaries(self.build, [TASKS[name] for names in plan.values() for name in names])
        if options.exact_reference:
            self.build.need_command_line()
        datasets = [DatasetStore(options.work, options.data, options.metric).open(name) for name in plan]
        for dataset in datasets:
            self.manifest["datasets"][dataset.name] = dataset.describe()
            reference = open_reference(dataset, options.work)
            for name in plan[dataset.name]:
                if reason := dataset.reason_to_skip(TASKS[name]):
                    self.skip(f"{dataset.name}, {name}: {reason}")
                else:
                    self.compare(Workload(reference, TASKS[name], options))

    def skip(self, message: str) -> None:
        say(f"skipped {message}")
        self.manifest["skipped"].append(message)

    def able_peers(self, task: Task, dataset: Dataset) -> list[str]:
        able = []
        for peer in (peer for peer in self.peers if task.name in peer.tasks):
            if reason := reason_to_skip(peer, dataset.columns, dataset.is_sparse, dataset.metric):
                self.skip(f"{dataset.name}, {task.name}, {peer.name}: {reason}")
            else:
                able.append(peer.name)
        return able

    def compare(self, workload: Workload) -> None:
        options, task = self.options, workload.task
        workload.prepare(self.build, options.threads)
        with_exact = options.exact_reference and task.makes_map
        if with_exact:
            workload.prepare_exact(self.build, options.threads)
        peers = self.able_peers(task, workload.dataset)
        thread_counts = list(dict.fromkeys([options.threads, *options.scaling]))
        runs: list[Run] = []
        for tool, threads, seed in schedule(thread_counts, options.repeats, peers, options.peer_repeats):
            run = workload.new_run(tool, threads, seed)
            if tool == NEARFOLD:
                with workload.measuring(run):
                    workload.time_nearfold(run, self.build)
            elif any(earlier.tool == tool and earlier.error for earlier in runs):
                continue
            else:
                run = self.run_peer(workload, run)
            self.record(workload, runs, run)
            if options.copies and tool == NEARFOLD and threads > 1:
                with workload.measuring(run := workload.new_run(COPIES, threads, seed)):
                    workload.time_copies(run, self.build)
                self.record(workload, runs, run)
        if with_exact and runs[0].error is None:
            with workload.measuring(run := workload.new_run(EXACT_TOOL, options.threads, 0)):
                workload.time_exact(run, self.build, runs[0])
            self.record(workload, runs, run)
        shown = [run for run in runs if run.seed == 0 and run.threads == options.threads]
        self.pictures[workload.stem] = plots.draw(workload, [shown])
        self.save(done=False)

    def run_peer(self, workload: Workload, run: Run) -> Run:
        options, dataset = self.options, workload.dataset
        lists = workload.lists and file_digest(workload.lists)
        tuned = bool(PEERS[run.tool].effort_parameter) and not options.untuned_peers
        work = {
            "task": asdict(workload.task),
            "data": dataset.digest,
            "metric": dataset.metric,
            "lists": lists,
            "target_recall": TARGET_RECALL if tuned else None,
        }
        if options.reuse_peers and (stored := self.cache.fetch(run, work, options.out)):
            return workload.scored(stored)
        with workload.measuring(run):
            if tuned:
                workload.tune_peer(run)
            workload.time_peer(run, options.empty_numba_cache)
        self.cache.store(run, work, options.out)
        return run

    def record(self, workload: Workload, runs: list[Run], run: Run) -> None:
        announce(run)
        runs.append(run)
        self.runs.append(run)
        summary = summarize(runs, workload.task, workload.dataset.rows, self.options.threads)
        self.summaries[workload.stem] = summary
        self.save(done=False)

    def save(self, done: bool) -> str:
        summaries = list(self.summaries.values())
        results: dict[str, Any] = {"finished": done, "manifest": self.manifest}
        results |= {"summaries": [*map(asdict, summaries)], "runs": [*map(asdict, self.runs)]}
        write_json(self.options.out / "results.json", results)
        text = markdown.report(self.manifest, summaries, [*map(self.pictures.get, self.summaries)], done)
        charts = chart.draw(summaries, self.options.out) if done else {}
        text += "".join(f"\n![Time against quality on {name}]({path})\n" for name, path in charts.items())
        write_text(self.options.out / "results.md", text)
        return text


def main(options: Namespace) -> int:
    benchmark = Benchmark(options)
    say(f"results go to {options.out}")
    benchmark.run_all()
    print(benchmark.save(done=True))
    return int(any(summary.failed for summary in benchmark.summaries.values()))
