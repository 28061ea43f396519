"""Circuits that lineagec 0.1.0 wrote still load. All were compiled from one dump, which `expected` restates."""

import bz2
import gzip
import lzma
from fractions import Fraction
from itertools import product
from pathlib import Path

import pytest

import lineagec as lc

HERE = Path(__file__).parent


def expected(rain=Fraction(1, 2)):
    doubt, totals = Fraction(1, 10**20), {}
    hues = {"red": Fraction(3, 10), "blue": Fraction(6, 10), None: Fraction(1, 10)}
    for rains, windy, sure, hue in product((0, 1), (0, 1), (0, 1), hues):
        weight = (1 - rain, rain)[rains] * Fraction((3, 1)[windy], 4) * (doubt, 1 - doubt)[sure] * hues[hue]
        answers = {
            "Oslo,2020": (rains and not windy) or hue == "red",
            "São Paulo,2021": hue == "blue" and rains,
            "Riga,2021": not sure,
            "Kiel,2020": windy and sure,
            "Bern,2022": hue == "red" and windy,
            "all": True,
        }
        for name, holds in answers.items():
            totals[name] = totals.get(name, 0) + weight * bool(holds and (hue != "blue" or windy))
    whole = totals.pop("all")
    return pytest.approx({name: float(total / whole) for name, total in totals.items()}, rel=1e-12, abs=0)


def values(circuit):
    return dict(zip(circuit.answers, circuit.probability(), strict=True))


@pytest.mark.parametrize("name", ["circuit-1.lcc", "circuit-1.nnf", "shards-1"])
def test_version_1_loads(name):
    assert values(lc.load(HERE / name)) == expected()
    assert values(lc.load(HERE / name, {"rain": 0.125})) == expected(Fraction(1, 8))


def test_shards_of_version_1_are_evaluated_one_by_one():
    assert {f"{city},{year}": p for city, year, p in lc.evaluate_batch(HERE / "shards-1")} == expected()


@pytest.mark.parametrize(("suffix", "module"), [(".gz", gzip), (".bz2", bz2), (".xz", lzma)])
def test_circuits_may_be_compressed(tmp_path, suffix, module):
    for file in HERE.glob("circuit-1.*"):
        (tmp_path / (file.name + suffix)).write_bytes(module.compress(file.read_bytes()))
    for name in "circuit-1.lcc", "circuit-1.nnf":
        assert values(lc.load(tmp_path / (name + suffix))) == expected()
