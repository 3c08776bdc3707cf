"""Running the programs of traced/ under `holdfast record`, and reading their traces."""

from pathlib import Path

from holdfast import ask, run
from installed import output_of
from running import sanitizer_environment

SOURCES = Path(__file__).parent / "traced"


class Traced:
    """The programs, compiled for one JDK."""

    def __init__(self, jdk, folder):
        self.jdk, self.version, self.folder = jdk, jdk.version, folder
        jdk.compile(folder, "-g", *SOURCES.glob("*.java"))

    def tool(self, name, *arguments):
        return output_of(self.jdk.home / "bin" / name, *arguments)

    def command(self, *words, folder=None):
        quiet = ["-XX:+EnableDynamicAgentLoading"] * (self.version >= 21)
        java = [self.jdk.home / "bin/java", "-Xmx256m", *quiet]
        return [*sanitizer_environment(), *java, "-cp", folder or self.folder, *words]


def record(path, command, *options, status=0):
    return run("record", *options, "-o", path, "--", *command, status=status, input=b"")


def events_of(path, *options):
    return ask("trace", path, "--events", *options)["events"]


def counts_of(path):
    return {row["name"]: (row["calls"], row["unwinds"]) for row in ask("trace", path)["methods"]}


def calls_of(events):
    """As words: `+a` entered, `-a` exited, `!a` unwound; with `*` if it was inferred."""
    signs = {"enter": "+", "exit": "-", "unwind": "!"}
    return " ".join(
        signs[event["kind"]] + event["function"].rsplit(".")[-1] + "*" * ("synthetic" in event)
        for event in events
        if event["kind"] in signs
    )


def paths_of(nodes, above=()):
    """The calls of each path in a call tree, by its methods' own names."""
    paths = {}
    for node in nodes:
        path = (*above, node["name"].rsplit(".")[-1])
        paths |= {" ".join(path): node["calls"]} | paths_of(node.get("children", []), path)
    return paths
