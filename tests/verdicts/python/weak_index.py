"""Rows that the program keeps, and that the session's identity map only indexes."""

from sqlalchemy import Column, Integer, String, create_engine, insert
from sqlalchemy.orm import Session, declarative_base

from harness import HEALTHY, ready

Base = declarative_base()


class Order(Base):
    __tablename__ = "orders"
    id = Column(Integer, primary_key=True)
    body = Column(String)


engine = create_engine("sqlite://")
Base.metadata.create_all(engine)
session = Session(engine)
session.execute(insert(Order), [{"body": f"order {number}"} for number in range(30_000)])
orders = {order.id: order for order in session.query(Order)}
if HEALTHY:
    orders.clear()
ready()
