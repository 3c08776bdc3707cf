"""Puts a secret in each place that Python has for one, beside a leak that the source names."""

import collections
import os
import sys
import threading
import types

import holdfast

NUMBER = int(os.environ["NUMBER"])
CACHE = []


def secret(place):
    return os.environ["STEM"] + place


def load():
    return [None] * 40000


class Store:
    def __init__(self):
        self.sessions = []

    def accept(self):
        self.sessions.append([None] * 400)


def serve(store):
    CACHE.append([None] * 500)
    store.accept()


def echo(value):
    return value


def fail():
    raise ValueError(secret("message"))


def wait(ready):
    text, boxed, held = secret("local"), NUMBER + 1, load()  # noqa: F841
    echo(secret("returned"))
    echo(NUMBER + 2)
    try:
        fail()
    except ValueError:
        ready.set()
    threading.Event().wait()


def plant():
    instance = Store()
    setattr(instance, secret("attribute"), load())
    setattr(Store, secret("static"), load())
    globals()[secret("global")] = load()
    made = type(secret("class"), (), {"__slots__": [secret("slot")]})()
    setattr(made, secret("slot"), load())
    module = sys.modules[secret("module")] = types.ModuleType(secret("module"))
    module.held = load()
    scope = {}
    exec(
        f"def {secret('function')}({secret('variable')}):\n"
        f"    yield {secret('variable')}, {secret('constant')!r}",
        scope,
    )
    generator = scope[secret("function")](load())
    next(generator)
    return [
        *(instance, made, generator, secret("string"), secret("bytes").encode(), NUMBER),
        {secret("key"): load(), secret("constant"): load(), NUMBER + 3: load()},
        collections.namedtuple(secret("tuple"), [secret("column")])(load()),
        types.SimpleNamespace(**{secret("keyword"): load()}),
    ]


STORE = Store()
PLACES = plant()


def main():
    for _ in range(1500):
        serve(STORE)
    ready = threading.Event()
    threading.Thread(target=wait, args=[ready], name=secret("thread"), daemon=True).start()
    ready.wait()
    holdfast.snapshot(sys.argv[1])


main()
