"""Lookups under each index, and merge-on-read commits beside Spark, on random keys."""

import shutil
import statistics
import sys
from dataclasses import dataclass, field, replace
from pathlib import Path

from bench import process, workload, writers
from bench.ageing import Comparison

KEYS = 1_000
SPEEDUP = 30
_COMMIT = 1_800, 200  # Rows updated and added.
_KINDS = ("bloom", "simple", "bucket", "record")
_ROWS_IN_A_BUCKET = 1_000_000


@dataclass
class Results:
    lookups: dict[str, dict[int, float]] = field(default_factory=dict)  # By kind, then rows.
    commits: dict[str, dict[str, float]] = field(default_factory=dict)  # By kind, then writer.

    def record_growth(self) -> Comparison:
        (few, small), (many, large) = sorted(self.lookups["record"].items())
        return Comparison(f"record index lookup, {many:,} / {few:,} rows", large, small, 2)


def _options(kind: str, rows: int) -> tuple[str, ...]:
    if kind == "bucket":
        count = max(2, rows // _ROWS_IN_A_BUCKET)
        return "hoodie.index.type=BUCKET", f"hoodie.bucket.index.num.buckets={count}"
    if kind == "record":
        metadata = "hoodie.metadata.enable=true", "hoodie.metadata.record.index.enable=true"
        # Spark would otherwise keep column statistics too, which Parka's table lacks.
        no_stats = "hoodie.metadata.index.column.stats.enable=false"
        return "hoodie.index.type=RECORD_INDEX", *metadata, no_stats
    return (f"hoodie.index.type={kind.upper()}",)


def _lookup_seconds(table: Path, keys: Path) -> float:
    """The median `index` phase of five dry runs, each in a new process."""
    runs = [process.parka_json("upsert", table, keys, "--dry-run") for _ in range(5)]
    if any(run["rows_updated"] != KEYS or run["rows_inserted"] != 0 for run in runs):
        raise SystemExit(f"the index of {table.name} did not find the keys: {runs[0]}")
    return float(statistics.median(run["phases"]["index"] for run in runs))


def run(folder: Path, rows: int, commits: int, with_spark: bool) -> Results:
    results = Results()
    for size in (rows // 10, rows):
        made = workload.random_keys(folder / "inputs", size, [*[_COMMIT] * commits, (KEYS, 0)])
        *inputs, keys = made.inputs
        for kind in _KINDS:
            print(f"indexes: {kind}, {size:,} rows", file=sys.stderr)
            shaped = replace(made, inputs=inputs, merge_on_read=True, options=_options(kind, size))
            table = folder / kind
            writers.load_with_parka(shaped, table)
            process.settle()
            results.lookups.setdefault(kind, {})[size] = _lookup_seconds(table, keys)
            if size == rows and kind in ("bucket", "record"):
                steps = [process.parka("upsert", table, source) for source in inputs[1:]]
                writers.check_parka(shaped, table)
                seconds = {"parka": statistics.median(step.seconds for step in steps)}
                if with_spark:
                    seconds["spark"] = writers.measure("spark", shaped, table, 1).commit_seconds
                results.commits[kind] = seconds
            shutil.rmtree(table)
    return results
