from datetime import date
from decimal import Decimal

import pytest
from sql_oracle import Worlds

import lineagec as lc

STAFF = {
    "emp": (
        "id INTEGER, name VARCHAR, dept VARCHAR, pay DECIMAL(8, 2), hired DATE, remote BOOLEAN",
        [
            (1, "Ann", "lab", Decimal("70.10"), date(2019, 3, 1), True, 0.5, None),
            (2, "Bé'{0}", "lab", Decimal("0.20"), date(2021, 7, 15), False, 0.25, None),
            (3, "Cy", "shop", None, date(2020, 1, 10), None, 1, None),
            (4, "Di", None, Decimal("-0.30"), None, True, 0.75, None),
        ],
    ),
    "dept": (
        "name VARCHAR, city VARCHAR, share DOUBLE",
        [("lab", "Oslo", 0.1, 0.5, "lab"), ("lab", "Lima", 0.2, 0.25, "lab"), ("shop", "Lima", 0.7, 1, None)],
    ),
    "city": ("city VARCHAR, size BIGINT", [("Oslo", 7, 1, None), ("Lima", 90, 1, None), ("Lima", 90, 1, None)]),
}


@pytest.fixture(scope="session")
def worlds():
    return Worlds(STAFF)


@pytest.fixture
def db(worlds):
    return worlds.database(lc.Database())
