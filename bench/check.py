"""Holds a writer's final rows to what DuckDB computes from the inputs alone."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import duckdb
import pyarrow.parquet as pq

from bench.hosted import DELETED


def _digest(columns: Sequence[str], relation: str, files: Sequence[Path]) -> object:
    query = f"SELECT count(*), sum(hash({', '.join(columns)})) FROM {relation}"
    with duckdb.connect() as database:
        database.execute("SET enable_progress_bar = false")
        return database.execute(query, [[str(file) for file in files]]).fetchone()


@cache
def _expected(columns: tuple[str, ...], inputs: tuple[Path, ...]) -> object:
    newest = "SELECT DISTINCT ON (id) * FROM read_parquet(?) ORDER BY id, ts DESC"
    kept = f"NOT {DELETED}" if DELETED in columns else "true"
    return _digest(columns, f"({newest}) WHERE {kept}", inputs)


def check_rows(writer: str, files: Sequence[Path], inputs: Sequence[Path]) -> None:
    """Stops the benchmark unless the Parquet `files` hold the newest row of each input key."""
    columns = tuple(pq.read_schema(inputs[0]).names)
    expected = _expected(columns, tuple(inputs))
    found = _digest(columns, "read_parquet(?)", files)
    if found != expected:
        raise SystemExit(f"{writer} left wrong rows: (count, hash) is {found}, not {expected}")
