"""Queries in SQL over generated shops, orders and items."""

import numpy as np

import lineagec as lc

QUERIES = {
    "join": "SELECT city FROM shop JOIN sale USING (shop) WHERE price > 90",
    "top 10": "SELECT item FROM shop JOIN sale USING (shop) JOIN item USING (item) ORDER BY probability DESC LIMIT 10",
    "not exists": "SELECT item FROM item i WHERE NOT EXISTS (FROM sale s WHERE s.item = i.item AND price < 50)",
    "left join": "SELECT item, count(price) FROM item LEFT JOIN sale USING (item) GROUP BY item",
    "having": "SELECT item FROM sale GROUP BY item HAVING sum(price) > 400",
    "above average": "SELECT item FROM sale s WHERE price > (SELECT 2 * avg(price) FROM sale WHERE item = s.item)",
    "rank": "SELECT item, shop FROM sale QUALIFY row_number() OVER (PARTITION BY item ORDER BY price) = 1",
    "one count": "SELECT count(*) FROM sale",
    "expected sum": "SELECT city, expected(sum(price)) FROM shop NATURAL JOIN sale NATURAL JOIN item GROUP BY 1",
    "expected avg": "SELECT shop, expected(avg(price)) FROM sale GROUP BY 1",
    "variance": "SELECT city, expected_variance(sum(price)) FROM shop JOIN sale USING (shop) GROUP BY 1",
}


def sales_database(rows):
    rng, db = np.random.default_rng(0), lc.Database()
    shops, items = max(rows // 100, 3), rows // 5
    db.add_table("shop", {"shop": np.arange(shops), "city": np.arange(shops) % 20, "p": rng.random(shops)})
    db.add_table("item", {"item": np.arange(items), "p": rng.random(items)})
    sale = {"shop": rng.integers(shops, size=rows), "item": rng.integers(items, size=rows)}
    db.add_table("sale", {**sale, "price": rng.integers(1, 10_000, size=rows) / 100, "p": rng.random(rows)})
    return db


class Sales:
    params = list(QUERIES), [100, 50_000, 500_000]
    param_names = "query", "rows"
    number, warmup_time, repeat, timeout = 1, 0, 3, 300  # A second query would find the first one's circuit.

    def setup(self, query, rows):
        sales_database(100).sql(QUERIES[query])  # It pays for the imports.
        self.db = sales_database(rows)

    def time_query(self, query, rows):
        self.db.sql(QUERIES[query])

    def peakmem_query(self, query, rows):
        self.db.sql(QUERIES[query])
