"""`holdfast sql`: planted answers, other commands, and plain SQLite over a copy of the tables."""

import collections
import csv
import io
import os
import re
import shutil
import signal
import sqlite3
import subprocess
import time
from pathlib import Path

import pytest

from holdfast import PROGRAM, ROOT, ask, classes, refusal, run, whole_tree
from hprof_writer import OBJECT, small_dump
from snapshot_writer import Snapshot

MANUAL = (ROOT / "docs/sql.md").read_text()
RECIPES = dict(re.findall(r"^### ([^\n]+)\n[^#]*?```sql\n(.*?)```", MANUAL, re.M | re.S))
TABLES = ["objects", "refs", "classes", "roots", "frames"]
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) "


@pytest.fixture(autouse=True)
def shared_cache(cache, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("HOLDFAST_CACHE", str(tmp_path_factory.getbasetemp() / "sql-cache"))


@pytest.fixture(scope="module")
def shop(one_java):
    return one_java.dump("com.acme.Shop")


@pytest.fixture(scope="module")
def node_shop(tmp_path_factory):
    if not shutil.which("node"):
        pytest.skip("Node is not installed")
    path = tmp_path_factory.mktemp("node") / "shop.heapsnapshot"
    subprocess.run(["node", Path(__file__).parent / "js/shop.js", path], check=True)
    return path


def write_odd_hprof(path):
    """Garbage, names that look like numbers or differ in case, and an array with repeats."""
    dump = small_dump(40)
    loader = dump.instance(dump.object)
    items = []
    for name, owner in [("7", 0), ("7.0", 0), ("shop/item", 0), ("shop/item", loader)]:
        kind = dump.add_class(name, [("a", OBJECT), ("b", OBJECT)], loader=owner)
        for _ in range(12):
            items.append(dump.instance(kind, *(items[-1:] * 2 or [0, 0])))
        dump.instance(kind, items[0], 0x8)
    dump.root(dump.array(dump.add_class("[Ljava/lang/Object;"), items[::-2] + [0] + items[::3]))
    return dump.write(path)


def write_odd_snapshot(path):
    """Ids out of order, nodes of no size, and pairs joined both strongly and weakly."""
    snapshot = Snapshot()
    top = snapshot.node("object", "global", 40)
    snapshot.edge(snapshot.root, "shortcut", "1", top)
    last = top
    for number in range(60):
        name = ["7", "7.0", "Item", "item"][number % 4]
        node = snapshot.node("object", name, number % 5 * 8, id=1001 + number * 74 % 122)
        snapshot.edge(top if number % 3 else last, "element", number, node)
        snapshot.edge(top, "weak", "cached", node)
        snapshot.edge(node, "property", "self", node)
        last = node
    return snapshot.write(path)


@pytest.fixture
def dump(tmp_path):
    return small_dump(300).write(tmp_path / "small.hprof")


def rows(dump, query, *options):
    return [tuple(row.values()) for row in ask("sql", dump, query, *options)["rows"]]


def values(dump, *expressions):
    return list(rows(dump, "SELECT " + ", ".join(expressions))[0])


def plan(dump, query):
    steps = [row[-1] for row in rows(dump, "EXPLAIN QUERY PLAN " + query)]
    return [re.sub(r"^SCAN | VIRTUAL TABLE INDEX \d+|, in order.*", "", step) for step in steps]


def test_the_java_recipes(shop):
    answers = {title: ask("sql", shop, query)["rows"] for title, query in RECIPES.items()}
    assert len(answers) == 10
    assert answers.pop("What closures capture") == []

    repeated = answers.pop("Repeated strings")[0]
    assert (repeated["text"], repeated["copies"]) == ("~" * 1000, 400)
    assert repeated["wasted"] in (399 * (24 + 1016), 399 * (24 + 2016))

    assert answers.pop("Memory by a field's value") == [
        {"tenant": "globex", "sessions": 20, "bytes": 20 * (24 + 8016)},
        {"tenant": "initech", "sessions": 40, "bytes": 40 * (24 + 816)},
    ]
    assert [tuple(row.values()) for row in answers.pop("What refers to a class's instances")] == [
        ("com.acme.Session[]", None, "strong", 60),
        ("java.lang.ref.WeakReference", "referent", "weak", 7),
        ("class com.acme.Shop", "newest", "strong", 1),
    ]
    roomy = answers.pop("Lists with room to spare")[0]
    assert (roomy["owner"], roomy["size"], roomy["capacity"]) == ("com.acme.Ledger", 1, 50_000)

    entries = [(row["key"], row["retained"]) for row in answers.pop("The largest entries of a map")]
    pages = [(f"page-{n}", 16 + 8 * n) for n in range(99, 91, -1)]
    assert entries == [("BB", 8016), ("Aa", 4016), *pages]

    assert answers.pop("Closed but still held") == [
        {"class": "com.acme.PooledTlsConnection", "closed": 4, "bytes": 64},
        {"class": "com.acme.Connection", "closed": 2, "bytes": 32},
    ]
    local = answers.pop("The largest local variables")[0]
    source = (Path(__file__).parent / "java/Shop.java").read_text().splitlines()
    assert (local["thread_name"], local["method"]) == ("importer", "importOrders")
    assert (local["class"], local["retained"]) == ("int[]", 2_000_016)
    assert re.search("countDown|park", source[local["line"] - 1])

    loaded = {row["name"]: row for row in answers.pop("Classes that are loaded more than once")}
    assert len(set(loaded["com.acme.Plugin"]["loaders"].split())) == 3

    owners = [row["owner"] for row in answers.pop("What owns the largest array")]
    assert owners[:3] == ["long[]", "com.acme.Ledger", "class com.acme.Shop"]
    assert not answers


def test_the_javascript_recipe(node_shop):
    variable, scopes, size = rows(node_shop, RECIPES["What closures capture"])[0]
    assert (variable, scopes) == ("history", 25)
    assert 25 * 20_000 * 4 <= size < 25 * 20_100 * 8


@pytest.mark.parametrize("comment", ["-- limit=1\n", "--all\r\n", "----\n-- a report\n"])
def test_a_query_from_a_file_may_begin_with_a_comment(dump, comment):
    assert rows(dump, comment + "SELECT 7 AS n;\n") == rows(dump, "SELECT 7 AS n")


def test_the_manual_and_the_help_name_every_column(dump):
    usage = " ".join(run("sql", "--help").stdout.split())
    for table in TABLES:
        columns = ask("sql", dump, f"SELECT * FROM {table} LIMIT 0")["columns"]
        section = MANUAL.split(f"### {table}\n")[1].split("\n#")[0]
        assert re.findall(r"`(\w+)`", " ".join(re.findall(r"^- [^:\n]*", section, re.M))) == columns
        assert f"{table}({', '.join(columns)})" in usage


def test_java_fields_elements_and_text(shop):
    def member(name):
        return f"field(field('com.acme.Shop', 'VALUES'), '{name}')"

    fields = dict(hidden=3, inherited=2, length=4, aBoolean=1, aByte=-128, aChar=0xFFEE)
    fields |= dict(aShort=-300, anInt=-(2**31), aLong=2**63 - 1, aFloat=-1.5, nothing=None)
    fields |= dict(aDouble=3.141592653589793, infinite="-Infinity", notANumber=None, absent=None)
    seconds = dict(booleans=1, bytes=-2, chars=0xFFEE, shorts=-2, ints=-2, longs=-(2**63))
    seconds |= dict(floats=-0.25, doubles=1e-300)
    texts = dict(latin="café", wide="日本 😀", empty="", builder="built", chars="o\uffee")
    texts |= dict(ints=None, nothing=None, anInt=None, hostile='=1+\x1b[2J\n"x",\ufffd')
    expected = {member(name): value for name, value in fields.items()}
    expected |= {f"field({member(name)}, 1)": value for name, value in seconds.items()}
    expected |= {f"text({member(name)})": value for name, value in texts.items()}
    for array in ("ints", "strings"):
        expected[f"field({member(array)}, 'length')"] = 2
        expected |= {f"field({member(array)}, {at})": None for at in (2, -1, 2**32, "NULL")}
    expected |= {
        f"field({member('strings')}, 0)": None,
        f"text(field({member('strings')}, 1), 3)": "sec",
        "field('com.acme.Shop', 'orders')": -5_000_000_000,
        "field(field('com.acme.Shop', 'SESSIONS'), 59) = field('com.acme.Shop', 'newest')": 1,
        "field('0x8', 'x')": None,
        "(SELECT reachability FROM objects WHERE class = 'com.acme.Ledger$Draft')": "soft",
        "readable_size(3 << 19)": "1.5 MiB",
    }
    assert dict(zip(expected, values(shop, *expected))) == expected
    assert "3 classes are named" in refusal("sql", shop, "SELECT field('com.acme.Plugin', 'x')")


def test_javascript_fields_elements_and_text(node_shop):
    query = """SELECT text(field(o.id, 'customer')), text(field(o.id, 'note')), r.element,
        text(field(field(o.id, 'map'), 'street')), field(r.source, r.element) = o.id
        FROM objects o JOIN refs r ON r.target = o.id AND r.kind = 'element'
        WHERE o.class = 'Order' AND label(r.source) = 'Array' ORDER BY 1"""
    assert rows(node_shop, query) == [
        ("Ada", "café", 0, "High Street", 1),
        ("Grace", "a note that is long enough to be joined, 3", 1, "High Street", 1),
    ]
    query = """SELECT count(*) FROM objects WHERE class = 'Function'
        AND label(id) GLOB 'function handle (*shop.js:*'
        AND label(field(field(id, 'context'), 'history')) = 'Array'"""
    assert rows(node_shop, query) == [(25,)]


def check_against_other_commands(dump):
    summary = ask("summary", dump)
    inside = summary["bytes"] - summary.get("extra_native_bytes", 0)
    assert rows(dump, "SELECT count(*), sum(shallow) FROM objects WHERE shallow > 0") == [
        (summary["objects"], inside)
    ]
    assert dict(rows(dump, "SELECT kind, count(*) FROM roots GROUP BY 1")) == summary["roots"]
    listed = collections.Counter(
        (row["name"], row.get("loader"), row["count"], row["shallow"], row["retained"])
        for row in ask("classes", dump, "--limit", 0)["classes"]
    )
    query = "SELECT name, loader, count, shallow, retained FROM classes WHERE count"
    assert collections.Counter(rows(dump, query)) == listed
    query = "SELECT class, count(*), sum(shallow) FROM objects WHERE shallow GROUP BY class"
    totals = "SELECT name, sum(count), sum(shallow) FROM classes WHERE count GROUP BY name"
    assert sorted(rows(dump, query)) == rows(dump, totals + " ORDER BY name")


def check_references_from_both_ends(dump):
    """Each look-up's rows are compared with the scan's inside SQLite, which saves printing them."""
    ends = "(SELECT source AS id FROM scanned UNION SELECT target FROM scanned) e"
    tally = "SELECT r.*, count(*) FROM {} GROUP BY 1, 2, 3, 4, 5, 6"
    scanned = tally.format("scanned r")
    checks = []
    for end in ("source", "target"):
        found = tally.format(f"{ends} CROSS JOIN refs r ON r.{end} = e.id")
        checks.append(f"(SELECT count(*) FROM ({scanned} INTERSECT {found}))")
        checks.append(f"(SELECT count(*) FROM ({found}))")
    query = "WITH scanned AS MATERIALIZED (SELECT * FROM refs) "
    query += f"SELECT (SELECT count(*) FROM ({scanned})), {', '.join(checks)}"
    (counts,) = rows(dump, query)
    assert counts[0] > 100 and len(set(counts)) == 1


def test_live_dumps_agree_with_other_commands(shop, node_shop):
    check_against_other_commands(shop)
    check_against_other_commands(node_shop)
    check_references_from_both_ends(shop)


@pytest.mark.parametrize(
    "name",
    [
        "heapdump.20100112.141124.11580.0002.phd",
        "sun_jdk6_18_x32.hprof",
        "v8-weakrefs.heapsnapshot",
    ],
)
def test_public_dumps_agree_with_other_commands(corpus, name):
    check_against_other_commands(corpus / name)
    check_references_from_both_ends(corpus / name)


def test_objects_and_frames_are_the_tree_that_top_shows(corpus):
    dump = corpus / "sun_jdk6_18_x32.hprof"
    tree = whole_tree(dump)
    frames = {id: row["retained"] for id, row in tree.items() if id.startswith("frame:")}
    assert (
        frames and dict(rows(dump, "SELECT id, retained FROM frames WHERE id NOT NULL")) == frames
    )
    keys = ["id", "class", "shallow", "retained", "dominator"]
    objects = {tuple(map(row.get, keys)) for id, row in tree.items() if id not in frames}
    assert set(rows(dump, f"SELECT {', '.join(keys)} FROM objects")) == objects


def test_references_are_those_that_were_written(dump):
    query = """SELECT label(source), kind, field, label(target), count(*), sum(element) FROM refs
        WHERE kind != 'runtime' GROUP BY 1, 2, 3, 4"""
    assert rows(dump, query) == [
        ("class shop.Stock", "static", "ITEMS", "shop.Item[]", 1, None),
        ("shop.Item", "field", "payload", "byte[]", 300, None),
        ("shop.Item[]", "element", None, "shop.Item", 300, sum(range(300))),
    ]
    assert rows(dump, "SELECT DISTINCT field FROM refs WHERE kind = 'runtime'") == [
        ("<superclass>",)
    ]
    assert classes(dump)["shop.Item"]["count"] == 300


def copy_tables(dump):
    """Ordinary tables with the rows that plain scans give."""
    copy = sqlite3.connect(":memory:")
    for table in TABLES:
        columns = [f"{row[1]} {row[2]}" for row in rows(dump, f"PRAGMA table_info({table})")]
        copy.execute(f"CREATE TABLE {table}({', '.join(columns)})")
        marks = ", ".join("?" * len(columns))
        copy.executemany(
            f"INSERT INTO {table} VALUES({marks})", rows(dump, f"SELECT * FROM {table}")
        )
    return copy


def conditions_on(column, value, other):
    digits = value.lstrip("@").removeprefix("0x")
    prefix = value.removesuffix(digits)
    texts = [value, value.upper(), prefix + digits.upper(), f"{prefix}0{digits}", value + " "]
    texts += [prefix, prefix + "9" * 30, "", "root", "frame:1:0", "7", "7.0"]
    keys = [f"'{text}'" for text in texts] + ["NULL", "7", "7.0", "CAST(7 AS INTEGER)"]
    keys += [f"CAST('{value}' AS BLOB)", f"'{value}' || char(0)", f"(SELECT '{value}')"]
    keys += [str(int(digits, 16))] if prefix else []
    tests = [f"= {key}" for key in keys] + [f"IN ({', '.join(keys)}, '{other}')", "IS NULL"]
    tests += [f"= '{value.upper()}' COLLATE NOCASE", f"= '{value} ' COLLATE RTRIM", f"> '{value}'"]
    tests += [f"COLLATE NOCASE IN ('{value.upper()}', 'x')", f"IS '{value}'", f"!= '{value}'"]
    tests += [f"= '{value}' OR {column} = '{other}'", f"= '{value}' AND {column} = '{other}'"]
    tests += ["LIKE '%ITEM'", "GLOB '*[iI]tem*'", "LIKE 7", "GLOB NULL", "LIKE '7!.%' ESCAPE '!'"]
    return [f"{column} {test}" for test in tests]


@pytest.mark.parametrize("write", [write_odd_hprof, write_odd_snapshot])
def test_look_ups_give_what_plain_tables_give(write, tmp_path):
    dump = write(tmp_path / "odd")
    copy = copy_tables(dump)
    keyed = dict(objects="id class dominator class_id", refs="source target", roots="id kind")
    for table, columns in (keyed | dict(classes="id name loader")).items():
        selects = []
        for column in columns.split():
            commonest = f"SELECT {column} FROM {table} WHERE {column} NOT NULL GROUP BY 1"
            found = [row[0] for row in copy.execute(commonest + " ORDER BY count(*) DESC, 1 DESC")]
            for condition in conditions_on(column, found[0], found[-1]) if found else []:
                quoted = condition.replace("'", "''")
                selects.append(f"SELECT '{quoted}', * FROM {table} WHERE {condition}")
        query = " UNION ALL ".join(selects)
        assert collections.Counter(rows(dump, query)) == collections.Counter(copy.execute(query))


JOINS = [
    "SELECT a.id, b.id FROM objects a JOIN objects b ON b.dominator = a.id",
    "SELECT a.id, b.retained FROM objects a LEFT JOIN objects b ON b.id = a.dominator",
    "SELECT c.name, o.id FROM classes c CROSS JOIN objects o ON o.class = c.name",
    "SELECT c.id, o.id FROM classes c CROSS JOIN objects o ON o.class_id = c.id",
    "SELECT count(*) FROM objects WHERE class_id IN (SELECT id FROM classes)",
    "SELECT id, (SELECT count(*) FROM refs WHERE target = id) FROM objects",
    "SELECT r.* FROM objects o JOIN refs r ON r.source = o.id OR r.target = o.id",
    "SELECT r.* FROM objects o CROSS JOIN refs r ON r.source = o.dominator AND r.target = o.id",
    "SELECT DISTINCT class, shallow FROM objects",
    "SELECT min(class), max(shallow), max(retained) FROM objects",
    "SELECT max(retained) FROM objects",
    "SELECT source, count(*) FROM refs GROUP BY source",
    "SELECT lower(class), count(*) FROM objects GROUP BY class COLLATE NOCASE",
    "SELECT class, count(*) FROM objects WHERE class IN ('7', '7.0') GROUP BY class",
    "SELECT class, count(*) FROM objects WHERE class LIKE '%item' GROUP BY class",
]
GROUPS = ["class", "shallow", "dominator", "class_id", "reachability, class", "shallow, class"]
ORDERS = ["retained DESC", "retained", "class DESC, shallow", "shallow DESC, class"]
ORDERS += ["dominator", "class_id", "class COLLATE NOCASE DESC, class"]


@pytest.mark.parametrize("write", [write_odd_hprof, write_odd_snapshot])
def test_joins_groups_and_orders_give_what_plain_tables_give(write, tmp_path):
    dump = write(tmp_path / "odd")
    copy = copy_tables(dump)
    grouped = [f"SELECT {by}, count(*), sum(retained) FROM objects GROUP BY {by}" for by in GROUPS]
    for query in JOINS + grouped:
        assert collections.Counter(rows(dump, query)) == collections.Counter(copy.execute(query))
    ordered = [f"{query} ORDER BY {by}" for query, by in zip(grouped, GROUPS)]
    ordered += [f"SELECT DISTINCT {by} FROM objects ORDER BY {by}" for by in GROUPS[2:4]]
    ordered += ["SELECT source, count(*) FROM refs GROUP BY source ORDER BY source"]
    for by in ORDERS:
        ordered.append(f"SELECT {re.sub(' [A-Z ]+', '', by)} FROM objects ORDER BY {by}")
    for query in ordered:
        assert rows(dump, query) == copy.execute(query).fetchall(), query


def test_plans_use_the_indexes(dump):
    assert plan(dump, "SELECT class, sum(shallow) FROM objects GROUP BY class") == ["objects:all"]
    assert plan(dump, "SELECT id FROM objects ORDER BY retained DESC") == ["objects:largest first"]
    query = """SELECT * FROM objects s, refs r, objects t
        WHERE s.id = r.source AND t.id = r.target AND {}.class = 'shop.Item'"""
    assert plan(dump, query.format("t")) == ["t:by class", "r:by target", "s:by id"]
    assert plan(dump, query.format("s")) == ["s:by class", "r:by source", "t:by id"]
    query = "SELECT * FROM objects o JOIN roots r USING (id)"
    assert plan(dump, query) == ["r:all", "o:by id"]


def test_only_a_look_up_by_target_builds_the_reverse_index(dump):
    def builds(query):
        return "indexing referrers" in run("sql", dump, query, "--no-cache", "--timings").stderr

    assert not builds("SELECT * FROM objects JOIN refs ON source = id WHERE class = 'shop.Item'")
    assert builds("SELECT * FROM objects JOIN refs ON target = id WHERE class = 'shop.Item'")


def test_json_has_a_form_for_every_value_and_name(dump):
    query = """SELECT 1 AS a, 0.1 + 0.2 AS a, NULL AS a_2, 9e999 AS a, -9e999 AS b, x'00ff' AS c,
        x'' AS d, CAST(x'61ff0062' AS TEXT) AS e, 9e999 - 9e999 AS "", 0 AS "\udcff" """
    answer = ask("sql", dump, query)
    expected = {"a": 1, "a_3": 0.1 + 0.2, "a_2": None, "a_4": "Infinity", "b": "-Infinity"}
    expected |= {"c": "x'00ff'", "d": "x''", "e": "a\ufffd\ufffdb", "": None, "\ufffd": 0}
    assert answer["rows"] == [expected] and answer["columns"] == list(expected)


def test_text_and_csv_are_harmless(shop):
    query = """SELECT text(field(field('com.acme.Shop', 'VALUES'), 'hostile')) AS "@\x1b[1m",
        -1 AS "=n", 0.1 + 0.2 AS r, ' -1' AS t, NULL AS z"""
    escaped = '=1+\\x1b[2J\\x0a"x",\ufffd'
    assert [line.split() for line in run("sql", shop, query).stdout.splitlines()] == [
        ["@\\x1b[1m", "=n", "r", "t", "z"],
        [escaped, "-1", repr(0.1 + 0.2), "-1", "NULL"],
    ]
    assert list(csv.reader(io.StringIO(run("sql", shop, query, "--csv").stdout))) == [
        ["'@\\x1b[1m", "'=n", "r", "t", "z"],
        ["'" + escaped, "-1", repr(0.1 + 0.2), "' -1", ""],
    ]
    assert run("sql", shop, "SELECT NULL AS a", "--csv").stdout == 'a\n""\n'


def test_only_text_is_limited_by_default(dump):
    query = "SELECT shallow FROM objects WHERE class = 'shop.Item'"
    lines = run("sql", dump, query).stdout.splitlines()
    assert len(lines) == 102 and "more rows" in lines[-1]
    for limit in (0, 300):
        assert len(run("sql", dump, query, "--limit", limit).stdout.splitlines()) == 301
    assert len(run("sql", dump, query, "--csv").stdout.splitlines()) == 301
    whole, cut = ask("sql", dump, query), ask(
        "sql", dump, ENDLESS + "SELECT i FROM n", "--limit", 2
    )
    assert (len(whole["rows"]), whole["more_rows"]) == (300, False)
    assert (cut["rows"], cut["more_rows"]) == ([{"i": 1}, {"i": 2}], True)


@pytest.mark.parametrize(
    "query, complaint",
    [
        ("SELEC 1", 'near "SELEC": syntax error'),
        ("SELECT * FROM object", "no such table: object; the tables are objects(id, class,"),
        ("SELECT src FROM refs", "no such column: src; the columns are refs(source, target,"),
        ("SELECT string(id) FROM objects", "no such function: string; beside"),
        ("SELECT * FROM objects WHERE id = @7249", "as text it is '@7249'"),
        ("SELECT field('Stock', 'ITEMS')", "nor a class's full name; near matches: shop.Stock"),
        ("SELECT abs(-9223372036854775807 - 1)", "integer overflow"),
        ("SELECT 1; SELECT 2", "give one statement"),
        ("/* nothing */", "the query is empty"),
    ],
)
def test_errors_name_the_cause(dump, query, complaint):
    assert complaint in refusal("sql", dump, query)


def test_hints_explain_an_empty_answer(dump):
    def hint(condition):
        return ask("sql", dump, f"SELECT id FROM objects WHERE {condition}; -- end").get("hint")

    assert "write '0x10040'" in hint("id = 0x10040")
    assert "No object has the id '0X10040'; write '0x10040'" in hint("id = '0X10040'")
    assert "near matches: 0x10040 (" in hint("id = '0x10041'")
    assert "near matches: 0x10040 (" in hint("text('0x10041')")
    assert "No class is named 'Item'; near matches: shop.Item" in hint("class = 'Item'")
    misspelt = ask("sql", dump, "SELECT * FROM classes WHERE name = 'shop.Stokc'")
    assert "near matches: shop.Stock" in misspelt["hint"]
    assert hint("id = '0x10040' AND class = 'shop.Stock'") is None
    assert hint("field(field(id, 'price'), 'x')") is None


def test_a_query_can_only_read(dump, tmp_path):
    folder = tmp_path / "empty"
    folder.mkdir()
    for query in [
        f"ATTACH '{folder}/new.db' AS other",
        f"VACUUM INTO '{folder}/new.db'",
        f"SELECT 1; VACUUM INTO '{folder}/new.db'",
        f"PRAGMA temp_store_directory = '{folder}'",
        "PRAGMA query_only = OFF",
        "SELECT * FROM pragma_database_list",
        "CREATE TEMP TABLE copy AS SELECT * FROM objects",
        "DROP TABLE objects",
        "DELETE FROM objects",
        "UPDATE sqlite_master SET sql = ''",
        "BEGIN",
        f"SELECT load_extension('{folder}/none.so')",
    ]:
        assert re.search("only read|one statement|not authorized", refusal("sql", dump, query))
    assert not list(folder.iterdir())
    assert rows(dump, "SELECT value FROM json_each('[4]')") == [(4,)]


def test_a_long_sort_has_private_unlinked_files_and_ends_on_ctrl_c(dump, tmp_path):
    folder = tmp_path / "scratch"
    folder.mkdir()
    query = ENDLESS + "SELECT i FROM n ORDER BY printf('%100d', -i)"
    environment = os.environ | {"TMPDIR": str(folder)}
    environment.pop("SQLITE_TMPDIR", None)

    def written_files(process):
        for link in Path(f"/proc/{process.pid}/fd").iterdir():
            try:
                if os.readlink(link).startswith(str(folder)) and link.stat().st_size:
                    yield link.stat()
            except FileNotFoundError:
                pass

    with subprocess.Popen(
        [PROGRAM, "sql", dump, query],
        env=environment,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            for _ in range(3000):
                if files := list(written_files(process)):
                    break
                time.sleep(0.02)
            assert files and all((f.st_mode & 0o777, f.st_nlink) == (0o600, 0) for f in files)
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == -signal.SIGINT
        finally:
            process.kill()
    assert not list(folder.iterdir())
