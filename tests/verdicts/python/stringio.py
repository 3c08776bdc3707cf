"""A log in memory that is never emptied."""

import io

from harness import HEALTHY, ready

LOG = io.StringIO()
for number in range(20_000):
    LOG.write(str(number).ljust(1000))
    if HEALTHY:
        LOG.seek(0)
        LOG.truncate()
ready()
