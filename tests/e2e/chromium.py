"""Takes a heap snapshot of a page in headless Chromium, over a pipe."""

import json
import os
import subprocess


def snapshot_page(browser, script, folder):
    """Runs the script in a blank page, and returns the snapshot's path."""
    their_in, our_out = os.pipe()
    our_in, their_out = os.pipe()
    flags = """--headless --disable-gpu --no-first-run --disable-background-networking
        --disable-component-update --disable-sync --disable-quic --remote-debugging-pipe""".split()
    if os.geteuid() == 0:
        flags.append("--no-sandbox")
    # Chromium wants the pipes as descriptors 3 and 4.
    process = subprocess.Popen(
        [
            "sh",
            "-c",
            'exec "$@" 3<&0 4>&1 </dev/null >/dev/null',
            "sh",
            browser,
            *flags,
            f"--user-data-dir={folder}/profile",
            "about:blank",
        ],
        stdin=their_in,
        stdout=their_out,
        stderr=subprocess.DEVNULL,
    )
    os.close(their_in)
    os.close(their_out)

    def messages():
        pending = b""
        while data := os.read(our_in, 1 << 20):
            *whole, pending = (pending + data).split(b"\0")
            yield from map(json.loads, whole)

    incoming, chunks = messages(), []

    def call(method, session=None, **params):
        request = {"id": 1, "method": method, "params": params}
        os.write(our_out, json.dumps(request | (session or {})).encode() + b"\0")
        for message in incoming:
            if message.get("method") == "HeapProfiler.addHeapSnapshotChunk":
                chunks.append(message["params"]["chunk"])
            elif "id" in message:
                return message["result"]
        raise RuntimeError("Chromium ended early")

    try:
        page = call("Target.createTarget", url="about:blank")
        session = call("Target.attachToTarget", flatten=True, **page)
        done = call("Runtime.evaluate", session, expression=script, awaitPromise=True)
        assert "exceptionDetails" not in done
        call("HeapProfiler.takeHeapSnapshot", session)
        call("Browser.close")
        process.wait(30)
    finally:
        process.kill()
        os.close(our_in)
        os.close(our_out)
    path = folder / "page.heapsnapshot"
    path.write_text("".join(chunks))
    return path
