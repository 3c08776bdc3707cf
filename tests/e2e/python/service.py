"""Does the steps on its input, and says ok after each."""

import os
import sys
import threading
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


def fork_on_threads():
    warnings.simplefilter("ignore")

    def work():
        for _ in range(10):
            os.waitpid(os.fork() or os._exit(0), 0)

    threads = [threading.Thread(target=work) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


STEPS = {"grow": lambda: CACHE.extend(bytes(1000) + b"%d" % i for i in range(5000)), "fork": fork}
STEPS["fork_on_threads"] = fork_on_threads
print("ok", flush=True)
for line in sys.stdin:
    STEPS[line.strip()]()
    print("ok", flush=True)
