"""A suspect's claim against brute force, on seeded heaps whose containers share their elements."""

import random

import pytest

from holdfast import ask
from hprof_writer import OBJECT, Hprof

PAYLOAD = 4000


class Shop:
    """Static fields, some through a service's field, that lead to arrays of items."""

    def __init__(self, seed):
        chance = random.Random(seed)
        self.dump, self.edges = Hprof(), {}
        self.arrays = self.dump.add_class("[Ljava/lang/Object;")
        containers = [[] for _ in range(chance.randint(2, 5))]
        self.payloads = set()
        for kind in range(chance.randint(1, 3)):
            item_class = self.dump.add_class(f"shop/Item{kind}", [("payload", OBJECT)])
            owners = chance.sample(containers, chance.randint(1, min(3, len(containers))))
            for _ in range(chance.randint(60, 200)):
                payload = self.dump.primitives(bytes(PAYLOAD))
                item = self.dump.instance(item_class, payload)
                self.edges[item] = [(None, payload)]
                self.payloads.add(payload)
                for owner in owners:
                    owner.append(item)
        arrays = [self.array(items) for items in containers if items]
        arrays += chance.sample(arrays, chance.randint(0, 1))
        statics = [
            (f"FIELD{i}", OBJECT, self.service(i, array) if chance.random() < 0.4 else array)
            for i, array in enumerate(arrays)
        ]
        self.dump.add_class("shop/Main", statics=statics)
        self.edges["root"] = [(("shop.Main", name), target) for name, _, target in statics]

    def array(self, items):
        array = self.dump.array(self.arrays, items)
        self.edges[array] = [(None, item) for item in items]
        return array

    def service(self, index, array):
        service_class = self.dump.add_class(f"shop/Service{index}", [("items", OBJECT)])
        service = self.dump.instance(service_class, array)
        self.edges[service] = [((f"shop.Service{index}", "items"), array)]
        return service

    def freed(self, references):
        """How many payloads nothing leads to without those fields."""
        cut = {(reference["class"], reference["field"]) for reference in references}
        reached, pending = set(), ["root"]
        while pending:
            for field, target in self.edges.get(pending.pop(), []):
                if field not in cut and target not in reached:
                    reached.add(target)
                    pending.append(target)
        return len(self.payloads - reached)


def payloads_in(suspect):
    return sum(part["count"] for part in suspect["contents"] if part["name"] == "byte[]")


@pytest.mark.parametrize("seed", [*range(60), 124, 307, 313])
def test_letting_go_frees_what_is_claimed(seed, tmp_path):
    shop = Shop(seed)
    path = shop.dump.write(tmp_path / "shop.hprof")
    suspects = ask("leaks", path, "--threshold=2%", "--no-cache")["suspects"]
    assert sum(map(payloads_in, suspects)) == len(shop.payloads)
    for suspect in suspects:
        references = suspect["references"]
        # What some of its owners hold without the others may be a suspect of its own.
        within = [s for s in suspects if all(r in references for r in s["references"])]
        # No byte is claimed twice, so one with an owner in common may have some of them.
        related = [s for s in suspects if any(r in references for r in s["references"])]
        freed = shop.freed(references)
        assert sum(map(payloads_in, within)) <= freed <= sum(map(payloads_in, related))
        for one in references if len(references) > 1 else []:
            alone = sum(payloads_in(s) for s in related if s != suspect and one in s["references"])
            assert (shop.freed([one]) - alone) * PAYLOAD <= suspect["freed_by_one"]
            assert shop.freed([r for r in references if r != one]) < shop.freed(references)
