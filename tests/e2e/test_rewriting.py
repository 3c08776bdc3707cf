"""That rewritten code passes the verifier, does what it did, and reports what JVMTI would."""

import re
import struct
import subprocess

import pytest

from holdfast import ROOT, ask
from installed import C_SOURCES, WARNINGS, output_of, sanitizer_flags
from jvm import source_name
from tracing import SOURCES, counts_of, events_of, record

FULLY = ["--events", "lines,branches,invokes,fields,exceptions"]
CONDITIONS = {*range(153, 167), 198, 199}
JUMPS = {167, 170, 171, 200}
VIRTUAL_CALLS = {182, 185}


def java_name(signature):
    name = source_name(signature) if signature[0] == "[" else re.sub("^L|;$", "", signature)
    return without_address(name.replace("/", "."))


def without_address(name):
    return re.sub(r"\$\$Lambda[$\d]*([./](0x[0-9a-f]+|\d+))?", "$$Lambda", name)


def expected_events(log):
    """JVMTI's events as Holdfast's. A branch is two steps, and a callee is the next entry.

    JVMTI also reports an access through null, which throws instead of happening."""
    events, frames, thrown = [], [], []
    for kind, owner, name, location, *rest in map(str.split, log.strip().splitlines()):
        method, location = f"{java_name(owner)}.{name}", int(location)
        if kind in ("unwind", "catch"):
            events += thrown
        if kind in ("unwind", "catch", "swallow", "throw"):
            thrown = [(kind, method, location, java_name(rest[0]))] if kind == "throw" else []
        last = frames[-1] if frames else None
        if kind == "enter":
            frames.append(None)
            events.append((kind, method))
        elif kind in ("exit", "unwind"):
            frames.pop()
            events.append((kind, method, *map(java_name_or_number, rest)))
        elif kind == "step":
            if last and last[2] in CONDITIONS | JUMPS:
                offset = location - last[1]
                failed = last[2] in CONDITIONS and offset == 3
                events.append(("branch", method, last[1], 0 if failed else offset))
            events += [("move", method, location, int(line)) for line in rest[1:2]]
            frames[-1] = (method, location, int(rest[0]))
        elif kind == "callee" and last and last[2] in VIRTUAL_CALLS:
            if name not in ("loadClass", "checkPackageAccess", "<init>", "<clinit>"):
                events.append(("invoke", *last[:2], method))
        elif kind == "catch":
            events.append((kind, method, location, java_name(rest[0])))
        elif kind in ("read", "write") and owner.startswith("Lsubject/") and rest[0] != "(null)":
            field = f"{java_name(rest[0])}.{rest[1]}"
            events.append((kind, method, location, field, *map(java_name_or_number, rest[2:])))
    return events


def java_name_or_number(word):
    return java_name(word) if word[0] in "L[" else word


def printed(value):
    if value["type"] == "object":
        return without_address(value.get("class", "null"))
    number = ord(value["value"]) if value["type"] == "char" else value["value"]
    return f"{number:g}" if value["type"] in ("float", "double") else str(int(number))


def our_events(path):
    events = []
    for event in events_of(path):
        kind, values = event["kind"], [printed(event["value"])] if "value" in event else []
        details = {
            "move": lambda: [event["line"]],
            "branch": lambda: [event["offset"]],
            "invoke": lambda: [without_address(event["callee"])],
            "read": lambda: [event["field"]],
            "write": lambda: [event["field"], *values],
        }.get(kind, lambda: values * (kind != "unwind"))()
        place = [] if kind in ("enter", "exit", "unwind") else [event["location"]]
        if event.get("field", "subject.").startswith("subject."):
            events.append((kind, event["function"], *place, *details))
    return events


@pytest.fixture(scope="module")
def oracle(one_traced, tmp_path_factory):
    headers = (one_traced.jdk.home / "bin/javac").resolve().parents[1] / "include"
    library = tmp_path_factory.mktemp("oracle") / "oracle.so"
    flags = ["-O2", "-shared", "-fPIC", "-isystem", headers, "-isystem", headers / "linux"]
    output_of("cc", *WARNINGS, *flags, C_SOURCES / "trace_oracle.c", "-o", library)
    return library


