"""The last error of each job is kept, and with its traceback the locals of the failed call."""

import json

from harness import HEALTHY, ready


class Scheduler:
    def __init__(self):
        self.last_error = {}

    def run(self, name, job, *arguments):
        try:
            job(*arguments)
        except Exception as error:
            self.last_error[name] = repr(error) if HEALTHY else error


def reconcile(day):
    ledger = json.dumps([{"day": day, "entry": n} for n in range(40)]).encode() * 60
    if day % 3 == 0:
        raise ValueError(f"day {day} does not balance")
    return len(ledger)


scheduler = Scheduler()
for day in range(750):
    scheduler.run(f"reconcile-{day}", reconcile, day)
ready()
