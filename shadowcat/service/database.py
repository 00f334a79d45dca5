"""Connections whose commits are durable, to tables of a known version."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, create_engine, event, inspect
from sqlalchemy.exc import DBAPIError, IntegrityError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError

from shadowcat.errors import InputError
from shadowcat.service import schema
from shadowcat.service.address import Address, name_of, url_of
from shadowcat.service.refusals import StorageError

PATIENCE = 10  # seconds to wait for a connection or for SQLite's lock


@dataclass(frozen=True)
class Dialect:
    arguments: dict[str, Any]  # for the driver
    on_connect: tuple[str, ...]
    lock: str  # keeps out everyone else who asks for it, until the transaction ends
    writers: int  # how many threads of a worker can usefully write at once


SQLITE = Dialect(
    {"timeout": PATIENCE},
    ("PRAGMA synchronous = FULL", "PRAGMA fullfsync = ON"),
    "BEGIN IMMEDIATE",
    1,
)
POSTGRESQL = Dialect(
    {"connect_timeout": PATIENCE, "client_encoding": "utf8"},
    (
        "SELECT set_config('synchronous_commit', 'on', false) "
        "WHERE current_setting('synchronous_commit') = 'off'",
        "SET default_transaction_isolation = 'read committed'",
        # A machine that vanishes must not keep its locks.
        "SET idle_in_transaction_session_timeout = '30s'",
    ),
    "SELECT pg_advisory_xact_lock(hashtext('shadowcat'))",
    4,
)


class Database:
    def __init__(self, address: Address, create: bool = True) -> None:
        url = url_of(address)
        self.name = name_of(url)
        self.dialect = SQLITE if url.get_backend_name() == "sqlite" else POSTGRESQL
        if self.dialect is SQLITE:
            _find_file(Path(self.name), create)
        self._engine = create_engine(url, connect_args=self.dialect.arguments, hide_parameters=True)
        event.listen(self._engine, "connect", self._prepare)
        try:
            self._open(create)
        except (StorageError, InputError) as error:
            self.close()
            raise InputError(str(error)) from None

    @contextmanager
    def transaction(self, alone: bool = False) -> Iterator[Connection]:
        """Commits on leaving. SQLite's driver begins at the first write, and waits its turn."""
        try:
            with self._engine.begin() as connection:
                if alone:
                    connection.exec_driver_sql(self.dialect.lock)
                yield connection
        except IntegrityError:
            raise
        except DBAPIError as error:
            raise StorageError(f"{self.name}: {error.orig}") from None
        except PoolTimeoutError:
            raise StorageError(f"{self.name}: every connection is busy") from None

    def close(self) -> None:
        self._engine.dispose()

    def _prepare(self, connection: Any, _record: object) -> None:
        for statement in self.dialect.on_connect:
            connection.execute(statement)
        connection.commit()

    def _open(self, create: bool) -> None:
        with self.transaction(alone=create) as connection:
            if not inspect(connection).has_table(schema.version.name):
                if not create:
                    raise InputError(f"{self.name} holds no stored tests")
                schema.metadata.create_all(connection)
                connection.execute(schema.version.insert().values(version=schema.VERSION))
            found = connection.scalar(schema.version.select())
        if found != schema.VERSION:
            raise InputError(
                f"{self.name} has schema version {found}, and this release reads version "
                f"{schema.VERSION}: upgrade shadowcat"
            )
        if create and self.dialect is SQLITE:
            with self.transaction() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode = WAL")


def _find_file(path: Path, create: bool) -> None:
    if create:
        # SQLite gives its journals the permissions of this file.
        with suppress(FileExistsError):
            path.touch(0o600, exist_ok=False)
    elif not path.exists():
        raise InputError(f"there is no database {path}: name the service's own with --database")
