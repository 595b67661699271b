"""Real Hudi reads and writes a table whose version Parka has changed."""

from dataclasses import replace

import pytest

from harness.formats import JAVA, NEW, OLD, cow, formats, mor
from harness.trips import trips

SHORT_TIMELINE = {
    "hoodie.cleaner.commits.retained": "1",
    "hoodie.keep.min.commits": "2",
    "hoodie.keep.max.commits": "3",
}
METADATA = {"hoodie.metadata.enable": "true"}
VERSION_8 = [replace(form, version=8) for form in NEW]


def with_history(table):
    """Leaves an archive, a clean, a clustering, a rollback, a savepoint and, if it can, logs."""
    table.upsert(table.parka, trips(range(6), 1))
    table.write(table.parka, "bulk_insert", trips([6, 7], 1))
    for ts in range(2, 8):
        table.upsert(table.parka, trips([ts], ts), SHORT_TIMELINE)
    table.parka.cluster()
    table.parka.savepoint(table.commits()[-1].time)
    table.parka.write("upsert", trips([0], 90))
    table.parka.rollback(table.commits()[-1].time)
    table.write(table.parka, "delete", trips([1], 8))
    assert table.parka.archived_commits()


@pytest.fixture
def changed_from(new_table, parka, form):
    """Makes a table of another version with `fill`, and has Parka take it to the test's."""

    def make(origin, fill, options=None):
        old = new_table(form=origin)
        fill(old)
        archived = old.parka.archived_commits()
        command = "upgrade" if form.version > origin.version else "downgrade"
        parka(command, old.path, "--table-version", form.version, options or {})
        table = new_table()
        table.expected = old.expected
        assert table.parka.archived_commits() == archived
        return table

    return make


def hand_over(table, parka, form, options=None):
    table.check()
    assert table.hudi.archived_commits() == table.parka.archived_commits()
    table.upsert(table.hudi, trips([0, 1, 20], 20), options)
    table.upsert(table.parka, trips([2, 20], 21))
    table.check()
    table.parka.verify()
    assert parka.json("info", table.path)["table_version"] == form.version


@formats(cow(JAVA) + OLD + mor(VERSION_8) + NEW)
def test_hudi_continues_parkas_table_in_another_version(changed_from, parka, form):
    origin = {5: 9, 6: 8 if form.kind == "cow" else 9, 8: 6, 9: 5}[form.version]
    table = changed_from(replace(form, version=origin), with_history)
    hand_over(table, parka, form)


@formats(mor(NEW) + mor(OLD) + cow(VERSION_8))
def test_sparks_table_and_its_metadata_table_change_version(changed_from, parka, form):
    """For Hudi 0.15, Parka writes the origin, so that its worker needs no second Spark."""
    origin = replace(form, release="1.2.0", version={6: 9, 8: 9, 9: 6}[form.version])

    def fill(table):
        writer = table.hudi if form.release == origin.release else table.parka
        table.upsert(writer, trips(range(6), 1), METADATA)
        table.upsert(writer, trips([0, 7], 2), METADATA)

    table = changed_from(origin, fill)
    properties = parka.json("info", table.path)["properties"]
    assert "files" in properties["hoodie.table.metadata.partitions"]
    hand_over(table, parka, form, METADATA)


@formats(mor(OLD))
def test_the_java_clients_table_is_upgraded_for_spark(changed_from, parka, form):
    def fill(table):
        table.upsert(table.hudi, trips(range(6), 1))
        table.upsert(table.hudi, trips([0, 1], 2))

    hand_over(changed_from(mor(JAVA)[0], fill), parka, form)
