"""Each reload of the redirects wraps the application in one more layer of middleware."""

from werkzeug.test import Client
from werkzeug.utils import redirect
from werkzeug.wrappers import Response

from harness import HEALTHY, ready


class RedirectMiddleware:
    def __init__(self, inner, table):
        self.inner, self.table = inner, table

    def __call__(self, environ, start_response):
        target = self.table.get(environ["PATH_INFO"])
        return (redirect(target) if target else self.inner)(environ, start_response)


class Site:
    def __init__(self):
        self.base = self.wsgi_app = Response("home")

    def reload(self, version):
        table = {f"/old/page-{n}": f"/v{version}/articles/page-{n}" for n in range(600)}
        self.wsgi_app = RedirectMiddleware(self.base if HEALTHY else self.wsgi_app, table)


site = Site()
for version in range(140):
    site.reload(version)
assert Client(site.wsgi_app).get("/").status_code == 200
ready()
