"""What every Python case ends with, and whether it is to run mended."""

import gc
import os
import sys
import tracemalloc

import holdfast

HEALTHY = "healthy" in sys.argv

# It knows what NumPy and zlib take too, and nothing of how Holdfast reckons sizes.
if os.environ.get("CASE_LETS_GO"):
    tracemalloc.start()


def name_of(kind):
    return f"{kind.__module__}.{kind.__qualname__}"


def clear(scope, field):
    """A module's global, a class's attribute, or that of each of its instances."""
    if scope in sys.modules:
        owners = [sys.modules[scope]]
    else:
        everything = gc.get_objects()
        owners = [each for each in everything if isinstance(each, type) and name_of(each) == scope]
        if not any(isinstance(vars(kind).get(field), (list, dict, set)) for kind in owners):
            owners = [each for each in everything if type(each) in owners]
    for owner in owners:
        (setattr if isinstance(owner, type) else object.__setattr__)(owner, field, None)


def bytes_in_use():
    while gc.collect():
        pass
    return tracemalloc.get_traced_memory()[0]


def ready():
    holdfast.snapshot(os.environ["CASE_DUMP"])
    print("READY", flush=True)
    for line in sys.stdin:
        before = bytes_in_use()
        for reference in line.removeprefix("let go").split():
            clear(*reference.split("#"))
        print("FREED", before - bytes_in_use(), flush=True)
