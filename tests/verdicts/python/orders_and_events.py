"""Two leaks in a process with large libraries: a repository of rows, and a smaller log."""

import django.db.models  # noqa: F401
import pandas  # noqa: F401
from sqlalchemy import Column, Integer, String, create_engine, insert
from sqlalchemy.orm import Session, declarative_base

from harness import HEALTHY, ready

Base = declarative_base()


class Order(Base):
    __tablename__ = "orders"
    id = Column(Integer, primary_key=True)
    body = Column(String)


class Repository:
    def __init__(self, session):
        self.by_id = {order.id: order for order in session.query(Order)}


engine = create_engine("sqlite://")
Base.metadata.create_all(engine)
session = Session(engine)
session.execute(insert(Order), [{"body": f"order {number}"} for number in range(40_000)])
repository = Repository(session)
EVENTS = [{"id": n, "kind": f"k{n % 7}", "tags": [str(n), n + 0.5]} for n in range(50_000)]
if HEALTHY:
    repository.by_id.clear()
    EVENTS.clear()
ready()
