"""Python's verdict: whose code it is, cycles, tasks, and memory that objects do not report."""

import textwrap

import pytest

from holdfast import ask, run


@pytest.fixture
def heap_of(python, tmp_path):
    """Runs a program beside some modules, and gives its snapshot and what it printed."""

    def take(program, **modules):
        for name, source in modules.items():
            file = tmp_path / f"{name.replace('__', '/').replace('site_', 'site-')}.py"
            file.parent.mkdir(exist_ok=True)
            file.write_text(source)
        path = tmp_path / "heap.hfr"
        (tmp_path / "main.py").write_text(
            f"import holdfast, sys; sys.path.append({str(tmp_path / 'site-packages')!r}); "
            f"snap = lambda: holdfast.snapshot({str(path)!r})\n"
            + textwrap.dedent(program).lstrip("\n")
            + "\nsnap()" * ("snap()" not in program)
        )
        return path, python.record(tmp_path / "r.hfr", "", tmp_path / "main.py").stdout

    return take


def suspects_in(path, *options):
    return ask("leaks", path, *options)["suspects"]


def test_a_global_is_its_definers_whoever_imports_it(heap_of):
    path, _ = heap_of(
        "import api; from state import CACHE as C; C += [bytearray(9000) for _ in range(999)]",
        api="from state import CACHE",
        state="CACHE = []",
    )
    (suspect,) = suspects_in(path)
    assert (suspect["holder"], suspect["other_holders"]) == ("global `CACHE` of module state", [])


def test_what_instances_share_with_their_class_is_named_by_the_class(heap_of):
    path, _ = heap_of("""
        import asyncio, logging
        log = logging.getLogger(__name__)
        for number in range(20_000):
            logging.getLogger(f"request.{number}")
    """)
    (suspect,) = suspects_in(path)
    assert suspect["holder"] == "class attribute `logging.Logger.manager.loggerDict`"
    assert suspect["other_holders"] == []


def test_a_librarys_table_is_no_suspect_unless_it_is_named(heap_of):
    table = "TABLE = [bytearray(3000) for _ in range(1000)]"
    path, _ = heap_of("import tables, mine", site_packages__tables=table, mine=table)
    assert [s["holder"] for s in suspects_in(path)] == ["global `TABLE` of module mine"]
    named = suspects_in(path, "--app", "tables")
    assert [s["holder"] for s in named] == ["global `TABLE` of module tables"]


CYCLES = """
import gc, tracemalloc
gc.collect(); gc.{}
class Node:
    def __init__(self):
        self.links, self.body = {{"secret": self}}, bytearray(20_000)
tracemalloc.start()
for _ in range(500): Node()
snap()
before = tracemalloc.get_traced_memory()[0]
gc.collect()
print(before - tracemalloc.get_traced_memory()[0])
"""


@pytest.mark.parametrize(("call", "state"), [("disable()", "off"), ("set_threshold(10**6)", "on")])
def test_cycles_are_a_suspect_of_the_size_that_a_collection_frees(heap_of, call, state):
    path, freed = heap_of(CYCLES.format(call))
    cycle = "__main__.Node.links -> dict[*] -> __main__.Node"
    (suspect,) = suspects_in(path)
    assert (suspect["class"], suspect["count"]) == ("__main__.Node", 500)
    assert suspect["retained"] == pytest.approx(int(freed), rel=0.02)
    assert suspect["cause"]["evidence"].endswith(f"{cycle}. The collector is {state}.")
    run("leaks", path, "--fail-over", "5M", status=3)
    rows = ask("sql", path, "SELECT id FROM garbage WHERE shallow > 20000", "--limit", 0)["rows"]
    assert len(rows) == 500
    assert f"kept by the cycle {cycle}." in run("why", path, rows[0]["id"]).stdout
    assert f"500 more, kept by cycles such as {cycle}" in run("why", path, "Node").stdout


def test_tasks_are_named_by_the_line_they_wait_at_and_are_no_threads(heap_of):
    path, _ = heap_of("""
        import asyncio
        TASKS = set()
        async def fetch(event, body):
            await event.wait()
        async def serve(event):
            await fetch(event, bytearray(20_000))
        async def main():
            event = asyncio.Event()
            holdfast.snapshot(__file__.replace("main.py", "before.hfr"))
            TASKS.update(asyncio.create_task(serve(event)) for _ in range(300))
            await asyncio.sleep(0)
            snap()
        asyncio.run(main())
    """)
    (suspect,) = suspects_in(path)
    assert (suspect["holder"], suspect["count"]) == (
        "tasks suspended in __main__.fetch (main.py:5)",
        300,
    )
    assert "`TASKS[*]`" in suspect["other_holders"][0]["holder"]
    grown = ask("diff", path.with_name("before.hfr"), path)["suspects"][0]
    assert grown["holder"] == suspect["holder"]
    threads = ask("threads", path)
    assert threads["count"] == ask("summary", path)["threads"] == 1
    assert [row["count"] for row in threads["threads"] if row.get("suspended")][:3] == [300] * 3
    assert "300 coroutines with this stack" in run("threads", path).stdout


@pytest.mark.parametrize(
    "making",
    [
        "KEPT = io.StringIO(); [KEPT.write(str(i).ljust(1000)) for i in range(8000)]",
        "KEPT = io.StringIO('x' * 2_000_000)",
        "KEPT = io.BytesIO(bytes(range(250)) * 32_000)",
        "KEPT = io.BytesIO(); KEPT.write(bytes(8_000_000))",
        "KEPT = ctypes.create_string_buffer(8_000_000)",
        "KEPT = open('/dev/null', 'r+b', buffering=8_000_000)",
        "KEPT = pickle.Pickler(open('/dev/null', 'wb')); KEPT.dump(['x' * 8_000_000])",
        "KEPT = re.finditer('x', 'x' * 8_000_000)",
    ],
)
def test_the_standard_librarys_buffers_are_their_owners(heap_of, making):
    program = f"import ctypes, io, pickle, re, tracemalloc; tracemalloc.start(); {making}\n"
    path, traced = heap_of(program + "print(tracemalloc.get_traced_memory()[0])")
    (suspect,) = suspects_in(path)
    assert suspect["holder"].startswith("global `KEPT")
    assert suspect["retained"] == pytest.approx(int(traced), rel=0.02)