def compare_with_jvmti(traced, oracle, folder, main, tmp_path):
    log, path = tmp_path / "jvmti.txt", tmp_path / "t.hfr"
    said = traced.jdk.run(f"-agentpath:{oracle}={log}", "-cp", folder, main)
    command = traced.command(*["-Xcheck:jni"] * (traced.version > 8), main, folder=folder)
    assert record(path, command, "--trace", "subject.*", *FULLY).stdout == said
    expected = expected_events(log.read_text())
    assert our_events(path) == expected
    return expected


def test_events_are_those_of_jvmti(traced, oracle, tmp_path):
    events = compare_with_jvmti(traced, oracle, traced.folder, "subject.Tour", tmp_path)
    kinds = "enter exit unwind move branch invoke read write throw catch"
    assert {event[0] for event in events} == set(kinds.split())


def compile_text(traced, folder, name, text, *options):
    (folder / f"{name}.java").write_text(text)
    traced.jdk.compile(folder, *options, folder / f"{name}.java")


def test_jumps_that_become_wide(one_traced, oracle, tmp_path):
    lines = "sum += i;\n" * 3000
    text = f"""package subject;
    public class Far {{
        static StringBuilder run(String[] words) {{
            long sum = 0;
            for (int i = 0; i < 3; i++) {{
                if (words != null && i != 1) {{ {lines} }}
            }}
            return new StringBuilder(sum > 0 ? "far" : "near");
        }}
        public static void main(String[] words) {{ System.out.println(run(words)); }}
    }}"""
    compile_text(one_traced, tmp_path, "Far", text)
    assert len(compare_with_jvmti(one_traced, oracle, tmp_path, "subject.Far", tmp_path)) > 6000


def test_classes_from_before_stack_maps(one_traced, oracle, tmp_path):
    text = (SOURCES / "Tour.java").read_text()
    text = re.sub(r"IntUnaryOperator add.*?size\(\)\);", "", text, flags=re.S)
    text = re.sub(r"default (String title\(\)) \{.*?\}", r"\1;", text, flags=re.S)
    text = text.replace("int packaged()", 'public String title() { return ""; } int packaged()', 1)
    text = text.replace("Tour.class", '""').replace("Square.made", "Base.made")
    compile_text(one_traced, tmp_path, "Tour", text, "-nowarn", "-source", "8", "-target", "8")
    for path in tmp_path.rglob("*.class"):
        data = path.read_bytes()
        path.write_bytes(data[:6] + struct.pack(">H", 48) + data[8:])
    compare_with_jvmti(one_traced, oracle, tmp_path, "subject.Tour", tmp_path)


def test_a_method_too_large_for_its_hooks_is_left_alone_and_reported(one_traced, tmp_path):
    lines = "sum++;\n" * 9000
    text = f"""public class Huge {{
        static int huge(int sum) {{ {lines} return sum; }}
        public static void main(String[] words) {{ System.out.println(huge(0)); }}
    }}"""
    compile_text(one_traced, tmp_path, "Huge", text)
    path = tmp_path / "t.hfr"
    done = record(path, one_traced.command("Huge", folder=tmp_path), "--trace", "Huge.*", *FULLY)
    assert done.stdout == "9000\n"
    assert "Huge.huge was left alone: with its hooks it would pass the limit" in done.stderr
    assert counts_of(path) == {"Huge.main": (1, 0)}
    assert [row["name"] for row in ask("trace", path)["caveats"]] == ["Huge.huge"]


def test_a_stack_map_too_large_for_hotspot_is_not_written(one_traced, tmp_path):
    variables = "".join(f'String s{number} = "";' for number in range(1000))
    text = f"""public class Wide {{
        static void wide(boolean flag) {{ {variables} {"if (flag) {}" * 5800} }}
        public static void main(String[] words) {{ wide(true); }}
    }}"""
    compile_text(one_traced, tmp_path, "Wide", text)
    done = record(tmp_path / "t.hfr", one_traced.command("Wide", folder=tmp_path), "--trace=Wide.*")
    assert "Wide.wide was left alone: it has too many local variables" in done.stderr


