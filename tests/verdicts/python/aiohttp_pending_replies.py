"""Calls that time out are never taken out of the table of those awaiting a reply."""

import asyncio
import gc

from aiohttp import ClientSession, web

from harness import HEALTHY, ready


class PendingCall:
    def __init__(self, payload):
        self.payload = payload
        self.reply = asyncio.get_running_loop().create_future()


class Bridge:
    def __init__(self):
        self.in_flight = {}

    async def forward(self, request):
        key = request.match_info["key"]
        call = self.in_flight[key] = PendingCall(await request.read())
        try:
            answer = await asyncio.wait_for(call.reply, 0.001)
        except asyncio.TimeoutError:
            if HEALTHY:
                del self.in_flight[key]
            return web.Response(status=504)
        del self.in_flight[key]
        return web.Response(body=answer)


async def main():
    app = web.Application()
    app.router.add_post("/call/{key}", Bridge().forward)
    runner = web.AppRunner(app)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    async with ClientSession(f"http://127.0.0.1:{runner.addresses[0][1]}") as session:
        for key in range(220):
            async with session.post(f"/call/{key}", data=bytes(60_000)) as response:
                await response.read()
    gc.collect()
    ready()


asyncio.run(main())
