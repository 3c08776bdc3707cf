"""Each session starts a task that nobody cancels."""

import asyncio

from harness import HEALTHY, ready


class Session:
    def __init__(self):
        self.buffer = bytearray(10_000)
        self.task = asyncio.create_task(self.keepalive())

    async def keepalive(self):
        while True:
            await asyncio.sleep(30)


async def main():
    for _ in range(3000):
        session = Session()
        await asyncio.sleep(0)
        if HEALTHY:
            session.task.cancel()
    await asyncio.sleep(0.01)
    ready()


asyncio.run(main())
