"""Redacted copies: planted secrets are gone, the answers are the same, and peers open them."""

import gzip
import json
import os
import re
import resource
import shutil
import struct
import subprocess
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from chromium import snapshot_page
from holdfast import PROGRAM, ROOT, ask, classes, refusal, run
from hprof_writer import BYTE, CHAR, INT, LONG, OBJECT, Hprof, record, small_dump, u2, u4
from jvm import SOURCES
from snapshot_writer import small_snapshot
from test_live_sizes import VISUALVM
from test_v8_devtools import DEVTOOLS

QUESTIONS = [["leaks"], ["classes", "--limit", 0], ["top"], ["summary"]]
SECRET = b"hush-hush-secret"


def redact(path, folder, *options):
    copy = folder / "copy"
    for old in folder.glob("copy*"):
        old.unlink()
    return copy, ask("redact", path, "-o", copy, *options)


def assert_gone(secrets, path, copy):
    before, after = path.read_bytes(), copy.read_bytes()
    assert [secret for secret in secrets if secret not in before] == []
    assert [secret for secret in secrets if secret in after] == []


def assert_same_answers(path, copy, *options, questions=QUESTIONS):
    for command, *more in questions:
        if command == "classes":
            assert_same_classes(path, copy)
            continue
        before, after = (ask(command, file, *more, *options) for file in (path, copy))
        if before.get("format") in ("v8", "arkts"):
            del before["file_bytes"], after["file_bytes"]
        # A copy does not say where its classes came from, and so finds the same ones another way.
        if before.get("application", {}).get("basis") == "class folders":
            before["application"]["basis"] = "elimination"
        # The JVM's arguments are text, which a copy does not keep.
        assert "settings" not in after and "command_line" not in after
        before = {key: before[key] for key in before.keys() - {"settings", "command_line"}}
        assert_alike(before, after)


def assert_alike(before, after):
    """Equal, but for the names and integer keys that the copy has hidden."""
    if isinstance(before, dict):
        assert after.keys() <= before.keys() <= after.keys() | {"label"}
        for key in after.keys() - {"index"}:
            assert_alike(before[key], after[key])
    elif isinstance(before, list):
        for pair in zip(before, after, strict=True):
            assert_alike(*pair)
    elif before != after:
        hidden = r"\*|(thread|such as) (#|with serial )\d+($|, )|^\[\d+\]$"
        assert re.search(hidden, str(after)), (before, after)


def assert_same_classes(path, copy):
    """Classes of one size are in the order of their names, and a hidden name has another place."""
    before, after = classes(path), classes(copy)
    assert [name for name in after if name not in before and "*" not in name] == []
    sizes = [[list(row.values())[1:] for row in rows.values()] for rows in (before, after)]
    assert sorted(sizes[0]) == sorted(sizes[1])


def java_secrets(version):
    def hashed(text):
        value = 0
        for character in text:
            value = (31 * value + ord(character)) & 0xFFFFFFFF
        return [u4(value), u4(value ^ value >> 16)]

    in_strings = "literal latin builder key property garbage".split()
    return [
        *(f"hush-{n}".encode("latin-1" if version > 8 else "utf-16-be") for n in in_strings),
        "hush-wide".encode("utf-16-le" if version > 8 else "utf-16-be"),
        "hush-chars".encode("utf-16-be"),
        *(b"hush-bytes", b"hush-buffer", b"hush-literal", b"hush-unused-literal", b"hush"),
        *(u4(0x5EC2E7A0) + bytes(range(n, n + 4)) for n in range(1, 18, 4)),
        *(u4(0x5EC2E700 + n) for n in range(1, 5)),
        *(struct.pack(">d", n) for n in (8675309.123456, 31415926.535897)),
        struct.pack(">f", 27182.818),
        *hashed("hush-key"),
    ]


@pytest.mark.threaded
def test_secrets_in_a_live_jvm(java, tmp_path):
    dump = java.dump("Secrets")
    copy, report = redact(dump, tmp_path)
    assert_gone(java_secrets(java.version), dump, copy)
    assert_same_answers(dump, copy)
    assert ask("leaks", copy)["suspects"][0]["accumulates"]["count"] == 5000
    threads = run("top", copy, "--limit", 0, "--depth", 1).stdout
    assert 'thread "Finalizer"' in threads
    assert 'thread "named-thread"' in threads or java.version < 11
    assert ask("summary", copy)["runtime"].startswith(f"Java {'1.' * (java.version == 8)}")
    assert report["removed"]["array_bytes"] > 5000 * 400 + (1 << 20)
    assert report["file_bytes"] == copy.stat().st_size == dump.stat().st_size

    alone = tmp_path / "alone"
    assert ask("redact", dump, "-o", alone, "--threads", 1)["removed"] == report["removed"]
    assert alone.read_bytes() == copy.read_bytes()


