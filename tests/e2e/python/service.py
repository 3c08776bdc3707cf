"""Does the steps on its input, and says ok after each."""

import os
import sys
import warnings

CACHE = []


def fork():
    warnings.simplefilter("error")
    child = os.fork()
    if not child:
        CACHE.append(bytearray(3_000_000))
        print(os.getpid(), "ok", sep="\n", flush=True)
        sys.stdin.readline()
        sys.exit()
    os.waitpid(child, 0)


STEPS = {"grow": lambda: CACHE.extend(bytes(1000) + b"%d" % i for i in range(5000)), "fork": fork}
print("ok", flush=True)
for line in sys.stdin:
    STEPS[line.strip()]()
    print("ok", flush=True)
