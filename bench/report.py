"""Prints the benchmark's results as Markdown tables."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from bench import indexes, shapes
from bench.ageing import Comparison
from bench.records import Record
from bench.writers import Measure

Results = Mapping[str, Mapping[str, Measure]]  # By workload, then by writer.

_TARGETS = json.loads(Path(__file__).with_name("targets.json").read_text())
_SIZE_LIMIT = 1.1


def show_table(header: Sequence[str], body: Iterable[Sequence[str]]) -> None:
    rows = [header, *body]
    if len(rows) == 1:
        return
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    print()
    for row in rows:
        print("|", " | ".join(map(str.ljust, row, widths)), "|")


def _verdict(met: bool) -> str:
    return "met" if met else "MISSED"


def _measures(results: Results) -> Iterator[list[str]]:
    for name, writers in results.items():
        for writer, m in writers.items():
            seconds = m.load_seconds, m.first_commit_seconds, m.commit_seconds
            times = [f"{each:.3f}" for each in seconds]
            sizes = [f"{size / 1e6:,.1f}" for size in (m.loaded_bytes, m.final_bytes)]
            yield [name, writer, *times, f"{m.peak_mib:,.0f}", *sizes]


def _speedups(results: Results, peers: Sequence[str]) -> Iterator[list[str]]:
    others = {
        f"{name} {step}": 1
        for name in shapes.NAMES
        for step in ("load", "first_commit", "commit")
        if (step == "first_commit") == (name == "spark-gzip") or step == "commit"
    }
    for label, target in (_TARGETS | others).items():
        name, step = label.split()
        if name not in results:
            continue
        seconds = {writer: getattr(m, f"{step}_seconds") for writer, m in results[name].items()}
        ratios = {writer: value / seconds["parka"] for writer, value in seconds.items()}
        cells = [f"{ratios[peer]:.2f}" if peer in ratios else "" for peer in peers]
        verdict = _verdict(ratios["delta"] >= target) if "delta" in ratios else ""
        yield [label, *cells, str(target), verdict]


def _limits(results: Results, comparisons: Sequence[Comparison]) -> Iterator[list[str]]:
    def row(label: str, value: float, baseline: float, unit: str, limit: float) -> list[str]:
        ratio = value / baseline
        values = f"{value:.4g} / {baseline:.4g} {unit}"
        return [label, values, f"{ratio:.2f}", str(limit), _verdict(ratio <= limit)]

    for name, writers in results.items():
        parka = writers["parka"]
        if delta := writers.get("delta"):
            yield row(f"{name}: peak memory / delta's", parka.peak_mib, delta.peak_mib, "MiB", 1)
        if spark := writers.get("spark"):
            for when in ("loaded", "final"):
                ours, theirs = (getattr(m, f"{when}_bytes") / 1e6 for m in (parka, spark))
                yield row(f"{name}: {when} size / spark's", ours, theirs, "MB", _SIZE_LIMIT)
    for c in comparisons:
        yield row(c.name, c.value, c.baseline, c.unit, c.limit)


def show(
    results: Results,
    peers: Sequence[str],
    floors: Mapping[str, float],
    comparisons: Sequence[Comparison],
    reused: Sequence[Record],
) -> None:
    header = ["Workload", "Writer", "Load s", "First commit s", "Commit s", "Peak MiB"]
    header += ["Loaded MB", "Final MB"]
    show_table(header, _measures(results))
    header = ["Times faster than", *peers, "Target over delta", ""]
    show_table(header, _speedups(results, peers))
    show_table(["Parka's", "Values", "Ratio", "At most", ""], _limits(results, comparisons))
    show_table(
        ["Workload", "Parka's commit s", "Copying its files s"],
        (
            [name, f"{results[name]['parka'].commit_seconds:.3f}", f"{floor:.3f}"]
            for name, floor in floors.items()
        ),
    )
    show_table(
        ["From an earlier run", "Writer", "Date (UTC)", "Cores", "Load average before, after"],
        ([r.workload, r.writer, r.date, str(r.cores), str(r.load_average)[1:-1]] for r in reused),
    )


def show_indexes(results: indexes.Results) -> None:
    sizes = sorted({rows for lookups in results.lookups.values() for rows in lookups})
    show_table(
        [f"Finding {indexes.KEYS:,} keys, s", *(f"{rows:,} rows" for rows in sizes)],
        (
            [kind, *(f"{lookups[rows]:.3f}" for rows in sizes)]
            for kind, lookups in results.lookups.items()
        ),
    )

    def row(kind: str, seconds: Mapping[str, float]) -> list[str]:
        if "spark" not in seconds:
            return [kind, f"{seconds['parka']:.3f}", "", "", "", ""]
        ratio = seconds["spark"] / seconds["parka"]
        cells = [f"{seconds['parka']:.3f}", f"{seconds['spark']:.2f}", f"{ratio:.1f}"]
        return [kind, *cells, str(indexes.SPEEDUP), _verdict(ratio >= indexes.SPEEDUP)]

    header = ["Merge-on-read commit", "Parka s", "Spark s", "Times faster", "Required", ""]
    show_table(header, (row(kind, seconds) for kind, seconds in results.commits.items()))
