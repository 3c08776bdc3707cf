"""With DEBUG, Django keeps the text of every query."""

import django
from django.conf import settings
from django.db import connection

from harness import HEALTHY, ready

DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}}
settings.configure(DEBUG=not HEALTHY, DATABASES=DATABASES)
django.setup()
for number in range(6000):
    with connection.cursor() as cursor:
        cursor.execute("SELECT %s", [f"user-{number}" + "x" * 4000])
del cursor
ready()