@pytest.mark.parametrize("leak", ["collections", "virtualThreads"])
def test_collections_and_stacks_keep_their_sizes(java, tmp_path, leak):
    java.require(21 if leak == "virtualThreads" else 8)
    dump = java.dump("Leaks", leak)
    questions = [["leaks", "--threshold", "0.1%", "--limit", 0], ["classes", "--limit", 0]]
    assert_same_answers(dump, redact(dump, tmp_path)[0], questions=questions)


CAUSES = re.findall(r"^    static void (\w+)\(\)", (SOURCES / "Causes.java").read_text(), re.M)


@pytest.mark.parametrize("planted", CAUSES)
def test_a_copy_has_the_same_causes(one_java, tmp_path, planted):
    dump = one_java.dump("Causes", planted, "leaky")
    before, after = ask("leaks", dump), ask("leaks", redact(dump, tmp_path)[0])
    assert before["suspects"]
    assert_alike(before, after)


def assert_values_are_known_to_be_gone(path, copy, subject):
    for command, *more in ["show", subject], ["sql", "SELECT 1"]:
        assert "redacted" not in run(command, path, *more).stderr
        assert "this dump is redacted" in run(command, copy, *more).stderr
    before, after = ask("waste", path)["kinds"], ask("waste", copy)["kinds"]
    assert (
        before["duplicate_strings"]["saving"] and "redacted" in after["duplicate_strings"]["note"]
    )
    assert after["duplicate_strings"]["saving"] is after["duplicate_arrays"]["saving"] is None
    for kind in ("empty_collections", "sparse_collections", "boxed_numbers"):
        assert after[kind] == before[kind]


def test_other_commands_on_a_copy(java, tmp_path):
    dump = java.dump("Values")
    copy, _ = redact(dump, tmp_path)
    assert_values_are_known_to_be_gone(dump, copy, "Values.sample")

    def without_values(answer):
        if isinstance(answer, list):
            return list(map(without_values, answer))
        if not isinstance(answer, dict):
            return answer
        gone = {"value", "as_text", "warnings"}
        if answer.get("class") == "java.util.RegularEnumSet":
            gone.add("entry_count")  # its members are the bits of a number
        return {k: without_values(v) for k, v in answer.items() if k not in gone}

    questions = [["threads"], ["show", "Collected", "--limit", 0]]
    questions += [["show", f"Collected.{name}"] for name in ("arrayDeque", "transferQueue")]
    for command, *more in questions:
        before, after = (without_values(ask(command, file, *more)) for file in (dump, copy))
        assert after == before


def test_visualvm_makes_the_same_of_the_copy(one_java, tmp_path):
    if not VISUALVM.exists():
        pytest.skip("VisualVM is not installed")
    dump = one_java.dump("Leaks", "fieldChain")
    one_java.jdk.compile(tmp_path, ROOT / "bench/peers/VisualVm.java", classpath=VISUALVM)
    files = shutil.copy(dump, tmp_path / "dump"), redact(dump, tmp_path)[0]
    with ThreadPoolExecutor() as pool:
        visualvm = partial(one_java.jdk.run, "-cp", f"{tmp_path}:{VISUALVM}", "VisualVm")
        before, after = pool.map(visualvm, files)
    assert re.search(r"^object \S+ \d+ Leaks\$Registry$", after, re.M) and after == before


@pytest.mark.parametrize(
    "name",
    [
        "android-leak_service_binder.hprof",
        "jhat-agent-32.hprof",
        "sun_jdk6_18_x32.hprof",
        "openjdk_jdk11_04_x64.hprof.gz",
        "chrome-2017.heapsnapshot",
        "chrome-7field.heapsnapshot",
    ],
)
def test_the_corpus(corpus, tmp_path, name):
    path = corpus / name
    copy, _ = redact(path, tmp_path)
    assert_same_answers(path, copy)
    data = gzip.decompress(path.read_bytes()) if name.endswith(".gz") else path.read_bytes()
    texts = [b"return ", b"java.home", "java.home".encode("utf-16-be")]
    assert any(text in data for text in texts)
    assert not any(text in copy.read_bytes() for text in texts)


