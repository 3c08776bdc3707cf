"""Calls, generators, exceptions and threads. With a second argument, cProfile counts them too."""

import sys
import threading


def leaf(n):
    return n + 1


def pair(n):
    return leaf(n) + leaf(n)


def fail():
    raise KeyError("planted")


def pass_through():
    fail()


def rescue():
    try:
        pass_through()
    except KeyError:
        return 1.5


def count_to(n):
    yield from range(n)


def choose(n):
    if n % 4:
        return len("odd")
    return None


def main():
    for n in range(100):
        pair(n)
        choose(n)
    rescue()
    sum(count_to(3))


if sys.argv[1] == "profile":
    import cProfile

    profile = cProfile.Profile()
    profile.runcall(main)
    for row in profile.getstats():
        if not isinstance(row.code, str):
            print(row.code.co_name, row.callcount)
elif sys.argv[1] == "threads":
    threads = [threading.Thread(target=main, name=f"worker-{i}") for i in range(3)]
    for action in (threading.Thread.start, threading.Thread.join):
        list(map(action, threads))
    threading.Thread(target=lambda: any(pair(0) < 0 for _ in iter(int, 1)), daemon=True).start()
else:
    main()
