"""A target for each parser. It takes any bytes, and returns probabilities or raises `lineagec.Error`."""

import re
import struct
import zlib
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

import lineagec as lc
from lineagec.compiler.formats.container import MAGIC, VERSION, read_container
from lineagec.compiler.model.expressions import Expressions
from lineagec.frontends.language.program import Program
from lineagec.kernels.text.formula_parser import ParseError, Parser

EXAMPLES = Path(__file__).parents[2] / "examples"
BUDGET = {"threads": 1, "timeout": 2, "memory": "200MB"}
TUPLES = {"id": ["a", "b", "c", "d", 'e "f'], "p": [0.5, 0, 1e-200, 0.25, 0.75], "one_of": ["", "", "", "g", "g"]}
MARK = b"\xfe|"
MILLIONS = re.compile(rb"(?<!\d)0*[1-9]\d{5,8}(?!\d)")  # so many variables are allowed, and only slow


def formulas(data, folder):
    """A formula on each line, for the answers _0, q1, q2 and so on."""
    rows = data.decode(errors="replace").split("\n")
    answers = ["_0", *(f"q{row}" for row in range(1, len(rows)))]
    return evaluated(lc.compile(lc.read({"answer": answers, "lineage": rows}, TUPLES, threads=1), **BUDGET))


def parse_formulas(data):
    rows, parser = data.decode(errors="replace").encode().split(b"\n"), Parser()
    with suppress(ParseError):
        parser.parse(np.frombuffer(bytearray().join(rows), np.uint8), np.cumsum([0, *map(len, rows)]))
        *expressions, roots = parser.expressions()
        Expressions(*expressions).build(len(parser.mentions()[1]) - 1, roots)


def rules(data, folder):
    with lc.Database() as database:
        database.add_rules(data.decode(errors="replace"))
        return database.query(max_atoms=1000, **BUDGET).circuit.probability()


def parse_rules(data):
    Program().read(data.decode(errors="replace"))


def dimacs(data, folder):
    return evaluated(lc.compile(lc.read(written(folder / "input.cnf", modest(data))), **BUDGET))


def bif(data, folder):
    return evaluated(lc.compile(lc.read(written(folder / "input.bif", data)), **BUDGET))


def uai(data, folder):
    """A model, and after a mark perhaps its evidence."""
    model, _, evidence = modest(data).partition(MARK)
    observed = lc.read_evidence(written(folder / "input.evid", evidence or b"0"))
    return evaluated(lc.compile(lc.read(written(folder / "input.uai", model)), given=observed, **BUDGET))


def nnf(data, folder):
    circuit = lc.load(written(folder / "input.nnf", modest(data)))
    return evaluated(circuit.revised(tuples=replace(circuit.tuples, may_lack_variables=False)))


def lcc(data, folder):
    """A file without its checksum, or sections between marks. The rest is added, so that validation is reached."""
    if not data.startswith(MAGIC):
        sections = data.split(MARK)
        lengths = struct.pack(f"<II{len(sections)}Q", VERSION, len(sections), *map(len, sections))
        data = b"".join([MAGIC, lengths, *(section + bytes(-len(section) % 8) for section in sections)])
    return evaluated(lc.load(written(folder / "input.lcc", data + zlib.crc32(data).to_bytes(4, "little"))))


def modest(data):
    if MILLIONS.search(data):
        raise lc.Error("too large to try")
    return data


def written(path, data):
    path.write_bytes(data)
    return path


def evaluated(circuit):
    result = circuit.evaluate(threads=1)
    _ = repr(circuit), repr(result), result.vjp(), result.posterior
    if len(circuit.answers) * len(circuit.variables) < 10**6:  # Larger matrices are allowed, and only slow.
        _ = circuit.depends_on(), result.gradient
    if 0 < len(circuit.variables) < 100:
        with suppress(lc.Error):  # A complete group refuses them.
            circuit.probability({circuit.variables[0]: [0, 1e-300, 0.1]}, threads=1)
    return result.probability


