"""load.py PORT PATH COUNT: so many requests, each on a connection of its own."""

import socket
import sys

port, path, count = sys.argv[1:]
for _ in range(int(count)):
    with socket.create_connection(("127.0.0.1", int(port)), timeout=60) as connection:
        request = f"GET /{path} HTTP/1.1\r\nHost: shop\r\nConnection: close\r\n\r\n"
        connection.sendall(request.encode())
        assert connection.makefile("rb").read().split()[1] == b"200"
