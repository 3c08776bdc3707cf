"""A memoized function returns a small number, but its keys are whole documents."""

from toolz import memoize

from harness import HEALTHY, ready


def reading_minutes(text):
    return text.count(" ") // 200


if not HEALTHY:
    reading_minutes = memoize(reading_minutes)


def on_autosave(revision):
    return reading_minutes(f"Revision {revision}. " + "It was a dark and stormy night. " * 600)


total = sum(on_autosave(revision) for revision in range(820))
ready()