def lcc_seeds(folder):
    a, b, c = lc.variables({"a": 0.5, "b": 0.2, "c": 1e-200})
    red, blue = lc.one_of({"red": 0.3, "blue": 0.6})
    circuits = [
        lc.compile({"q": (a & red) | (b & blue) | (a ^ c), "r": ~b}, given=a | c),
        lc.compile(lc.read(EXAMPLES / "weighted.cnf")),
        lc.compile(lc.read({"answer": [1, 1, 2], "id": [7, 8, 8]}, {"id": [7, 8], "p": [0.1, 0.2]})),
    ]
    for circuit in circuits:
        circuit.save(folder / "seed.lcc")
        yield MARK.join(section.tobytes() for section in read_container(folder / "seed.lcc"))
    yield (folder / "seed.lcc").read_bytes()[:-4]


TARGETS = {target.__name__: target for target in (formulas, rules, dimacs, bif, uai, nnf, lcc)}
PARSERS = {"formulas": parse_formulas, "rules": parse_rules}  # without DuckDB, and a hundred times as fast
_SEEDS = {
    "formulas": [
        'a | d\n_0 & ~(b ^ "e ""f") | atleast(2, a, c, d, true)\nq1 & false',
        "a\n¬a ∧ (d ∨ c) ⊗ _0 ⊕ b",  # noqa: RUF001
    ],
    "rules": [
        *((EXAMPLES / f"{name}.pl").read_text("utf-8") for name in ("marriages", "movies", "staff")),
        "0.8::born(ada, rome). 0.5::born(ada, oslo). :- born(P, A), born(P, B), A \\= B. query(born(ada, _)).",
        "0.5::e(1,2). 1/3::e(2,1); 0.2::e(2,'x y'). p(X,Y) :- e(X,Y). p(X,Z) :- p(X,Y), e(Y,Z). query(p(1,_)).",
        "n(1). n(2.5). P::c(Y) :- n(X), Y is X*2 - 1, P is 1/(Y+1), (\\+ n(Y); X < 2). /* c */ query(c(_)).",
        "0.3::a. t(0.5)::b. world_weight(2) :- a, b. c :- a, not b. evidence(c, false). query(a). % end",
    ],
    "dimacs": [
        (EXAMPLES / "weighted.cnf").read_text("utf-8"),
        "c t wmc\np dnf 4 2\nc p weight 1 -1 0\nc p weight -1 1 0\nc p weight 3 1e-400 0\n1 -2 0\r\n3\n4 0\n%\n0\n",
    ],
    "bif": [
        (EXAMPLES / "sprinkler.bif").read_text("utf-8"),
        'network "n" {}\nvariable "a b" { type discrete[2] { "x" "y" }; property "p = (1, 2)"; } // c\n'
        "variable c { type discrete[2] {0, 1}; } probability (c) { default 1 0; }\n"
        'probability ( "a b" c ) { table 0.6 0.05 0.4 0.95; } /* d */',
    ],
    "uai": [
        "BAYES 2\n2 2 2\n1 0\n2 0 1\n2 .4 .6\n4 1 0 0.3 0.7",
        "MARKOV\n2\n2 3\n2\n0\n2 1 0\n1 5\n6 1 2 0 1e9 4 4 # c",
    ],
    "nnf": [
        "nnf 7 6 3\nL 1\nL -1\nL 2\nL 3\nA 2 0 2\nA 2 1 3\nO 1 2 4 5\n",
        "c d4\no 1 0\no 2 0\nt 3 0\nf 4 0\na 5 0\n2 3 -2 3 0\n2 3 2 0\n5 2 0\n5 3 4 0\n1 5 1 0\n1 4 -1 0\n",
    ],
}


def seeds(name, folder):
    """Valid inputs, for a fuzzer to start from."""
    return list(lcc_seeds(folder)) if name == "lcc" else [text.encode() for text in _SEEDS[name]]
