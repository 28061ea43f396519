"""Database files: those of earlier releases, as sources of tables, and on a full disk."""

import gzip
import socket
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import pytest
from pytest import approx
from test_store_tables import facts

import lineagec as lc
from lineagec.cli import main


@pytest.fixture
def format_1(tmp_path):
    (path := tmp_path / "kb.duckdb").write_bytes(
        gzip.decompress(Path(__file__).with_name("format-1.duckdb.gz").read_bytes())
    )
    return path


def check_tables(db):
    assert facts(db, "part") == {
        f"part({2**53 + 1},'Zoë',1.5,true)": 0.5,
        f"part({2**53},bolt,0.25,false)": 0.999999999999,
    }
    assert db.relations["part"].columns[0].extreme and db.relations["colour"].learnable
    assert db.query("colour(red) ; colour(blue)").probability == approx([0.75])
    assert db.query("lease(W)", at="2020-03-01").probability == approx([0.5, 0.25])


def test_format_1_opens_whole(format_1):
    for _ in range(2):
        with lc.Database(format_1) as db:
            check_tables(db)
            assert db.query(r"\+ cheap(bolt)").probability == approx([1e-12], rel=1e-9, abs=0)
            assert db.insert("part", (8, "nut", 2.0, "true", "0." + "9" * 20)) == db.delete("part", {"id": 8}) == 1


def test_a_database_file_is_a_source(format_1):
    before, db = format_1.read_bytes(), lc.Database()
    assert db.add_folder(format_1) == ["part", "colour", "lease"]
    check_tables(db)
    assert format_1.read_bytes() == before
    with lc.Database(format_1) as kb:
        kb.add_table("t", {"x": [Decimal("1.50")], "big": [2**70], "p": ["0." + "9" * 20]})
    assert db.add_table("u", format_1, table="t").columns == kb.relations["t"].columns
    assert db.query(rf"\+ u(1.5, '{2**70}')").probability == approx([1e-20], rel=1e-9, abs=0)


def test_the_command_line_takes_its_rules_once(tmp_path, capsys):
    (program := tmp_path / "q.pl").write_text("0.5::a. query(a). query(b).")
    with lc.Database(tmp_path / "kb") as db:
        db.add_table("t", {"x": [1], "p": [0.25]})
        db.add_rules(program)
        db.add_rules("b :- t(1).")
    assert main(["run", str(program), "--data", str(tmp_path / "kb")]) == 0
    assert capsys.readouterr().out.split()[1:] == ["a,0.5", "b,0.25"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
def test_a_full_disk(tmp_path):
    script = """if True:
        import resource, signal, sys
        import lineagec as lc
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        for size in (0, 5000, 13_000, 100_000):
            resource.setrlimit(resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))
            try:
                with lc.Database(f"{sys.argv[1]}/{size}.duckdb") as db:
                    db.add_table("t", {"x": [hash(str(i)) for i in range(200_000)]})
            except lc.Error as error:
                print(error)"""
    done = subprocess.run([sys.executable, "-B", "-c", script, tmp_path], capture_output=True, text=True)
    assert (done.returncode, done.stdout.count("cannot ")) == (0, 4), done.stdout + done.stderr
    for size in (0, 5000, 13_000, 100_000):
        with lc.Database(tmp_path / f"{size}.duckdb") as db:
            db.add_table("t", {"x": [1]})


@pytest.mark.parametrize(
    "address",
    [
        "postgresql://ann:Open@Sesame@127.0.0.1:{}/shop",
        "postgresql://ann:Open%Sesame@127.0.0.1:{}/shop",
        "POSTGRES://ann:Open%20Sesame@127.0.0.1:{}/shop.db",
        "postgresql+psycopg2://ann:OpenSesame@127.0.0.1:{}/shop",
        "jdbc:postgresql://127.0.0.1:{}/shop?user=ann&password=Open&Sesame",
        "host=127.0.0.1 port={} password=Open Sesame",
        "host=127.0.0.1 port={} password='Open/Sesame'",
        "Host=127.0.0.1;Port={};Password=OpenSesame",
        "mysql://ann:OpenSesame@127.0.0.1:{}/shop",
        "ann:OpenSesame@127.0.0.1:{}/shop",
    ],
)
def test_no_error_shows_a_password(address):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = address.format(unused.getsockname()[1])
        if "@Sesame@" in address:  # The client would look up the rest of the password as a host.
            address += "?hostaddr=127.0.0.1"
        db = lc.Database()
        for use in (db.add_folder, lambda place: db.add_table("t", place), lc.Database, lc.read):
            for place in (address, Path(address)):
                with pytest.raises(lc.Error) as refusal:
                    use(place)
                assert "Sesame" not in str(refusal.value)