def test_only_small_views_that_alone_keep_their_bases_are_a_cause(heap_of):
    path, _ = heap_of("""
        SMALL = [memoryview(bytearray(90_000))[:9] for _ in range(50)]
        WHOLE = [memoryview(bytearray(80_000))[9:] for _ in range(50)]
        BOTH = [(b := bytearray(70_000), memoryview(b)[:9]) for _ in range(50)]
    """)
    causes = [suspect.get("cause", {}).get("name") for suspect in suspects_in(path)]
    assert causes == ["small-views", None, None]


@pytest.mark.unsanitized
def test_a_process_far_larger_than_its_objects_is_said_to_be(heap_of):
    path, _ = heap_of("""
        import ctypes
        libc = ctypes.CDLL(None)
        libc.malloc.restype = ctypes.c_void_p
        ctypes.memset(libc.malloc(100 << 20), 1, 100 << 20)
    """)
    assert 100 << 20 < ask("leaks", path)["unexplained_bytes"] < 140 << 20
    assert "what extensions have allocated" in run("leaks", path).stdout
    path, _ = heap_of("KEPT = b'x' * (100 << 20)")
    assert "unexplained_bytes" not in ask("leaks", path)


MAIN = "of module __main__ (main.py)"
SHAPES = {
    "modules": (
        """
        for number in range(100):
            sys.modules[f"plugin_{number}"] = type(sys)(f"plugin_{number}")
            sys.modules[f"plugin_{number}"].TABLE = bytes(50_000)
        """,
        "global `modules` of module sys",
        "modules",
    ),
    "signal": (
        """
        import signal
        class App:
            def stop(self): pass
        app = App(); app.history = [bytes(50_000) for _ in range(100)]
        signal.signal(signal.SIGTERM, app.stop); del app
        """,
        "the callbacks given to signal.signal, at .__self__.history",
        None,
    ),
    "frames": (
        """
        def handle(): body = bytes(50_000); return sys._getframe()
        CALLERS = [handle() for _ in range(100)]
        """,
        f"global `CALLERS` {MAIN}, whose frames keep local `body` in __main__.handle (main.py:2)",
        "frames",
    ),
    "closures": (
        """
        def route(upload): return lambda: upload
        ROUTES = [route(bytes(50_000)) for _ in range(100)]
        """,
        f"global `ROUTES` {MAIN}, whose closures keep variable `upload`",
        None,
    ),
    "cache of an instance": (
        """
        import functools
        class Store:
            def load(self, key): return bytes(50_000)
        store = Store(); store.get = functools.lru_cache(None)(store.load)
        for key in range(100): store.get(key)
        """,
        "the lru_cache of function Store.load (main.py:4) that is kept by global `store.get` "
        + MAIN,
        "lru-cache",
    ),
    "interned": (
        "IDS = [sys.intern(str(number) * 200) for number in range(6000)]",
        f"global `IDS` {MAIN}",
        None,
    ),
    "context": (
        """
        import contextvars
        spans = contextvars.ContextVar("spans")
        spans.set([bytes(50_000) for _ in range(100)])
        """,
        "context variable `spans`",
        None,
    ),
    "thread-local": (
        """
        import threading
        state = threading.local(); state.events = [bytes(50_000) for _ in range(100)]
        """,
        f"global `state.events` {MAIN}",
        None,
    ),
    "default": (
        """
        def log(line, level=1, lines=[]): lines.append(line)
        for _ in range(100): log(bytes(50_000))
        """,
        "the default value of parameter `lines` of function log (main.py:2)",
        None,
    ),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_a_holder_is_told_as_the_program_has_it_and_can_be_pasted(heap_of, shape):
    program, holder, cause = SHAPES[shape]
    path, _ = heap_of(program)
    (suspect,) = suspects_in(path)
    assert (suspect["holder"], suspect.get("cause", {}).get("name")) == (holder, cause)
    assert 4_000_000 < suspect["retained"] < 5_400_000 and not suspect["other_holders"]
    assert ask("show", path, holder)["id"] == ask("why", path, holder)["id"] == suspect["id"]


def test_cycles_and_a_field_that_leads_a_holder_can_be_pasted(heap_of):
    path, _ = heap_of("""
        import gc, threading
        class Connection: pass
        vars(threading.main_thread())["made up"] = Connection()
        vars(threading.main_thread())["made up"].log = [bytes(50_000) for _ in range(100)]
        gc.disable()
        for _ in range(50):
            cycle = [bytes(50_000)]; cycle.append(cycle)
    """)
    field, cycles = suspects_in(path)
    assert field["holder"] == "__main__.Connection.log" and "cycles" in cycles["holder"]
    for suspect in field, cycles:
        assert ask("why", path, suspect["holder"])["id"] == suspect["id"]


def test_an_element_says_where_its_memory_is_but_not_under_which_key(heap_of):
    path, _ = heap_of("""
        class Page:
            def __init__(self): self.parts = {"secret" + "key": bytes(50_000)}
        PAGES = [Page() for _ in range(100)]
    """)
    assert suspects_in(path)[0]["each"] == "__main__.Page.parts -> dict[*] -> bytes (48.9 KiB)"
