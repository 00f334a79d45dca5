"""The tables. Every later release must open them, so a change takes a new version."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Column,
    ForeignKey,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
)

VERSION = 1

metadata = MetaData()

version = Table("shadowcat_version", metadata, Column("version", Integer, primary_key=True))

designs = Table(
    "shadowcat_designs",
    metadata,
    Column("fingerprint", Text, primary_key=True),
    Column("sources", JSON, nullable=False),  # the SHA-256 of each file
    Column("suffixes", JSON, nullable=False),  # of the ability columns
    Column("seed", BigInteger, nullable=False),
    Column("admitted", BigInteger, nullable=False),  # the last examinee's number
    Column("usage", LargeBinary),  # exposure control's counts
)

tests = Table(
    "shadowcat_tests",
    metadata,
    Column("serial", Integer, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("examinee", Text, nullable=False),
    Column("attempt", Integer, nullable=False),
    Column("design", ForeignKey(designs.c.fingerprint), nullable=False),
    Column("revision", Integer, nullable=False),  # of two writers who read one revision, one wins
    Column("started", Text, nullable=False),  # every time is ISO 8601, in UTC
    Column("finished", Text),
    Column("result", Text),  # as reported when the test finished
    Column("state", Text, nullable=False),  # what Session.to_json gave
    UniqueConstraint("examinee", "attempt"),
)

deliveries = Table(
    "shadowcat_deliveries",
    metadata,
    Column("test", ForeignKey(tests.c.serial), primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("item", Text, nullable=False),
    Column("time", Text, nullable=False),
)

withdrawals = Table(
    "shadowcat_withdrawals",
    metadata,
    Column("item", Text, primary_key=True),
    Column("time", Text, nullable=False),
)
