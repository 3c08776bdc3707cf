"""Each connection starts a PeriodicCallback that closing never stops."""

import asyncio
import gc

from tornado.ioloop import PeriodicCallback

from harness import HEALTHY, ready


class DeviceLink:
    def __init__(self, serial):
        self.serial, self.open = serial, True
        self.inbox = bytearray(32_768)
        self.pinger = PeriodicCallback(self.ping, 600_000)
        self.pinger.start()

    def ping(self):
        if self.open:
            self.inbox[0] = 1

    def close(self):
        self.open = False
        if HEALTHY:
            self.pinger.stop()


async def serve(serial):
    link = DeviceLink(serial)
    await asyncio.sleep(0)
    link.close()


async def main():
    for serial in range(480):
        await serve(serial)
    gc.collect()
    ready()


asyncio.run(main())
