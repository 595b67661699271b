"""Tables of other shapes than the main workloads', so that tuning does not fit those alone."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.random import Generator

from bench import workload
from bench.hosted import DELETED
from bench.workload import Workload, pick, uuids, words

NAMES = ("wide", "nested", "partitions", "tpch", "spark-gzip")
_PARTITIONS = 5_000
_VECTOR = 768

_Rows = Callable[[Generator, np.ndarray, int], pa.Table]


def _wide(rng: Generator, ids: np.ndarray, ts: int) -> pa.Table:
    """200 columns of prices, counts, labels and mostly missing numbers."""
    count = len(ids)
    labels = pa.array([f"label_{i}" for i in range(50)])
    makers = (
        lambda: rng.uniform(0, 1000, count).round(2),
        lambda: rng.integers(0, 1000, count, np.int32),
        lambda: pick(rng, labels, count),
        lambda: pa.array(rng.integers(0, 10**9, count), mask=rng.random(count) < 0.7),
    )
    columns = {f"c{i}": makers[i % len(makers)]() for i in range(198)}
    return pa.table({"id": ids, "ts": np.full(count, ts, np.int64), **columns})


def _nested(rng: Generator, ids: np.ndarray, ts: int) -> pa.Table:
    """Documents with an author, tags and an embedding."""
    count = len(ids)
    tag_ends = np.concatenate([[0], rng.integers(0, 6, count).cumsum()]).astype(np.int32)
    vector_ends = np.arange(count + 1, dtype=np.int32) * _VECTOR
    author = [words(rng, count, 2), pa.array(rng.integers(18, 90, count))]
    columns = {
        "id": ids,
        "ts": np.full(count, ts, np.int64),
        "author": pa.StructArray.from_arrays(author, ["name", "age"]),
        "tags": pa.ListArray.from_arrays(tag_ends, words(rng, int(tag_ends[-1]), 1)),
        "vector": pa.ListArray.from_arrays(vector_ends, rng.random(count * _VECTOR, np.float32)),
    }
    return pa.table(columns)


def _partitioned(rng: Generator, ids: np.ndarray, ts: int) -> pa.Table:
    rows = workload.trip_rows(rng, uuids(rng, len(ids)), ts).set_column(0, "id", pa.array(ids))
    shops = pa.array([f"shop_{i}" for i in range(_PARTITIONS)])
    return rows.append_column("shop", shops.take(ids % _PARTITIONS))


def _changed_anywhere(make: _Rows, rows: int, commits: int) -> Iterator[pa.Table]:
    """Each commit changes every column in 0.1% of the rows, and adds 0.01%."""
    rng = np.random.default_rng(1)
    yield make(rng, np.arange(rows), 0)
    updated, added = max(1, rows // 1000), max(1, rows // 10_000)
    for ts in range(1, commits + 1):
        new = np.arange(added) + rows + (ts - 1) * added
        yield make(rng, np.concatenate([rng.choice(rows, updated, replace=False), new]), ts)


def _tpch(folder: Path, rows: int, commits: int) -> Iterator[pa.Table]:
    """`orders`. A refresh puts 0.1% new orders in the gaps between keys, and deletes as many."""
    generator = Path(sys.executable).with_name("tpchgen-cli")
    flags = ("--scale-factor", str(rows / 1_500_000), "--tables", "orders", "--output-dir")
    subprocess.run([generator, "parquet", "--quiet", *flags, folder], check=True)
    orders = pq.read_table(folder / "orders.parquet").rename_columns({"o_orderkey": "id"})
    plain = [pa.string() if kind == pa.string_view() else kind for kind in orders.schema.types]
    orders = orders.cast(pa.schema(zip(orders.column_names, plain, strict=True)))

    def marked(part: pa.Table, ts: int, deleted: bool) -> pa.Table:
        part = part.append_column("ts", pa.array(np.full(len(part), ts, np.int64)))
        return part.append_column(DELETED, pa.array(np.full(len(part), deleted)))

    yield marked(orders, 0, False)
    count = max(1, len(orders) // 1000)
    for ts in range(1, commits + 1):
        old = orders.slice((ts - 1) * count, count)
        new_ids = pa.array(old["id"].to_numpy() + 8)  # Of every 32 keys, the first 8 are in use.
        new = orders.slice(len(orders) - ts * count, count).set_column(0, "id", new_ids)
        yield pa.concat_tables([marked(new, ts, False), marked(old, ts, True)])


def generate(name: str, folder: Path, rows: int, commits: int) -> Workload:
    """Where rows are large, there are fewer of them than `rows`."""
    if name == "spark-gzip":
        return replace(workload.generate("scattered", folder, rows, commits), gzip_by_spark=True)
    if name == "tpch":
        return Workload(workload.save(folder, _tpch(folder, rows, commits)))
    make, share = {"wide": (_wide, 8), "nested": (_nested, 25), "partitions": (_partitioned, 2)}[
        name
    ]
    inputs = workload.save(folder, _changed_anywhere(make, rows // share, commits))
    return Workload(inputs, partition="shop" if name == "partitions" else "")
