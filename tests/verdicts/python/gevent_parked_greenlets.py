"""A greenlet for each subscriber blocks on its queue, and is not killed when that leaves."""

import gevent
from gevent.pool import Group
from gevent.queue import Queue

from harness import HEALTHY, ready

writers = Group()


def write_events(mailbox):
    scratch = bytearray(48_000)
    for event in mailbox:
        scratch[: len(event)] = event


def subscribe_and_leave():
    mailbox = Queue()
    writers.spawn(write_events, mailbox)
    mailbox.put(b"welcome")
    gevent.sleep(0)
    if HEALTHY:
        mailbox.put(StopIteration)


for _ in range(300):
    subscribe_and_leave()
gevent.sleep(0.05)
ready()
