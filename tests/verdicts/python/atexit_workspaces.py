"""Each workspace registers its cleanup with atexit, even though it is cleaned up at once."""

import atexit

from harness import HEALTHY, ready


class Workspace:
    def __init__(self, name):
        self.name, self.closed = name, False
        self.files = {f"{name}/part{n}.o": bytes(6000) for n in range(8)}
        atexit.register(self.close)

    def close(self):
        self.closed = True

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.close()
        if HEALTHY:
            atexit.unregister(self.close)


def link(name):
    with Workspace(name) as workspace:
        return sum(map(len, workspace.files.values()))


for number in range(330):
    link(f"target{number}")
ready()
