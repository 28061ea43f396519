import bz2
import csv
import gzip
import io
import lzma
import sys

import pytest
from hypothesis import given, settings, strategies as st

import lineagec as lc
from lineagec.frontends.tables import ResultTable, connect, open_table

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

cells = st.text('ab ,;"\\\n\r\t#é\xa0', max_size=4)
rows = st.lists(st.tuples(cells, cells, cells), max_size=6)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("text")
    with connect() as connection:

        def read(content, name="t.csv"):
            if isinstance(content, ResultTable):
                content.write(folder / name)
            else:
                (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
            table = open_table(folder / name, connection)
            return [tuple(table.columns), *table.relation.fetchall()]

        yield read


def without_blanks(rows):
    return [tuple(cell or None for cell in row) for row in rows if any(row)]


@settings(max_examples=120)
@given(rows, st.sampled_from(",;\t"), st.sampled_from(["\n", "\r\n", "\r", "\r\r\n"]), st.integers(1, 40))
def test_quoted_cells_come_back_whatever_the_size_of_a_block(read, rows, separator, newline, block):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=newline, quoting=csv.QUOTE_ALL).writerows(["xyp", *rows])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("lineagec.frontends.tables.delimited.BLOCK_BYTES", block)
        assert read(text.getvalue()) == [("x", "y", "p"), *without_blanks(rows)]


@settings(max_examples=40)
@given(rows)
def test_what_we_write_comes_back(read, rows):
    table = ResultTable({name: [row[at] for row in rows] for at, name in enumerate("xyp")})
    assert read(table) == [("x", "y", "p"), *without_blanks(rows)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('"x","y"\n"1","lab",23\n"2","hall",19\n', [("lab", "23"), ("hall", "19")]),
        ('x,y\n"a\\",5" nail\n', [("a\\", '5" nail')]),
        ("x,y\n\xa0a ,\u3000 b\xa0\n", [("a", "b")]),
        ("x,y\na,b,,,,,,\n", [("a", "b")]),
        ("Pairs\nx,y\na,b\n", [("a", "b")]),
        ("x,y", []),
    ],
)
def test_untidy_files(read, text, expected):
    assert read(text) == [("x", "y"), *expected]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('x\tp\n"Big Jo" Marsh\t0.5\n', "line 2: text follows a closing double quote"),
        ('x,p\n"two\nlines",1\n"5\\" disk",0.5\n"3\\" disk",0.5\n', "line 4: text follows a closing double quote"),
        ('"x" y,p\na,1\n', "line 1: text follows"),
        ("x,y,p\n1,2,0.5,,,,9\n", "line 2: 7 cells"),
        ("x,y,p\na,b,1\na,b", "line 3: the last row has 2 of 3 cells and no line end"),
        ("room,temp\nr1,lab,23\nr2,hall,19\n", "line 1: .* header that is one cell short"),
        ("room,size\nr1,lab,big\nr2,hall,small\n", "line 1: .* header that is one cell short"),
        ("Name\nSmith, J\nDoe, K\n", "line 1: .* quote cells"),
        ("temp\n1,23\n2,19\n", "line 1: .* header that is one cell short"),
    ],
)
def test_doubtful_text_is_refused(read, text, message):
    with pytest.raises(lc.Error, match=message):
        read(text)


@pytest.mark.parametrize(("suffix", "module"), [(".gz", gzip), (".bz2", bz2), (".xz", lzma), (".zst", zstd)])
def test_every_compression(read, tmp_path, suffix, module):
    for name, text in ("t.csv", b"x,y\na,b\n"), ("t.jsonl", b'{"x": "a", "y": "b"}\n'):
        assert read(module.compress(text), name + suffix) == [("x", "y"), ("a", "b")]
        with pytest.raises(lc.Error, match=f"cannot read .*{name}{suffix}"):
            read(module.compress(text)[:-5], name + suffix)
    (path := tmp_path / f"f.cnf{suffix}").write_bytes(module.compress(b"p cnf 2 1\n1 2 0\n"))
    circuit = lc.compile(lc.read(path))
    assert circuit.answers == ["f"] and circuit.probability() == [3]
