"""The C interface's steps, driven as an engine drives them."""

import json
from ctypes import byref, c_size_t, c_void_p

import pyarrow as pa
import pytest

from harness.c_library import Failure, call, library, open_table, take


class Step:
    def __init__(self, location, options, name, **arguments):
        table, self._step = open_table(str(location).encode(), options), c_void_p()
        call("step_open", table, name.encode(), json.dumps(arguments).encode(), byref(self._step))
        library().parka_table_close(table)

    def __del__(self):
        library().parka_step_close(self._step)

    def push(self, *pieces):
        for piece in pieces:
            call("step_push", self._step, piece, c_size_t(len(piece)))
        return self

    def pull(self):
        while True:
            piece = c_void_p()
            call("step_pull", self._step, byref(piece))
            if not piece:
                return
            yield take(piece)

    def call(self, name, **arguments):
        result = c_void_p()
        call("step_call", self._step, name.encode(), json.dumps(arguments).encode(), byref(result))
        return json.loads(take(result))


def ipc_stream(rows):
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, rows.schema) as writer:
        writer.write(rows)
    return sink.getvalue().to_pybytes()


def check_that_repeated_tasks_leave_nothing(parka, location, kind):
    """The writing task runs twice before the commit, and once after it."""

    def step(name, **arguments):
        return Step(location, {"key": ["id"], "type": kind}, name, **arguments)

    def write():
        return step("gather").push(*assigned).call("write", ticket=ticket)["report"].encode()

    for ts in (1, 2):
        stream = ipc_stream(pa.table({"id": [0, ts], "ts": [ts, ts]}))
        lead = step("lead").push(stream)
        lead.call("plan")
        ticket = lead.call("begin")["ticket"]
        assigner = step("gather").push(*step("key", ticket=ticket).push(stream).pull())
        assigner.call("assign", ticket=ticket)
        assigned = list(assigner.pull())
        write()
        lead.push(write()).call("commit")
        with pytest.raises(Failure):
            write()
    assert sorted(parka.read(location).to_pylist(), key=str) == [
        {"id": 0, "ts": 2},
        {"id": 1, "ts": 1},
        {"id": 2, "ts": 2},
    ]
    assert parka.json("verify", location)["faults"] == []
