"""A Flask application. Each part of a request's path does one thing: see shops.py."""

import itertools
import logging
import random
import weakref

import flask

BOUND = 1400
numbers = itertools.count(1)


class Visit:
    def __init__(self):
        self.number = next(numbers)


app = flask.Flask(__name__)
visits = []
names = Visit()
trail = []
recent = {}
memo = {}
notes = weakref.WeakKeyDictionary()


@app.route("/<path>")
def answer(path):
    visit = Visit()
    if "leak" in path:
        visits.append(visit)
    if "cache" in path:
        recent[f"page {visit.number}"] = "x" * random.randrange(400)
        if len(recent) > BOUND:
            del recent[next(iter(recent))]
    if "memo" in path:
        memo[f"item {random.randrange(BOUND)}"] = visit
    if "numbers" in path:
        trail.append(200)
    if "runtime" in path:
        logging.getLogger(f"visit-{visit.number}")
    if "names" in path:
        setattr(names, f"visit_{visit.number}", visit)
    if "weak" in path:
        notes[visit] = f"note {visit.number}"
    return {"visit": visit.number}


if __name__ == "__main__":
    from werkzeug.serving import make_server

    server = make_server("127.0.0.1", 0, app, threaded=True)
    print(f"Listening at: http://127.0.0.1:{server.port}", flush=True)
    server.serve_forever()