def write_class(folder, name, code, handlers=(), lines=(), frames=()):
    """For what javac never writes. `main` has the code, in which constant 1 is `Thread.dumpStack`,
    2 is `Throwable`, and 3 is `Object`."""
    texts = [
        name,
        "java/lang/Thread",
        "dumpStack",
        "()V",
        "java/lang/Throwable",
        "java/lang/Object",
    ]
    texts += ["main", "([Ljava/lang/String;)V", "Code", "LineNumberTable", "StackMapTable"]
    texts += ["SourceFile"]
    at = {text: 7 + index for index, text in enumerate(texts)}
    classes = ["java/lang/Throwable", "java/lang/Object", name, "java/lang/Thread"]
    pool = struct.pack(">BHH", 10, 5, 6)
    pool += b"".join(struct.pack(">BH", 7, at[text]) for text in classes)
    pool += struct.pack(">BHH", 12, at["dumpStack"], at["()V"])
    pool += b"".join(struct.pack(">BH", 1, len(text)) + text.encode() for text in texts)

    def numbers(*values):
        return struct.pack(f">{len(values)}H", *values)

    def listed(items):
        return numbers(len(items)) + b"".join(items)

    def attribute(kind, body):
        return struct.pack(">HI", at[kind], len(body)) + body

    body = struct.pack(">HHI", 2, 2, len(code)) + bytes(code)
    body += listed([numbers(*row) for row in handlers])
    line_table = attribute("LineNumberTable", listed([numbers(*row) for row in lines]))
    body += listed([line_table, attribute("StackMapTable", listed(frames))])
    method = numbers(9, at["main"], at["([Ljava/lang/String;)V"], 1) + attribute("Code", body)
    (folder / f"{name}.class").write_bytes(
        numbers(0xCAFE, 0xBABE, 0, 52, 7 + len(texts))
        + pool
        + numbers(0x21, 4, 3, 0, 0)
        + listed([method])
        + listed([attribute("SourceFile", numbers(at[name]))])
    )


def test_two_lines_for_one_instruction_mean_what_they_do_to_hotspot(traced, tmp_path):
    nop, dump_stack, null, throw = [0], [184, 0, 1], [1], [191]
    code = nop + dump_stack + dump_stack + null + throw
    write_class(tmp_path, "Twice", code, lines=[(0, 5), (1, 10), (1, 20)])
    command = traced.command("Twice", folder=tmp_path)
    plain = subprocess.run(command, capture_output=True, text=True)
    done = record(tmp_path / "t.hfr", command, "--trace", "Twice.*", *FULLY, status=1)
    for output in (plain.stderr, done.stderr):
        assert re.findall(r"Twice:(\d+)", output) == ["10", "20", "20"]
    assert [row["thrown"]["line"] for row in ask("trace", tmp_path / "t.hfr")["exceptions"]] == [20]


def test_a_frame_inside_a_handler_that_covers_itself(traced, tmp_path):
    null, throw, store, load, leave = 1, 191, 76, 43, 177
    throwable = bytes([7, 0, 2])
    caught, stored = bytes([64 + 2]) + throwable, bytes([252, 0, 0]) + throwable
    code = [null, throw, store, load, leave]
    write_class(tmp_path, "Framed", code, handlers=[(0, 4, 2, 0)], frames=[caught, stored])
    record(
        tmp_path / "t.hfr", traced.command("Framed", folder=tmp_path), "--trace=Framed.*", *FULLY
    )
    kinds = [event["kind"] for event in events_of(tmp_path / "t.hfr")]
    assert kinds == ["enter", "throw", "catch", "exit"]