def test_a_real_javacore(corpus, tmp_path):
    path = corpus / "heapdump.20160404.083909.9480.0002.phd"
    copy, report = redact(path, tmp_path)
    javacore = corpus / "javacore.20160404.083909.9480.0003.txt"
    assert_gone([b"-Dsun.java.command", b"PATH="], javacore, tmp_path / report["companion"])
    assert classes(copy) == classes(path)
    assert ask("summary", copy)["roots"] == ask("summary", path)["roots"]
    assert ask("leaks", copy)["suspects"] == ask("leaks", path)["suspects"]


def secret_dump(**options):
    dump = Hprof(**options)
    dump.root(dump.primitives(SECRET))
    return dump


@pytest.mark.parametrize("id_size", [4, 8])
def test_secrets_in_odd_corners_of_hprof(tmp_path, id_size):
    dump = Hprof(id_size)
    secrets = [b"corner-%d" % n for n in range(8)]
    number = [int.from_bytes(secret, "big") for secret in secrets]
    dump.names.append(record(0x77, secrets[0]))
    dump.names.append(record(0x05, u4(1) + u4(1) + u4(0) + secrets[1]))
    # The id is then defined again, as the name of a field.
    dump.names.append(record(0x01, dump.id(len(dump.names) + 4) + secrets[2]))
    item = dump.add_class("Item", [("price", INT)])
    pool = u2(1) + u2(7) + bytes([LONG]) + secrets[3]
    at = 9 + 7 * id_size
    dump.classes[-1] = dump.classes[-1][:at] + pool + dump.classes[-1][at + 2 :]
    orphan = dump.add_class("Orphan", [("age", INT)], super_id=0xC1A558)
    dump.root(dump.instance(item, (INT, 1)))
    dump.root(dump.instance(orphan, (INT, 1), (LONG, number[4])))
    dump.root(dump.instance(0xC1A550, (LONG, number[5])))

    # As in JDK 6, a thread's name is a slice of a longer array.
    fields = [("value", OBJECT), ("offset", INT), ("count", INT)]
    string = dump.add_class("java/lang/String", fields)
    array = dump.primitives(secrets[6] + "main".encode("utf-16-be") + secrets[7], CHAR)
    name = dump.instance(string, array, (INT, 4), (INT, 4))
    thread = dump.instance(dump.add_class("java/lang/Thread", [("name", OBJECT)]), name)
    dump.roots.append(b"\x08" + dump.id(thread) + u4(1) + u4(1))

    path = dump.write(tmp_path / "corners.hprof")
    copy, report = redact(path, tmp_path)
    assert_gone(secrets, path, copy)
    assert_same_answers(path, copy, questions=[["top"], ["summary"]])
    assert 'thread "main"' in run("top", copy).stdout and b"price" in copy.read_bytes()
    assert report["removed"]["records"] == 2


def test_the_signs_of_a_leak_stay_only_in_their_own_class(tmp_path):
    dump = Hprof()
    buffer = dump.add_class("java/nio/Buffer", [("capacity", INT), ("mark", INT)])
    mine = dump.add_class("Mine", [("capacity", INT)], super_id=buffer)
    values = [int.from_bytes(text, "big") for text in (b"mine", b"stay", b"mark")]
    dump.root(dump.instance(mine, *((INT, value) for value in values)))
    copy, _ = redact(dump.write(tmp_path / "buffer.hprof"), tmp_path)
    assert u4(12) + bytes(4) + b"stay" + bytes(4) in copy.read_bytes()


def test_every_dump_of_a_file_is_redacted(tmp_path):
    dump = secret_dump()
    first = dump.heap()
    dump.classes, dump.objects, dump.roots = dump.classes[:1], [], []
    dump.root(dump.instance(dump.add_class("Later", [("pin", LONG)]), (LONG, 0x5EC2E7A001020304)))
    path = tmp_path / "two.hprof"
    path.write_bytes(dump.header() + b"".join(dump.names) + first + dump.heap(per_segment=None))
    copy, _ = redact(path, tmp_path, "--dump", 1)
    assert_gone([SECRET, bytes.fromhex("5ec2e7a001020304")], path, copy)
    for number in (1, 2):
        assert_same_answers(path, copy, "--dump", number, questions=[["top"], ["summary"]])


def test_a_cut_hprof_stays_cut_and_tells_nothing(tmp_path):
    dump = secret_dump()
    holder = dump.add_class("Holder", [("a", LONG), ("b", LONG)], [("c", LONG, 0x68757368)])
    dump.instance(holder, (LONG, 0x68757368), (LONG, 0x68757368))
    dump.primitives(SECRET * 3, BYTE)
    heap = dump.heap(dump.objects + dump.classes)
    data = dump.header() + b"".join(dump.names) + heap + record(0x01, dump.id(99) + SECRET)
    path = tmp_path / "cut.hprof"
    for size in range(data.index(SECRET) + len(SECRET), len(data), 19):
        path.write_bytes(data[:size])
        copy, _ = redact(path, tmp_path)
        assert_gone([b"hush"], path, copy)
        assert_same_answers(path, copy, questions=[["summary"]])


