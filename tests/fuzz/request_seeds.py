"""Seeds for the targets of requests.c: what the commands say of its subjects, asked back."""

import json
from pathlib import Path

HERE = Path(__file__).resolve().parent
SUBJECTS = [
    *(HERE / f"subjects/{name}.gz" for name in ("jvm", "node", "ruby")),
    *(HERE.parent / f"e2e/stored/version-1-{name}.hfr.gz" for name in ("lua", "python")),
]
ONLY_EVENTS = SUBJECTS[-1]
ENDINGS = ["[0]", '["a"]', "[*]", ".name", " -> Item.next", "->0x1000"]
QUESTIONS = [
    ("leaks", {"threshold": "1%", "fail-over": "1M", "app": "com.*"}),
    ("classes", {"by": "package", "limit": 3}),
    ("top", {"depth": 2, "class": "*"}),
    ("walk", {"limit": 9}),
    ("find", {"text": "a"}),
    ("sql", {"query": "SELECT label(id), field(id, 0), text(id) FROM objects WHERE shallow > 9"}),
    ("sql", {"query": "SELECT * FROM objects, entries(id) ORDER BY retained DESC LIMIT 5"}),
    ("sql", {"query": "SELECT * FROM refs WHERE target = '0x1000' AND source IN ('@1', 2)"}),
    ("refs", {}),
    ("trace", {}),
]


def selectors_in(value):
    if isinstance(value, dict):
        yield from (value[key] for key in ("id", "class", "holder") if value.get(key))
        value = list(value.values())
    for member in value if isinstance(value, list) else []:
        yield from selectors_in(member)


def questions_about(subject):
    from holdfast import ask

    yield from QUESTIONS
    if subject == ONLY_EVENTS:
        return
    answers = [ask("leaks", subject, "--threshold=1%"), ask("top", subject, "--depth=2")]
    selectors = sorted(set(selectors_in(answers)))
    for number, selector in enumerate(selectors[:: len(selectors) // 20 + 1]):
        yield "why", {"object": selector}
        yield "show", {"object": selector + ENDINGS[number % len(ENDINGS)], "from": 1}
        yield "frees", {"what": [selector, selector + ENDINGS[-number % len(ENDINGS)]]}


def words_of(name, arguments):
    yield name
    for key, value in arguments.items():
        if key in ("object", "text", "query", "what"):
            yield from value if isinstance(value, list) else [value]
        else:
            yield f"--{key}={value}"


def lines(*messages):
    return "".join(json.dumps(message) + "\n" for message in messages).encode()


def requests(work):
    from assistant import META, request

    for number, subject in enumerate(SUBJECTS):
        for name, arguments in questions_about(subject):
            yield "words", bytes([number]) + "\n".join(words_of(name, arguments)).encode()
            yield "tools", lines({"name": name, "arguments": {"file": subject.name, **arguments}})
    both = {"file": "jvm.gz", "earlier": ["jvm.gz"]}
    yield "tools", lines(*[{"name": "diff", "arguments": both}] * 2)
    meta = META | {"progressToken": "p"}
    call = request("tools/call", meta=meta, name="top", arguments={"file": "ruby.gz"})
    cancel = {"method": "notifications/cancelled", "params": {"requestId": call["id"]}}
    yield "protocol", lines(call, call, {"jsonrpc": "2.0"} | cancel)
    for method in ("ping", "server/discover", "tools/list"):
        yield "protocol", lines(request(method))
        yield "protocol", lines(request("initialize", meta={}), request(method, meta={}))