def classes_in(traced, *modules):
    if traced.version < 9:
        pytest.skip("needs JDK 9")
    image = (traced.jdk.home / "bin/javac").resolve().parents[1] / "lib/modules"
    listings = traced.tool("jimage", "list", image).split("Module: ")
    files = [word for text in listings if text.split()[0] in modules for word in text.split()]
    names = [file[:-6].replace("/", ".") for file in files if file.endswith(".class")]
    return image, [name for name in names if name != "module-info"]


@pytest.mark.unsanitized
def test_all_of_java_base_and_the_compiler_passes_the_verifier(traced, tmp_path):
    _, names = classes_in(traced, "java.base", "jdk.compiler")
    path = tmp_path / "t.hfr"
    command = traced.command("-Xverify:all", "LinkAll", *names)
    done = record(path, command, "--trace", "*", *FULLY, "--bounded")
    assert int(done.stdout) == len(names) > 7000
    answer = ask("trace", path)
    assert answer["rewritten_classes"] > 0.9 * len(names) and answer["rewritten_methods"] > 55000
    known = "native|64 KiB|virtual threads|tracer itself|crashes if"
    left = [row for row in answer["caveats"] if row["left_alone"]]
    assert all(re.search(known, row["reason"]) for row in left)
    assert sum("native" not in row["reason"] for row in left) < 15


@pytest.mark.unsanitized
def test_javac_fully_traced_makes_the_same_classes(traced, tmp_path):
    def javac(name):
        (tmp_path / name).mkdir()
        return [
            traced.jdk.home / "bin/javac",
            "-g",
            "-d",
            tmp_path / name,
            SOURCES / "LinkAll.java",
        ]

    output_of(*javac("plain"))
    record(tmp_path / "t.hfr", javac("traced"), "--trace", "com.sun.tools.*", *FULLY)
    made = [(tmp_path / name / "LinkAll.class").read_bytes() for name in ("plain", "traced")]
    assert made[0] == made[1]
    answer = ask("trace", tmp_path / "t.hfr", "--method", "*.ClassWriter.writeClass")
    assert (answer["calls"], answer["dropped"]) == (1, 0) and answer["events"] > 1000000


@pytest.fixture(scope="module")
def rewriter(tmp_path_factory):
    program = tmp_path_factory.mktemp("rewriter") / "rewriter"
    sources = [C_SOURCES / "rewriter.c", *(ROOT / "runtimes/jvm/bytecode").glob("*.c")]
    flags = ["-O1", *sanitizer_flags(), f"-I{ROOT}/runtimes", f"-I{ROOT}/src"]
    output_of("cc", *flags, *sources, "-o", program)

    def rewrite(mode, folder):
        files = "".join(f"{path}\n" for path in sorted(folder.rglob("*.class")))
        return list(map(int, output_of(program, mode, input=files).split()))

    return rewrite


def test_the_compiler_passes_the_verifier_with_every_jump_made_wide(one_traced, rewriter, tmp_path):
    image, names = classes_in(one_traced, "jdk.compiler")
    one_traced.tool("jimage", "extract", "--include=/jdk.compiler/com/**", "--dir", tmp_path, image)
    rewritten, refused = rewriter("widen", tmp_path)
    assert rewritten > 10000 and not refused
    link = [f"--patch-module=jdk.compiler={tmp_path}/jdk.compiler", "-cp", one_traced.folder]
    assert int(one_traced.jdk.run(*link, "LinkAll", *names)) == len(names)

    # The proof can fail: without its frames, a rewritten class is refused.
    victim = tmp_path / "jdk.compiler/com/sun/tools/javac/util/List.class"
    victim.write_bytes(victim.read_bytes().replace(b"StackMapTable", b"StackMapTablx"))
    command = [one_traced.jdk.home / "bin/java", *link, "LinkAll", "com.sun.tools.javac.util.List"]
    assert b"VerifyError" in subprocess.run(command, capture_output=True).stderr


def test_damaged_classes_do_not_harm_the_rewriter(one_traced, rewriter):
    rewritten, refused = rewriter("mutate", one_traced.folder)
    assert rewritten > 1000 and refused > 100
