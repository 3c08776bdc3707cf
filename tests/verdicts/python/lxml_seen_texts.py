"""Feed entries are stored for deduplication with their whole text, when a digest would do."""

import hashlib
from collections import defaultdict

from lxml import etree

from harness import HEALTHY, ready


def fetch(channel, poll):
    items = "".join(
        f"<item><text>{f'story {channel}-{poll:03}-{n:02} ' * 120}</text></item>" for n in range(25)
    )
    return f"<feed>{items}</feed>".encode()


class Aggregator:
    def __init__(self):
        self.already_seen = defaultdict(set)

    def poll(self, channel, poll):
        fresh = 0
        for item in etree.fromstring(fetch(channel, poll)):
            text = item.findtext("text")
            key = hashlib.sha1(text.encode()).digest() if HEALTHY else text
            fresh += key not in self.already_seen[channel]
            self.already_seen[channel].add(key)
        return fresh


aggregator = Aggregator()
for poll in range(50):
    for channel in ("news", "tech", "arts", "food", "cars"):
        aggregator.poll(channel, poll)
ready()
