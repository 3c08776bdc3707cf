"""Which classes are taken for the application, in each way of packaging one."""

import shutil
import subprocess
import zipfile
from pathlib import Path

import pytest
from holdfast import ask, refusal, run
from jvm import usual_jdk

# Each main class loads the classes that the property `load` names, and dumps the heap.
MAIN = """public static void main(String[] args) throws Exception {
    ClassLoader loader = ClassLoader.getSystemClassLoader();
    java.util.List<java.net.URL> urls = new java.util.ArrayList<>();
    for (String url : System.getProperty("urls").split(" "))
        if (!url.isEmpty()) urls.add(new java.net.URL(url));
    loader = new java.net.URLClassLoader(urls.toArray(new java.net.URL[0]), loader);
    for (String name : System.getProperty("load").split(" ")) Class.forName(name, true, loader);
    java.lang.management.ManagementFactory.getPlatformMXBean(
        com.sun.management.HotSpotDiagnosticMXBean.class).dumpHeap(args[0], true);
    java.lang.ref.Reference.reachabilityFence(loader);
}"""
APP, CORE, TOOL = "com.acme.shop.Main", "com.acme.core.Cart", "billing.Invoice"
KNOWN, UNKNOWN = "com.google.common.Cache", "io.tinylib.Pool"
SHADED, RELOCATED = "com.acme.shaded.tiny.Pool", "com.acme.libs.com.google.common.Cache"
TOMCAT, BOOT = "org.apache.catalina.startup.Bootstrap", "org.springframework.boot.loader.Launcher"
BROKER, BROKER_PART, COMMONS = "org.apache.broker.Main", "org.apache.broker.Log", "org.apache.io.Is"
MAINS = [APP, TOMCAT, BOOT, BROKER, "Plain"]
OTHERS = [CORE, TOOL, KNOWN, UNKNOWN, SHADED, RELOCATED, BROKER_PART, COMMONS]


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("owners")
    for name in MAINS + OTHERS:
        package, _, simple = name.rpartition(".")
        source = folder / (name.replace(".", "/") + ".java")
        source.parent.mkdir(parents=True, exist_ok=True)
        head = f"package {package};" if package else ""
        source.write_text(f"{head} public class {simple} {{ {MAIN if name in MAINS else ''} }}")
    usual_jdk().compile(folder, *folder.rglob("*.java"))
    return folder


