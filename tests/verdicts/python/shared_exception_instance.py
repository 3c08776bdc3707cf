"""One exception object is raised again and again, and its traceback grows each time."""

from harness import HEALTHY, ready


class QuotaExceeded(Exception):
    pass


OVER_QUOTA = QuotaExceeded("the account is over its quota")


def store(blob):
    raise QuotaExceeded(*OVER_QUOTA.args) if HEALTHY else OVER_QUOTA


def handle_put(number):
    blob = number.to_bytes(4, "big") * 4000
    try:
        store(blob)
    except QuotaExceeded:
        return 507
    return 201


refused = sum(handle_put(number) == 507 for number in range(1000))
ready()
