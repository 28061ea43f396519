"""Tables of a real PostgreSQL server, which runs on loopback in a temporary folder."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest
from test_store_tables import facts

from lineagec import Error
from lineagec.frontends.store import Store

TABLES = """
    CREATE TABLE sold (customer varchar(20), units numeric, price numeric(5, 2), p real);
    INSERT INTO sold VALUES ('O''Neil', 11, 1.50, 0.1), (NULL, 30, 2, 1);
    CREATE TABLE "Lives In" (who uuid, here boolean, valid_from date, valid_to date);
    INSERT INTO "Lives In" VALUES ('00000000-0000-0000-0000-000000000001', true, '2020-01-31', 'infinity');
    CREATE SCHEMA other;
    CREATE VIEW other.big AS SELECT units, p FROM sold WHERE units > 20;
    CREATE TYPE mood AS ENUM ('calm', 'cross');
    CREATE MATERIALIZED VIEW moods AS SELECT 'calm'::mood AS mood, 'infinity'::timestamptz AS due, 1e20 + 0.01 AS debt,
        0.99999999999999999999 AS p;
    CREATE VIEW other.never AS SELECT 'infinity'::date AS valid_from;
    CREATE VIEW other.broken AS SELECT 1 / (100000 - n) AS x FROM generate_series(1, 100000) AS n;
    CREATE DATABASE western ENCODING 'LATIN1' TEMPLATE template0"""


@pytest.fixture(scope="module")
def address():
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if initdb is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("PostgreSQL is not installed")
    from adbc_driver_postgresql import dbapi

    user = "postgres" if os.geteuid() == 0 else None  # the server refuses to run as root
    password = secrets.token_hex(8)
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [Path(initdb).resolve().with_name(program), "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL, timeout=60)

        Path(folder, "password").write_text(password)
        run("initdb", "--no-sync", "--locale=C", "-E", "UTF8", "-U", "tester", "-A", "password", "--pwfile=password")
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        run("pg_ctl", "start", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k '' -F")
        try:
            address = f"postgresql://tester:{password}@127.0.0.1:{port}/postgres"
            with dbapi.connect(address, autocommit=True) as connection, connection.cursor() as cursor:
                for statement in TABLES.split(";"):
                    cursor.execute(statement)
            yield address
        finally:
            run("pg_ctl", "stop", "-m", "immediate")


def test_one_table(address):
    store = Store()
    store.add_table("sold", address)
    store.add_table("large", address, table="other.big")
    assert facts(store, "sold") == {"sold('O\\'Neil',11,1.5)": 0.1, "sold(_,30,2.0)": 1}
    assert facts(store, "large") == {"large(30)": 1}


def test_all_tables(address):
    store = Store()
    assert store.add_folder(address) == ["lives_in", "moods", "sold"]
    assert list(facts(store, "lives_in")) == ["lives_in('00000000-0000-0000-0000-000000000001',true)@[2020-01-31,tmax)"]


def test_values_are_kept(address):
    store = Store()
    assert (
        store.add_table("sold", address.replace("postgresql:", "postgresql+psycopg:")).columns[2].type == "DECIMAL(5,2)"
    )
    store.add_table("moods", address)
    assert list(facts(store, "moods")) == ["moods(calm,tmax,100000000000000000000.01)"]
    assert store.tuples("moods", [0]).complement == pytest.approx([1e-20], abs=0)


def test_another_encoding(address):
    from adbc_driver_postgresql import dbapi

    western, store = address.removesuffix("postgres") + "western", Store()
    with dbapi.connect(western, autocommit=True) as connection, connection.cursor() as cursor:
        cursor.execute("CREATE TABLE t AS SELECT 'Zo' || chr(235) AS name")
    store.add_folder(western)
    assert list(facts(store, "t")) == ["t('Zoë')"]


def test_refusals(address):
    for table, cause in [("other.never", "'infinity', which is not a start"), ("other.broken", "division by zero")]:
        with pytest.raises(Error, match=cause):
            Store().add_table("t", address, table=table)
    with pytest.raises(Error, match='no table "absent"'):
        Store().add_table("absent", address)
    with pytest.raises(Error, match="authentication failed") as refusal:
        Store().add_table("sold", address.replace("tester:", "tester:mistyped"))
    assert "mistyped" not in str(refusal.value)
