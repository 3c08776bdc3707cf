"""Answers each seed on its input with a digest of a round of work."""

import random
import sys
import zlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

# Only `holdfast record` imports it.
watch = getattr(sys.modules.get("holdfast"), "watch", nullcontext)
SURVIVORS = [b""] * 256


class Order:
    def __init__(self, seed: int) -> None:
        if seed % 7 == 0:
            raise ValueError("a multiple of seven")
        self.label = f"order {seed}"


class Basket:
    def __init__(self) -> None:
        self.passing: list[bytes] = []


def descend(depth: int) -> int:
    return depth if depth < 2 else descend(depth - 1) + descend(depth - 2)


def steps(seed: int, basket: Basket) -> Iterator[str]:
    chance = random.Random(seed)
    for _ in range(10):
        basket.passing.append(bytes(chance.randrange(1 << 15)))
        try:
            yield Order(chance.randrange(1 << 30)).label * descend(4)
        except ValueError as refusal:
            yield str(refusal)
    SURVIVORS[chance.randrange(len(SURVIVORS))] = basket.passing[0][:1000]


def digest(seed: int) -> int:
    basket = Basket()
    with watch(basket):
        return zlib.crc32("".join(steps(seed, basket)).encode())


def play_round(seed: int) -> int:
    """Each has a thread that ends with it, and a function that is compiled for it."""
    with ThreadPoolExecutor(1) as pool:
        other = pool.submit(digest, seed + (1 << 40))
        return digest(seed) + other.result() + int(eval(f"lambda: {seed}")())


# A recording's table of names has a fixed size, and these touch each of its pages beforehand.
for number in range(8000):
    exec(f"def warm_up_{number}(): pass\nwarm_up_{number}()", {"__name__": __name__})

for line in sys.stdin:
    print(play_round(int(line)), flush=True)
