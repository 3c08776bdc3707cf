"""A list that one module defines, and the main one imports and fills."""

from harness import HEALTHY, ready
from shop_state import ORDERS

for _ in range(2000):
    ORDERS.append(bytearray(10_000))
    if HEALTHY:
        ORDERS.pop()
ready()