def test_packed_and_piped_input(tmp_path):
    path = secret_dump().write(tmp_path / "plain.hprof")
    expected = redact(path, tmp_path)[0].read_bytes()
    run("redact", "-", "-o", tmp_path / "piped", input=gzip.compress(path.read_bytes()))
    assert (tmp_path / "piped").read_bytes() == expected != path.read_bytes()


def devtools(*paths):
    if not (DEVTOOLS / "engine.js").exists():
        pytest.skip("scripts/install-devtools has not been run")
    commands = [["node", DEVTOOLS / "analyse.js", path, "nodes"] for path in paths]
    with ThreadPoolExecutor() as pool:
        return list(map(json.loads, pool.map(subprocess.check_output, commands)))


NODE_SECRETS = """pattern symbol dashed variable environment value literal first_half second_half
    sliced weak_value message small_key json_key source password query token0 token199 module"""


def test_secrets_in_live_node(tmp_path):
    if not shutil.which("node"):
        pytest.skip("Node is not installed")
    path = tmp_path / "secrets.heapsnapshot"
    subprocess.run(["node", ROOT / "tests/e2e/js/secrets.js", path], check=True)
    copy, report = redact(path, tmp_path)
    secrets = [f"hush_{place}".encode() for place in NODE_SECRETS.split()]
    if subprocess.check_output(["node", "--version"]) > b"v20":  # earlier ones write no numbers
        secrets.append(b"8675309.25")
    assert_gone([*secrets, b"hush", b"4111223344", b"shown_key"], path, copy)
    kept = {"Account", "history", "spelledOutKey", "fetched", "https://*/app.js"}
    assert kept <= set(json.loads(copy.read_text())["strings"])

    assert_same_answers(path, copy, questions=[["leaks"], ["summary"]])
    assert ask("leaks", copy)["suspects"][0]["holder"].startswith("globalThis.bank.*")
    assert_values_are_known_to_be_gone(path, copy, "globalThis.bank")
    assert report["shown_keys"] == []
    assert_same_classes(path, copy)
    before, after = devtools(path, copy)
    assert before["nodes"] == after["nodes"]


@pytest.mark.parametrize("leak", ["dictionary", "esModule", "timers"])
def test_holders_in_node_keep_their_names(node_snapshot, tmp_path, leak):
    path = node_snapshot(leak)
    assert_same_answers(path, redact(path, tmp_path)[0], questions=QUESTIONS[:3])


def test_secrets_in_real_chromium(tmp_path):
    if not shutil.which("chromium"):
        pytest.skip("Chromium is not installed")
    page = """document.body.innerHTML = '<a id="hush-id" href="/?hush-link">text</a>';
        window.kept = document.body.removeChild(document.body.firstChild);
        window.pin = {small: 7654321, real: 1234567.25};"""
    path = snapshot_page(shutil.which("chromium"), page, tmp_path)
    copy, _ = redact(path, tmp_path)
    assert_gone([b"hush-id", b"hush-link", b"7654321", b"1234567.25"], path, copy)
    assert_same_classes(path, copy)
    assert "Detached <a>" in classes(copy)
    before, after = devtools(path, copy)
    assert before["nodes"] == after["nodes"]


@pytest.mark.parametrize("arkts", [False, True])
def test_secrets_in_odd_corners_of_a_snapshot(tmp_path, arkts):
    snapshot = small_snapshot(arkts=arkts)
    top = snapshot.nodes[1]
    for kind in ("hidden", "array", "number", "bigint", "symbol", "regexp", "sliced string"):
        kind = kind.replace(" ", "" if arkts else " ")
        snapshot.edge(top, "internal", "odd", snapshot.node(kind, f"hush {kind}", 8))
    snapshot.edge(top, "internal", "1 / part of key (hush, cut short", top)
    snapshot.edge(top, "internal", "same", snapshot.node("string", "Item", 24))
    snapshot.edge(top, "context", 'qu"ote\\\n\u20ac', snapshot.node("object", "Quoted", 8))
    document = snapshot.document()
    document["snapshot"]["title"] = "hush title"
    document["strings"].append("hush unused")
    path = tmp_path / "corners.heapsnapshot"
    path.write_text(json.dumps({"notes": "hush notes", **dict(reversed(document.items()))}))
    copy, _ = redact(path, tmp_path)
    assert_gone([b"hush"], path, copy)
    assert_same_answers(path, copy, questions=[["classes"], ["summary"]])
    written = json.loads(copy.read_text())
    assert 'qu"ote\\\n\u20ac' in written["strings"]
    name_of_string = written["nodes"][-2 * len(snapshot.fields) + 1]
    assert written["strings"][name_of_string] == "(redacted)"


