"""Writes a snapshot of an ORM's rows and a list of events, beside large libraries.

    python3 orders.py FILE.hfr
"""

import importlib
import sys

# By name, so that checking the types needs none of them.
holdfast = importlib.import_module("holdfast")
orm = importlib.import_module("sqlalchemy.orm")
sql = importlib.import_module("sqlalchemy")
for library in ("pandas", "django.db.models"):
    importlib.import_module(library)

Base = orm.declarative_base()


class Order(Base):  # type: ignore[misc, valid-type]
    __tablename__ = "o"
    id = sql.Column(sql.Integer, primary_key=True)
    body = sql.Column(sql.String)


class Repo:
    by_id: dict[int, Order]


engine = sql.create_engine("sqlite://")
Base.metadata.create_all(engine)
session = orm.Session(engine)
session.execute(sql.insert(Order), [{"body": f"order {i}"} for i in range(120_000)])
repo = Repo()
repo.by_id = {order.id: order for order in session.query(Order)}
EVENTS = [{"id": i, "kind": "k%d" % (i % 7), "tags": [str(i), i + 0.5]} for i in range(450_000)]
holdfast.snapshot(sys.argv[1])
