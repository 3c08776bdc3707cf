"""Running `holdfast serve`, and driving a page in a browser."""

import http.client
import json
import os
import shutil
import socket
import subprocess
from urllib.parse import urlencode, urlsplit

import pytest

from holdfast import PROGRAM, ROOT
from installed import output_of


class Served:
    def __init__(self, path, *options):
        self.process = subprocess.Popen(
            [PROGRAM, "serve", path, "--no-cache", *options],
            **dict(stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True),
        )
        self.url = self.process.stdout.readline().strip()
        assert self.url, self.process.stderr.read()
        self.port, self.prefix = urlsplit(self.url).port, urlsplit(self.url).path

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        try:
            errors = self.process.communicate(timeout=60)[1]
        finally:
            self.process.kill()
        assert self.process.returncode == 0, errors

    def send(self, path, method="GET", **options):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)
        connection.request(method, path, **options)
        return connection

    def get(self, path, **options):
        connection = self.send(path, **options)
        response = connection.getresponse()
        response.body = response.read()
        connection.close()
        return response

    def path_of(self, view, **parameters):
        return f"{self.prefix}api/{view}?{urlencode(parameters)}"

    def ask(self, view, **parameters):
        response = self.get(self.path_of(view, **parameters))
        assert response.status == 200, response.body
        return json.loads(response.body)

    def status_of_bytes(self, request):
        with socket.create_connection(("127.0.0.1", self.port), timeout=60) as connection:
            connection.sendall(request)
            return int(connection.makefile("rb").readline().split()[1])


def drive(scenarios, address, browser=None, **facts):
    browser = browser or os.environ.get("HOLDFAST_BROWSER", "chromium")
    if not shutil.which(browser):
        pytest.skip(f"{browser} is not installed")
    if not (ROOT / "web/node_modules/playwright-core").exists():
        pytest.skip("Playwright is not installed; run scripts/install-web")
    script = ROOT / "tests/e2e/browser/drive.mjs"
    output_of(
        "env", f"HOLDFAST_BROWSER={browser}", "node", script, scenarios, address, json.dumps(facts)
    )
