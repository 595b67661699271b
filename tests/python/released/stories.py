"""What a release stores, and how a later one must be able to go on from it.

`python -m released.stories` in `tests/python`, with the checkout on `PYTHONPATH`, writes the
archive of the built release. An archive never changes once its release is out, so a story may be
added, but `check` must keep working on what the old `make` left.
"""

import json
import os
import shutil
import tarfile
from dataclasses import dataclass
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from harness.command import Parka
from harness.steps import Step, ipc_stream
from harness.trips import SHAPE, ordered, trips

# A folder's position names its path, so the stories are made and checked in this one.
FOLDER = Path("/tmp/parka-released")
FEW_COMMITS = {
    "hoodie.cleaner.commits.retained": 2,
    "hoodie.keep.min.commits": 3,
    "hoodie.keep.max.commits": 4,
}


def rich(numbers, ts):
    """Trips with columns of the kinds that are stored in different ways."""
    rows = trips(numbers, ts)
    more = {
        "day": pa.array([date(2026, 1, 1 + n % 28) for n in numbers]),
        "at": pa.array([datetime(2026, 1, 1, ts % 24, tzinfo=UTC)] * len(numbers)),
        "price": pa.array([Decimal(n + ts) / 4 for n in numbers], pa.decimal128(10, 2)),
        "stops": pa.array([[{"name": "a", "minutes": ts}] * (n % 3) for n in numbers]),
    }
    return pa.table(dict(zip(rows.column_names, rows.columns, strict=True)) | more)


def newest(*parts):
    rows = {row["id"]: row for part in parts for row in ordered(part)}
    return sorted(rows.values(), key=repr)


@dataclass(frozen=True)
class Writes:
    """Eight upserts, so that some commits are cleaned and archived, and then a delete."""

    flags: tuple

    def make(self, parka, table):
        for ts in range(1, 9):
            parka("upsert", table, self._commit(ts), *SHAPE, *self.flags, FEW_COMMITS)
        parka("delete", table, trips([4], 9))

    def check(self, parka, table):
        stored = [self._commit(ts) for ts in range(1, 9)]
        [gone] = trips([4], 0)["id"].to_pylist()
        assert ordered(parka.read(table)) == [row for row in newest(*stored) if row["id"] != gone]
        timeline = parka.json("timeline", table, "--with-archived")
        assert sum(entry["operation"] == "UPSERT" for entry in timeline) == 8
        more = rich(range(2, 60, 2), 10)
        parka("upsert", table, more)
        assert ordered(parka.read(table)) == newest(*stored, more)

    @staticmethod
    def _commit(ts):
        return rich(range(ts * 3, ts * 3 + 12), ts)


class FolderStream:
    """A stream that has taken one file, and must not insert it again."""

    command = ("landing", "--operation", "insert", "--once")

    def make(self, parka, table):
        self._land(parka, range(5))
        parka("stream", table, *self.command)

    def check(self, parka, table):
        self._land(parka, range(5, 9))
        parka("stream", table, *self.command)
        assert ordered(parka.read(table)) == ordered(trips(range(9), 1))

    @staticmethod
    def _land(parka, numbers):
        file = parka.folder / "landing" / f"{numbers.start}.parquet"
        file.parent.mkdir(exist_ok=True)
        pq.write_table(trips(numbers, 1), file)
        os.utime(file, (1000, 1000))


class Checkpoint:
    """What Flink's state holds: a prepared write's ticket and report, and a packet that waits."""

    def make(self, parka, table):
        parka("upsert", table, trips(range(4), 1), *SHAPE, "--type", "mor")
        lead, ticket = self._begin(table)
        prepared = lead.push(self._write(table, ticket, self._key(table, ticket, 2))).call(
            "prepare", owner="job"
        )
        waiting = [packet.hex() for packet in self._key(table, ticket, 3)]
        table.with_suffix(".json").write_text(json.dumps(prepared | {"waiting": waiting}))

    def check(self, parka, table):
        state = json.loads(table.with_suffix(".json").read_text())
        lead = Step(table, {}, "lead")
        lead.call("resume", ticket=state["ticket"])
        lead.push(state["report"].encode()).call("commit")
        lead, ticket = self._begin(table)
        lead.push(self._write(table, ticket, map(bytes.fromhex, state["waiting"]))).call("commit")
        rows = [trips(range(4), 1), *(self._rows(ts) for ts in (2, 3))]
        assert ordered(parka.read(table)) == newest(*rows)

    @staticmethod
    def _rows(ts):
        return trips(range(ts, ts + 4), ts)

    def _begin(self, table):
        lead = Step(table, {}, "lead").push(ipc_stream(self._rows(0)))
        lead.call("plan")
        return lead, lead.call("begin", handed_on=True)["ticket"]

    def _key(self, table, ticket, ts):
        return list(Step(table, {}, "key", ticket=ticket).push(ipc_stream(self._rows(ts))).pull())

    @staticmethod
    def _write(table, ticket, packets):
        assigner = Step(table, {}, "gather").push(*packets)
        assigner.call("assign", ticket=ticket)
        writer = Step(table, {}, "gather").push(*assigner.pull())
        return writer.call("write", ticket=ticket)["report"].encode()


MOR = ("--type", "mor")
STORIES = {
    "cow6": Writes(()),
    "mor5": Writes((*MOR, "--table-version", 5, "--index", "bucket")),
    "mor8": Writes((*MOR, "--table-version", 8, "--index", "consistent-bucket")),
    "mor9": Writes((*MOR, "--table-version", 9, "--index", "record")),
    "folder_stream": FolderStream(),
    "checkpoint": Checkpoint(),
}


def without_owner(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


if __name__ == "__main__":
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir()
    command = Parka(FOLDER)
    for name, story in STORIES.items():
        story.make(command, FOLDER / name)
    for rows in FOLDER.glob("rows-*.parquet"):
        rows.unlink()
    archive = Path(__file__).with_name(command("--version").split()[-1] + ".tar.xz")
    with tarfile.open(archive, "x:xz") as packed:
        packed.add(FOLDER, ".", filter=without_owner)
