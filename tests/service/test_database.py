import os
import socket
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

from shadowcat import InputError, load_design
from shadowcat.service.database import Database
from tests.service.serving import at_once

STORED = Path(__file__).parent / "stored"


def execute(address, statement):
    with closing(Database(address)) as opened, opened.transaction() as connection:
        connection.exec_driver_sql(statement)


def test_a_database_of_version_1_opens_whole(serve, run, tmp_path):
    """The files in stored/ stand for what users hold: add new ones, and never change these."""
    file, path = STORED / "design.toml", tmp_path / "old.db"
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript((STORED / "version1.sql").read_text())
    run("export", file, "--database", path, "--unfinished", "--out", tmp_path)
    pd.testing.assert_frame_equal(
        pd.read_csv(tmp_path / "steps.csv"), pd.read_csv(STORED / "steps.csv")
    )
    assert "ended" in run("explain", file, "bo", "--database", path)
    client = serve(load_design(file), path)
    assert list(client.ok("/withdrawals")["items"]) == ["I8"]
    assert sum(client.ok("/exposure/counts")["tests"]) == 2
    assert client.result(client.start("ada", attempt=1))["length"] == 3
    waiting = client.start("ada", prior={"mean": 0.5}, excluded=["I1"])
    assert (waiting["attempt"], waiting["answered"]) == (2, 1)
    assert client.finish(waiting)["length"] == 3
    assert client.ok("/exposure")["finished"] == 3


def test_a_newer_schema_is_refused(database):
    Database(database).close()
    execute(database, "UPDATE shadowcat_version SET version = 2")
    for create in (True, False):
        with pytest.raises(InputError, match=r"schema version 2.*upgrade"):
            Database(database, create)


def test_servers_that_start_at_once_share_one_schema(database):
    at_once([lambda: Database(database).close()] * 4)


def test_commits_are_durable_whatever_the_servers_default(postgres):
    lax = postgres.replace("options=", "options=-csynchronous_commit%3Doff+")
    with closing(Database(lax)) as opened, opened.transaction() as connection:
        assert connection.exec_driver_sql("SHOW synchronous_commit").scalar() == "on"


def test_sqlite_is_durable_and_private(serve, design, tmp_path):
    serve(design).start("A")
    with closing(Database(tmp_path / "design.db")) as opened, opened.transaction() as connection:
        assert connection.exec_driver_sql("PRAGMA synchronous").scalar() == 2  # FULL
    files = list(tmp_path.glob("design.db*"))
    assert len(files) == 3
    assert os.name == "nt" or {file.stat().st_mode & 0o777 for file in files} == {0o600}


def test_an_answer_that_cannot_be_stored_is_not_acknowledged(serve, design, database):
    client = serve(design, database)
    test = client.start("A")
    execute(database, "ALTER TABLE shadowcat_deliveries RENAME TO away")
    assert client.answer(test, 1).status_code == 503
    execute(database, "ALTER TABLE away RENAME TO shadowcat_deliveries")
    assert client.ok(f"/sessions/{test['id']}") == test
    assert client.answer(test, 0).status_code == 200
    assert client.result(test)["scores"] == [0]


def test_the_last_answer_and_its_counts_are_stored_together(serve, design, database):
    client = serve(design.replace(exposure={"max_rate": 0.3}), database)
    test = client.step(client.start("A"), 7)
    execute(database, "ALTER TABLE shadowcat_designs RENAME usage TO away")
    assert client.answer(test, 1).status_code == 503
    execute(database, "ALTER TABLE shadowcat_designs RENAME away TO usage")
    assert client.ok(f"/sessions/{test['id']}") == test
    assert client.step(test) == client.step(test)
    assert client.ok("/exposure/counts")["tests"] == [1]


def test_a_worker_outlives_its_connections(serve, design, postgres):
    client = serve(design, postgres)
    test = client.start("A")
    execute(
        postgres,
        "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE "
        "application_name = current_setting('application_name') AND pid <> pg_backend_pid()",
    )
    assert [client.answer(test, 1).status_code for _ in range(2)] == [503, 200]


@pytest.mark.parametrize(
    "address",
    [
        "postgresql://me:hunter2@127.0.0.1:PORT/tests",
        "postgresql://me@127.0.0.1:PORT/tests?password=hunter2",
        "postgresql://me:x@hunter2@127.0.0.1:PORT/tests",
        "postgresql://me:hunter2/tests",
        "postgresql:/me:hunter2@127.0.0.1:PORT/tests",
        "host=127.0.0.1 port=PORT password=hunter2",
        "mysql://me:hunter2@127.0.0.1:PORT/tests",
        "sqlite://",
        "sqlite:///:memory:",
    ],
)
def test_a_bad_address_is_refused_without_its_password(address, run, design_file):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = address.replace("PORT", str(closed.getsockname()[1]))
        said = run("serve", design_file, "--port", 0, "--database", address, status=2)
    assert said.startswith("error: ")
    assert "hunter2" not in said


def test_another_kind_of_file_is_left_alone(run, design_file):
    before = design_file.read_bytes()
    said = run("serve", design_file, "--port", 0, "--database", design_file, status=2)
    assert "not a database" in said
    assert design_file.read_bytes() == before


def test_reading_creates_no_database(run, design_file):
    assert "no database" in run("explain", design_file, "A", status=2)
    assert not design_file.with_suffix(".db").exists()
