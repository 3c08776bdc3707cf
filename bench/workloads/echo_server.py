"""An HTTP server, on threads or on asyncio, that answers each request with its path reversed."""

import asyncio
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from heap_shapes import Session

RECENT: dict[int, Session] = {}


def reply(path: str) -> bytes:
    number = int(path[1:])
    RECENT[number % 2000] = Session(number)
    return b"HTTP/1.0 200 OK\r\n\r\n" + path[::-1].encode()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.wfile.write(reply(self.path))


async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    writer.write(reply((await reader.readuntil(b"\r\n\r\n")).split()[1].decode()))
    await writer.drain()
    writer.close()


async def serve() -> None:
    server = await asyncio.start_server(answer, "127.0.0.1", 0)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


if sys.argv[1] == "asyncio":
    asyncio.run(serve())
else:
    threaded = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    print(threaded.server_port, flush=True)
    threaded.serve_forever()
