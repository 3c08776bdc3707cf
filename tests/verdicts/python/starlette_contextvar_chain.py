"""A worker's request context points to the one before it, since the variable is never reset."""

import asyncio
from contextvars import ContextVar

from starlette.applications import Starlette
from starlette.responses import PlainTextResponse
from starlette.routing import Route

from harness import HEALTHY, ready

current_scope = ContextVar("current_scope", default=None)


class RequestScope:
    def __init__(self, body):
        self.body, self.parent = body, current_scope.get()


async def ingest(request):
    token = current_scope.set(RequestScope(await request.body()))
    response = PlainTextResponse(str(len(current_scope.get().body)))
    if HEALTHY:
        current_scope.reset(token)
    return response


app = Starlette(routes=[Route("/ingest", ingest, methods=["POST"])])


async def call(number):
    async def receive():
        return {"type": "http.request", "body": b"metric=%05d\n" % number * 1300}

    async def send(message):
        assert message.get("status", 200) == 200

    await app({"type": "http", "method": "POST", "path": "/ingest", "headers": []}, receive, send)


async def worker():
    for number in range(880):
        await call(number)
    ready()


asyncio.run(worker())
