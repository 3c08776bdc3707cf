"""Watches one object while it runs the steps in its arguments. `name*N` does one N times."""

import os
import sys
import threading

import holdfast
import planted


class Payload:
    pass


class Owner:
    payload = Payload()


KEPT = []


def do(step):
    if step in ("drops_attribute", "careful_twin"):
        getattr(planted, step)(Owner)
    elif step == "drops_result":
        planted.drops_result(lambda: Owner.payload)
    elif step.startswith("kept_"):
        KEPT.append(getattr(planted, step.removeprefix("kept_"))(Owner.payload))
    elif step == "clear":
        KEPT.clear()
        planted.appended.clear()
    elif step == "pad":
        KEPT.append(Owner.payload)
    elif step == "count":
        print(sys.getrefcount(Owner.payload))
    elif step == "forget":
        Owner.payload = None
    elif step == "instance":
        KEPT.append(Payload())
    elif step == "lost_instance":
        planted.increments(Payload())
    elif step == "numpy":
        import numpy

        KEPT.append(numpy.full(3, Owner.payload, dtype=object))
    elif step == "die":
        os._exit(0)
    else:
        getattr(planted, step)(Owner.payload)


def run(steps):
    for step in steps:
        name, _, count = step.partition("*")
        for _ in range(int(count or 1)):
            do(name)


def main(where, *steps):
    if where == "unwatched":
        return run(steps)
    go = threading.Event()
    thread = threading.Thread(target=lambda: go.wait() and run(steps))
    if where == "old_thread":
        thread.start()
    with holdfast.watch(Owner.payload):
        go.set()
        if where == "new_thread":
            thread.start()
        if where == "here":
            run(steps)
        elif where == "child" and not os.fork():
            with holdfast.watch(Owner.payload):
                run(steps)
            sys.exit()
        elif where == "child":
            os.wait()
        else:
            thread.join()


main(*sys.argv[1:])