def package(compiled, folder, place, names):
    """Puts classes in a folder, in a jar or in a folder of a jar, and gives the URL."""
    archive, _, inner = place.partition("!/")
    target = folder / archive
    target.parent.mkdir(parents=True, exist_ok=True)
    for file in (name.replace(".", "/") + ".class" for name in names):
        if archive.endswith(".jar"):
            with zipfile.ZipFile(target, "a") as jar:
                jar.write(compiled / file, inner + file)
        else:
            (target / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(compiled / file, target / file)
    return f"jar:file:{target}!/{inner}" if inner else f"file:{folder}/{place}"


def dump_of(compiled, folder, places, jdk=None):
    """The first class is the main one. The first place is the class path, and a loader has all."""
    urls = [package(compiled, folder, place, names) for place, names in places.items()]
    names = [name for names in places.values() for name in names]
    properties = [f"-Durls={' '.join(urls)}", f"-Dload={' '.join(names)}"]
    dump = folder / "app.hprof"
    (jdk or usual_jdk()).run(*properties, "-cp", folder / next(iter(places)), names[0], dump)
    return dump


def application(dump, *options):
    found = ask("summary", dump, *options)["application"]
    return {row["name"]: row["classes"] for row in found["packages"]}


JARS = {"shop.jar": [APP], "lib/core.jar": [CORE], "lib/tiny.jar": [UNKNOWN], "lib/g.jar": [KNOWN]}
PACKAGINGS = {
    "folders": (
        {"classes/": [APP], "billing/classes/": [TOOL], "tiny.jar": [UNKNOWN]},
        {"com.acme.shop": 1, "billing": 1},
    ),
    "jars named alike": (
        {"shop-web-1.jar": [APP], "shop-billing-1.jar": [TOOL], "tiny-1.jar": [UNKNOWN]},
        {"com.acme.shop": 1, "billing": 1},
    ),
    "fat jar": ({"all.jar": [APP, CORE, KNOWN, UNKNOWN, SHADED, RELOCATED]}, {"com.acme": 2}),
    "war": (
        {
            "bootstrap.jar": [TOMCAT],
            "shop/WEB-INF/classes/": [APP],
            "shop/WEB-INF/lib/core.jar": [CORE],
            "shop/WEB-INF/lib/tiny.jar": [UNKNOWN],
        },
        {"com.acme": 2},
    ),
    "spring boot": (
        {"shop.jar": [BOOT], "shop.jar!/BOOT-INF/classes/": [CORE], "tiny.jar": [UNKNOWN]},
        {"com.acme.core": 1},
    ),
    "only jars": ({"bootstrap.jar": [TOMCAT], "x.jar": [CORE, KNOWN]}, {"com.acme.core": 1}),
    "empty container": ({"bootstrap.jar": [TOMCAT], "g.jar": [KNOWN]}, {}),
    "well-known main": (
        {"broker.jar": [BROKER], "log.jar": [BROKER_PART], "io.jar": [COMMONS]},
        {"org.apache.broker": 2},
    ),
    "default package": ({"plain.jar": ["Plain", KNOWN], "tiny.jar": [UNKNOWN]}, {"": 1}),
}


@pytest.mark.parametrize("packaging", PACKAGINGS)
def test_packagings(compiled, tmp_path, packaging):
    places, expected = PACKAGINGS[packaging]
    assert application(dump_of(compiled, tmp_path, places)) == expected


def test_a_redacted_dump_and_the_override(compiled, tmp_path):
    dump = dump_of(compiled, tmp_path, JARS)
    assert f"com.acme (2 classes), going by main class {APP}\n" in run("summary", dump).stdout
    run("redact", dump, "-o", tmp_path / "redacted.hprof")
    assert application(tmp_path / "redacted.hprof") == {"com.acme": 2}
    both = {"io.tinylib": 1, "com.acme.core": 1}
    assert application(dump, "--app", "io.tinylib,*.Cart") == both
    assert application(dump, "--app", "tiny*.jar", "--app", "com.acme.core") == both
    assert application(dump, "--app", "com.acme.co") == {}
    assert "--app io.tinylib" in run("summary", dump, "--app", "io.tinylib").stdout.splitlines()[-1]
    assert "--app" in refusal("summary", dump, "--app", ",", status=2)
    assert "does not take --app" in refusal("classes", dump, "--app", "com.acme", status=2)
    assert ask("diff", dump, dump, "--app", "java.util")["suspects"] == []


def test_code_sources_on_each_jdk(java, compiled, tmp_path):
    if java.version < usual_jdk().version:
        pytest.skip(f"needs JDK {usual_jdk().version}, which compiled the classes")
    places, expected = PACKAGINGS["war"]
    assert application(dump_of(compiled, tmp_path, places, java.jdk)) == expected


@pytest.mark.parametrize(
    "file, name",
    [
        ("android-leak_service_binder.hprof", "com.example.leakcanary"),
        ("heapdump.20100112.141124.11580.0002.phd", "org.eclipse.mat.tests"),
    ],
)
def test_dumps_without_code_sources(corpus: Path, file, name):
    assert list(application(corpus / file)) == [name]


@pytest.mark.skipif(not shutil.which("node"), reason="Node is not installed")
def test_the_override_names_files_in_javascript(tmp_path):
    (tmp_path / "store.mjs").write_text(
        "export const cache = Array.from({length: 50000}, (_, i) => ({i}));"
        "import v8 from 'v8'; v8.writeHeapSnapshot('app.heapsnapshot');"
    )
    subprocess.run(["node", "store.mjs"], cwd=tmp_path, check=True)
    dump = tmp_path / "app.heapsnapshot"
    assert "cache" in ask("leaks", dump, "--app", "store.mjs")["suspects"][0]["holder"]
    assert ask("summary", dump, "--app", "store.mjs")["application"] == {"basis": "--app"}
