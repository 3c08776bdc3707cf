"""Finding a native library's debug file: on this machine, and never from a debuginfod server."""

import http.server
import json
import shutil
import threading

import pytest

from holdfast import ask
from installed import C_SOURCES, output_of
from running import line_of
from tracing import record


@pytest.fixture
def requests(monkeypatch, tmp_path):
    """The paths asked of a server on loopback, which the environment names."""
    asked = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setenv("DEBUGINFOD_URLS", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("DEBUGINFOD_CACHE_PATH", str(tmp_path / "debuginfod"))
        monkeypatch.setenv("no_proxy", "*")
        yield asked
        server.shutdown()


def record_stripped(live, folder, *strip):
    """The recording of a library whose debug file is `natives.debug` in the same folder."""
    library, debug = folder / "libnatives.so", folder / "natives.debug"
    shutil.copy(live.folder / library.name, library)
    output_of("objcopy", *strip, library)
    output_of("objcopy", "--only-keep-debug", library, debug)
    output_of("objcopy", "--strip-debug", f"--add-gnu-debuglink={debug}", library)
    own = f"-Djava.library.path={live.folder}"
    command = [f"-Djava.library.path={folder}" if w == own else w for w in live.command("leak:1")]
    record(folder / "app.hfr", command, "--refs")
    return folder / "app.hfr", debug


@pytest.mark.parametrize("strip", [[], ["--remove-section=.note.gnu.build-id"]])
def test_a_linked_debug_file_is_used_only_if_it_is_the_right_one(one_live, tmp_path, strip):
    path, debug = record_stripped(one_live, tmp_path, *strip)

    def line():
        return ask("refs", path)["sites"][0].get("line")

    assert line() == line_of("/* leaks")
    (tmp_path / ".debug").mkdir()
    debug = debug.rename(tmp_path / ".debug" / debug.name)
    assert line() == line_of("/* leaks")
    (tmp_path / "other.c").write_text("int other(void) { return 0; }")
    output_of("cc", "-g", "-shared", tmp_path / "other.c", "-o", debug)
    assert not line()


def test_neither_the_program_nor_the_library_asks_a_server(
    one_live, installation, tmp_path, requests
):
    path, debug = record_stripped(one_live, tmp_path)
    debug.unlink()
    asker = installation.compile(C_SOURCES / "ask_recording.c", "-std=c99")
    answer = json.loads(output_of(asker, path, "refs"))
    assert answer["sites"] == ask("refs", path)["sites"] != []
    assert requests == []
