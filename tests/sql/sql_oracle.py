"""The truth about a query in SQL: DuckDB runs it in every possible world. Nothing here comes from lineagec."""

import re
from collections import defaultdict
from decimal import Decimal
from fractions import Fraction

import duckdb
from oracle import Model


def plain(value):
    """A value as both sides can spell it. Sums of floats depend on their order, so digits are dropped."""
    if isinstance(value, float | Decimal):
        return float(f"{float(value):.12g}") + 0.0
    return value


def by_row(answers):
    """The last column by the others."""
    found = {}
    for *row, value in answers:
        row = tuple(map(plain, row))
        found[row] = float("nan") if value is None else found.get(row, 0) + value
    return found


class Worlds:
    """`tables` has each table's columns in SQL, and its rows. A row ends with a probability and a group or None."""

    def __init__(self, tables, condition=None):
        self.tables, self.connection = tables, duckdb.connect(config={"threads": 1})
        p, groups, views = {}, defaultdict(list), []
        for name, (columns, rows) in tables.items():
            self.connection.execute(f"CREATE TABLE all_{name} ({columns}, p DOUBLE, one_of VARCHAR, bit BIGINT)")
            for row in rows:
                bit = 0 if row[-2] == 1 and row[-1] is None else 1 << len(p)
                self.connection.execute(
                    f"INSERT INTO all_{name} VALUES ({', '.join('?' * (len(row) + 1))})", [*row, bit]
                )
                if bit:
                    p[str(bit)] = Fraction(str(row[-2]))
                    groups[name, row[-1]] += [str(bit)] * (row[-1] is not None)
            views.append(f"{name} AS (SELECT * EXCLUDE (p, one_of, bit) FROM all_{name} WHERE bit & $world = bit)")
        self._views = f"WITH {', '.join(views)} "
        worlds = Model(p, groups=[each for each in groups.values() if each]).worlds
        self.weights = {sum(map(int, world)): weight for world, weight in worlds.items() if weight}
        if condition:
            self.weights = {world: weight for world, weight in self.weights.items() if self.rows(condition, world)}
            total = sum(self.weights.values())
            self.weights = {world: weight / total for world, weight in self.weights.items()}

    def database(self, db):
        """Add the tables to a database."""
        for name in self.tables:
            db.add_table(name, self._source(name))
        return db

    def _source(self, name):
        grouped = any(row[-1] for row in self.tables[name][1])
        return self.connection.sql(
            f"SELECT * EXCLUDE (bit{'' if grouped else ', one_of'}) FROM all_{name}"
        ).to_arrow_table()

    def rows(self, query, world):
        sql = self._views.replace("$world", str(world)) + f"SELECT * FROM ({query})"
        return [tuple(map(plain, row)) for row in self.connection.execute(sql).fetchall()]

    def probabilities(self, query):
        found = defaultdict(Fraction)
        for world, weight in self.weights.items():
            for row in set(self.rows(query, world)):
                found[row] += weight
        return {row: float(weight) for row, weight in found.items()}

    def moments(self, query):
        """By group, the value of the last column, which is expected(...) or expected_variance(...) of an aggregate."""
        variance = "expected_variance" in query
        inside = re.search(r"expected\w*\((\w+)\(", query)[1]
        seen = defaultdict(dict)
        for world in self.weights:
            for *key, value in self.rows(re.sub(r"expected\w*", "", query), world):
                seen[tuple(key)][world] = value
        found = {}
        for key, values in seen.items():
            if inside in ("sum", "count"):
                values = {world: values.get(world) or 0 for world in self.weights}
            pairs = [(self.weights[world], Fraction(value)) for world, value in values.items() if value is not None]
            total = sum(weight for weight, _ in pairs)
            mean = total and sum(weight * value for weight, value in pairs) / total
            spread = total and sum(weight * (value - mean) ** 2 for weight, value in pairs) / total
            found[key] = float(spread if variance else mean) if total else float("nan")
        return found