def test_a_cut_snapshot_stays_cut_and_tells_nothing(tmp_path):
    snapshot = small_snapshot(3)
    snapshot.edge(snapshot.nodes[1], "property", "note", snapshot.node("string", "hush" * 9, 56))
    data = snapshot.write(tmp_path / "whole").read_bytes()
    path = tmp_path / "cut.heapsnapshot"
    for size in [*range(data.index(b'"nodes"') + 40, len(data), 29), len(data) - 9, len(data) - 1]:
        path.write_bytes(data[:size])
        copy, _ = redact(path, tmp_path)
        assert b"hush" not in copy.read_bytes()
        before, after = ask("summary", path), ask("summary", copy)
        assert after["truncated"] and after["reachability"] == before["reachability"]
    assert b"hush" in path.read_bytes()


@pytest.fixture
def dump(tmp_path):
    (tmp_path / "files").mkdir()
    return small_dump(3000).write(tmp_path / "files/in.hprof")


def test_the_input_is_never_the_output(dump):
    data = dump.read_bytes()
    os.link(dump, dump.with_name("hard"))
    dump.with_name("soft").symlink_to(dump)
    for name in ("in.hprof", "hard", "soft", "../files/in.hprof"):
        assert "is the input" in refusal("redact", dump, "-o", f"{dump.parent}/{name}")
    with dump.open("rb") as file:
        assert "is the input" in run("redact", "-", "-o", dump, stdin=file, status=1).stderr
    assert dump.read_bytes() == data


def test_only_a_plain_file_is_replaced(dump):
    folder = dump.parent
    os.mkfifo(folder / "pipe")
    (folder / "link").symlink_to("nowhere")
    assert "pipe" in refusal("redact", dump, "-o", folder / "pipe").split(": ")[-1]
    assert "symbolic link" in refusal("redact", dump, "-o", folder / "link")
    assert "is a folder" in refusal("redact", dump, "-o", folder)
    assert "cannot create" in refusal("redact", dump, "-o", folder / "missing/out")
    assert "standard output" in refusal("redact", dump, "-o", "-", status=2)
    assert "needs -o" in refusal("redact", dump, status=2)
    assert sorted(os.listdir(folder)) == ["in.hprof", "link", "pipe"]


def test_an_old_output_is_replaced_whole_or_not_at_all(dump):
    out = dump.with_name("out")
    out.write_bytes(b"old")
    out.chmod(0o644)

    replace = "redact", dump, "-o", out, "--overwrite"

    def fill_the_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    failed = run(*replace, "--no-cache", preexec_fn=fill_the_disk, status=1)
    assert "cannot write" in failed.stderr and out.read_bytes() == b"old"
    assert sorted(os.listdir(dump.parent)) == ["in.hprof", "out"]

    with out.open("rb") as reader:
        text = run("redact", dump.name, "-o", "out", "--overwrite", cwd=dump.parent).stdout
        assert reader.read() == b"old"
    assert out.stat().st_mode & 0o777 == 0o600 and classes(out) == classes(dump)
    assert sorted(os.listdir(dump.parent)) == ["in.hprof", "out"]
    assert re.search(r"3,000 +values of primitive fields", text) and "can still see" in text


def test_a_kill_leaves_the_old_output_or_the_whole_new_one(tmp_path):
    (tmp_path / "files").mkdir()
    dump = Hprof()
    references = dump.add_class("[Ljava/lang/Object;")
    dump.root(dump.array(references, []))
    dump.objects.append(b"\x22" + dump.id(8) + u4(0) + u4(1 << 22) + dump.id(references))
    dump.objects[-1] += bytes(8 << 22)
    path, out = dump.write(tmp_path / "big.hprof"), tmp_path / "files/out"
    out.write_bytes(b"old")

    def is_writing():
        try:
            descriptors = os.scandir(f"/proc/{process.pid}/fd")
            return any(os.readlink(fd).startswith(f"{out.parent}/") for fd in descriptors)
        except OSError:
            return False

    command = [PROGRAM, "redact", path, "-o", out, "--overwrite"]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    while process.poll() is None and not is_writing():
        pass
    process.kill()
    process.wait()
    assert os.listdir(out.parent) == ["out"]
    assert out.read_bytes() == b"old" or classes(out) == classes(path)
