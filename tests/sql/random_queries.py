"""Random tables of small numbers with NULLs and equal rows, and random queries over them."""

# ruff: noqa: E731, E501
from itertools import count


def random_tables(rng):
    def cell():
        return rng.choice([0, 1, 1, 2, 2, 3, -1, None])

    def rows(*tails):
        return [(cell(), cell(), *tail) for tail in tails]

    r = rows((0.5, None), (0.25, None), (1, None))
    r[1] = (*r[0][:2], *r[1][2:]) if rng.random() < 0.3 else r[1]
    s = rows((0.75, None), (0.5, "g"), (0.25, "g"))
    tables = {"r": r, "s": s, "c": rows((1, None), (1, None), (1, None))}
    return {name: (f"a BIGINT, b {'INTEGER' if name == 's' else 'BIGINT'}", each) for name, each in tables.items()}


class Queries:
    """Every query and table has the two columns a and b. Whatever is sorted is sorted by all that it shows."""

    def __init__(self, rng):
        self.rng, self.numbers = rng, count()

    def pick(self, *choices):
        choice = self.rng.choice(choices)
        return choice() if callable(choice) else choice

    def sign(self):
        return self.pick("=", "=", "<", "<=", ">", ">=", "<>")

    def column(self, columns):
        return self.rng.choice(columns)

    def value(self, columns, depth):
        simple = [lambda: self.column(columns)] * 6 + [
            lambda: str(self.rng.randint(0, 3)) + "::BIGINT",
            lambda: f"({self.column(columns)} + {self.column(columns)})",
            lambda: f"coalesce({self.column(columns)}, 0)",
        ]
        deep = [
            lambda: self.scalar(columns, depth - 1),
            lambda: f"(CASE WHEN {self.condition(columns, depth - 1)} THEN 1 ELSE {self.column(columns)} END)",
            lambda: f"({self.condition(columns, depth - 1)})::INTEGER",
        ]
        return self.pick(*simple, *(deep if depth > 0 else ()))

    def aggregate(self, columns, averages=True):
        argument, kept = (
            self.value(columns, 0),
            self.pick("", "", "", lambda: f" FILTER ({self.condition(columns, 0)})"),
        )
        if not any(column in argument for column in columns):
            return f"count(*){kept}"
        name = self.pick("count", "sum", "sum", "min", "max", "avg" if averages else "count")
        return f"{name}({self.pick('', '', '', 'DISTINCT ')}{argument}){kept}"

    def scalar(self, outer, depth):
        source, own = self.source(outer, depth)
        where = self.where([*own, *outer], depth)
        return self.pick(
            lambda: f"(SELECT {self.aggregate(own)} FROM {source}{where})",
            lambda: f"(SELECT 2 * {self.aggregate(own)} - 1 FROM {source}{where})",
            lambda: f"(SELECT {own[0]} FROM {source}{where} ORDER BY {own[1]} DESC, {own[0]} LIMIT 1)",
        )

    def condition(self, columns, depth):
        simple = [
            lambda: f"{self.column(columns[:2])} = {self.column(columns[2:] or columns)}",
            lambda: f"{self.value(columns, depth)} {self.sign()} {self.value(columns, depth)}",
            lambda: f"{self.column(columns)} {self.sign()} {self.rng.randint(0, 2)}",
            lambda: f"{self.column(columns)} IS {self.pick('', 'NOT ')}NULL",
            lambda: f"{self.column(columns)} IS NOT DISTINCT FROM {self.column(columns)}",
        ]
        inner = lambda: self.query(columns, depth - 1)
        deep = [
            lambda: f"({self.condition(columns, depth)} {self.pick('AND', 'OR')} {self.condition(columns, depth - 1)})",
            lambda: f"NOT ({self.condition(columns, depth)})",
            lambda: f"{self.pick('', 'NOT ')}EXISTS ({inner()})",
            lambda: f"{self.value(columns, 0)} {self.pick('', 'NOT ')}IN (SELECT a FROM ({inner()}))",
            lambda: f"{self.column(columns)} {self.sign()} {self.pick('ANY', 'ALL')} (SELECT b FROM ({inner()}))",
            lambda: f"{self.value(columns, depth)} {self.sign()} {self.scalar(columns, depth - 1)}",
        ]
        return self.pick(*simple, *(deep if depth > 0 else ()))

    def where(self, columns, depth):
        return self.pick("", *[lambda: f" WHERE {self.condition(columns, depth)}"] * 2)

    def table(self, outer, depth):
        alias = f"t{next(self.numbers)}"
        nested = [lambda: f"({self.query(outer, depth - 1)})"] * 3 if depth > 0 else []
        return f"{self.pick('r', 'r', 's', 's', 'c', *nested)} {alias}", [f"{alias}.a", f"{alias}.b"]

    def source(self, outer, depth):
        left, columns = self.table(outer, depth)
        kind = self.pick(
            *[""] * 7, "JOIN", "JOIN", "LEFT JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN", "LATERAL", "ANTI JOIN"
        )
        if not kind or (outer and kind in ("RIGHT JOIN", "FULL JOIN")):
            return left, columns
        if kind == "LATERAL":
            alias = f"t{next(self.numbers)}"
            return f"{left}, LATERAL ({self.query([*columns, *outer], 0)}) {alias}", [f"{alias}.a", *columns]
        right, more = self.table(outer, depth)
        joined = f"{left} {kind} {right} ON {self.condition([*columns, *more], 0)}"
        return joined, columns if kind == "ANTI JOIN" else [columns[0], more[1], columns[1], more[0]]

    def query(self, outer=(), depth=2):
        operation = lambda: self.pick("UNION", "INTERSECT", "EXCEPT") + self.pick("", " ALL")
        sets = lambda: f"({self.query(outer, depth - 1)}) {operation()} ({self.query(outer, depth - 1)})"
        if depth > 0 and self.rng.random() < 0.2:
            return sets() if outer or self.rng.random() < 0.8 else self.recursive()
        source, own = self.source(outer, depth)
        columns = [*own, *outer]
        rows, key = f"FROM {source}{self.where(columns, depth)}", self.column(own)
        having = lambda: f" HAVING {self.aggregate(own)} {self.sign()} {self.rng.randint(0, 3)}"
        rank = lambda: (
            f"{self.pick('row_number', 'rank', 'dense_rank')}() OVER ({self.pick('', f'PARTITION BY {key}')} ORDER BY {own[1]} DESC, {key})"
        )
        plain = lambda: (
            f"SELECT {self.pick('', '', 'DISTINCT ')}{self.value(columns, depth)} AS a, {self.value(columns, 0)} AS b {rows}"
        )
        return self.pick(
            plain,
            plain,
            plain,
            lambda: f"SELECT {key} AS a, {self.aggregate(own)} AS b {rows} GROUP BY {key}{self.pick('', having)}",
            lambda: f"SELECT {key} AS a, 1 AS b {rows} GROUP BY {key}{having()}",
            lambda: f"SELECT {self.aggregate(own)} AS a, {self.aggregate(own)} AS b {rows}{self.pick('', '', having)}",
            lambda: f"SELECT {key} AS a, {rank()} AS b {rows}",
            lambda: f"SELECT {key} AS a, {own[1]} AS b {rows} QUALIFY {rank()} {self.sign()} 2",
            lambda: f"SELECT * FROM ({plain()} ORDER BY a DESC, b LIMIT {self.pick(1, 2)}{self.pick('', ' OFFSET 1')})",
        )

    def recursive(self):
        step = f"SELECT e.b, w.b + 1 FROM w JOIN {self.pick('r', 's')} e ON w.a = e.a WHERE w.b < 3"
        start = f"SELECT a::BIGINT, 0::BIGINT FROM {self.pick('r', 's', 'c')}"
        return f"WITH RECURSIVE w(a, b) AS ({start} UNION{self.pick('', ' ALL')} {step}) SELECT * FROM w"

    def expectation(self):
        source, own = self.source((), 1)
        name, key = self.pick("expected", "expected", "expected_variance"), self.column(own)
        measure, rows = f"{name}({self.aggregate(own)}) AS x", f"FROM {source}{self.where(own, 1)}"
        having = self.pick("", "", "", lambda: f" HAVING {self.aggregate(own)} {self.sign()} 1")
        return self.pick(f"SELECT {measure} {rows}", f"SELECT {key} AS k, {measure} {rows} GROUP BY {key}{having}")
