"""An option that a command accepts has an effect. Where it could have none, it is refused."""

import json
import re
import shutil

import pytest

from holdfast import ask, commands, options_of, refusal, run
from hprof_writer import small_dump
from serving import Served
from snapshot_writer import small_snapshot
from test_expected_text import shop
from surface import JVM, LEDGER, ROOTS, TRACE

# A question for each command, and for each of its options the words that must change the answer.
CASES = {
    "leaks JVM --threshold=1%": "--threshold=50% --fail-over=1K --limit=1",
    "summary JVM": "",
    "classes JVM": "--by=package --sort=name --unreachable --together --limit=1",
    "top JVM": "--from=1 --class=java.lang.String --depth=1 --limit=1",
    "holders JVM": "--limit=1",
    "why JVM java.lang.String": "--depth=1 --limit=1",
    "show JVM java.lang.System.props": "--from=1 --list=referrers --limit=1 --sort=retained",
    "show SHOP Shop.ORDERS[1].receipt --raw -o out": "--output=other",
    "show SHOP Shop.ORDERS[1].receipt": "--length=1",
    "find SHOP Ada": "--from=1 --unreachable --limit=1",
    "find SHOP ada": "--ignore-case",
    "frees JVM java.lang.String": "--limit=1",
    "loaders JVM": "--limit=1",
    "loaders JVM *Loader": "--from=1",
    "threads JVM": "--depth=1 --limit=1",
    "diff SMALL LARGE --threshold=1K": "--threshold=1G --fail-over=1",
    "diff PLAIN JVM": "--limit=1",
    "waste JVM": "--limit=1",
    "sql JVM SELECT*FROM[classes]": "--limit=1",
    "walk SMALL": "--from=@3 --class=Item --limit=1",
    "redact SMALL -o out": "--output=other",
    "refs LEDGER": "--object=OBJECT --all --counts",
    "refs LEDGER --all": "--limit=1",
    "allocs LEDGER": "--limit=1",
    "roots ROOTS": "--follow=ADDRESS --thread=none --function=none --limit=1",
    "trace TRACE": "--events --method=none --depth=1 --limit=1",
    "export JVM --format=folded -o out": "--output=other --format=pprof --limit=5",
    "export LEDGER --format=folded -o out": "--measure=allocated",
    "export SMALL --format=csv -o out": "--name=pod",
    "report JVM -o out": "--output=other --strings --limit=1",
}
# These act on a process, the cache, the clock or a special input, and have tests of their own.
ELSEWHERE = {
    *"--help --version --no-cache --threads --memory --timings --symbols --overwrite".split(),
    *"--references --dump --heap --mapping --app --gzip --method --no-gc --force".split(),
    *"--no-workers --every --between --count --warm-up".split(),
    *("leaks --output", "show --raw", "refs --unfold", "serve --port", "serve --limit"),
    *("export --strings", "mcp", "ps", "snapshot", "record"),
}


@pytest.fixture(scope="module")
def names(tmp_path_factory):
    folder = tmp_path_factory.mktemp("options")
    small, large = (small_snapshot(count).write(folder / f"{count}.json") for count in (20, 400))
    plain = small_dump(2).write(folder / "plain.hprof")
    return dict(
        **dict(JVM=JVM, LEDGER=LEDGER, ROOTS=ROOTS, TRACE=TRACE, PLAIN=plain),
        SHOP=shop(5).write(folder / "shop.hprof"),
        **dict(SMALL=small, LARGE=large, ADDRESS=ask("roots", ROOTS)["invalid"][0]["value"]),
        OBJECT=ask("refs", LEDGER, "--all", "--limit=1")["objects"][0]["id"],
    )


def expand(line, names):
    return [re.sub("|".join(names), lambda name: str(names[name[0]]), w) for w in line.split()]


@pytest.mark.parametrize("question", CASES)
def test_each_option_changes_the_answer(question, names, tmp_path):
    def outcome(more):
        (folder := tmp_path / "run").mkdir()
        done = run(*expand(f"{question} {more}", names), cwd=folder, status=(0, 3))
        files = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
        shutil.rmtree(folder)
        return done.returncode, done.stdout, files

    usual = outcome("")
    assert outcome("") == usual
    forms = {"--json", "--csv"}.intersection(options_of(question.split()[0]))
    forms -= {"--csv"} if "--all" in question else set()
    assert [more for more in (*CASES[question].split(), *forms) if outcome(more) == usual] == []


def test_every_option_has_a_case():
    tried = {(q.split()[0], more.split("=")[0]) for q in CASES for more in CASES[q].split()}
    untried = {
        (command, option)
        for command in commands()
        for option in options_of(command)
        if not {command, option, f"{command} {option}"} & (ELSEWHERE | {"--json", "--csv"})
    }
    assert untried - tried == set()


@pytest.mark.parametrize(
    "line, complaint",
    [
        ("summary JVM --limit=1", "summary does not take --limit"),
        ("redact JVM -o out --limit=1", "redact does not take --limit"),
        ("classes JVM --together --csv", "--together does not go with --csv"),
        ("why JVM java.lang.System.props --depth=1", "--depth goes with a class"),
        ("leaks JVM --gzip", "go with a process id"),
        ("leaks JVM --overwrite", "--overwrite goes with --output"),
        ("refs LEDGER --all --unfold", "--unfold does not go with --all"),
        ("refs LEDGER --all --counts", "--all does not go with --counts"),
        ("roots ROOTS --follow=ADDRESS --limit=2", "--follow does not go with --limit"),
        ("trace TRACE --events --depth=2", "--depth does not go with --events"),
        ("record -o out --refs --unfold -- true", "--unfold goes with --stream"),
        ("record -o out --bounded -- true", "--bounded goes with --trace or --watch"),
        ("record -o out --full-stacks -- true", "--full-stacks goes with --refs or"),
        ("classes JVM --app=Live", "classes does not take --app"),
        ("redact JVM -o out --app=Live", "redact does not take --app"),
        ("export JVM --format=csv -o out --app=Live", "--format csv does not take --app"),
        ("top JVM --json=no", "--json takes no value"),
    ],
)
def test_an_option_that_could_have_no_effect_is_refused(line, complaint, names, tmp_path):
    assert complaint in refusal(*expand(line, names), status=2, cwd=tmp_path)


def test_options_may_come_before_the_command():
    usual = run("top", JVM, "--limit=2", "--json")
    assert run("--limit", 2, "--json", "top", JVM).stdout == usual.stdout


def test_a_pages_limit_is_that_of_each_section(tmp_path):
    run("report", JVM, "-o", tmp_path / "page", "--limit=3")
    data = re.search('id="data">(.*?)</script>', (tmp_path / "page").read_text())[1]
    assert len(json.loads(data)["sections"]["classes"]["classes"]) == 3
    with Served(JVM, "--limit=3") as served:
        assert len(json.loads(served.get(served.prefix + "section/classes").body)["classes"]) == 3


def test_the_explorer_offers_each_commands_own_options_and_gives_codes():
    with Served(JVM) as served:
        asked = served.ask("classes", by="package", together="true", limit=3)
        assert asked == ask("classes", JVM, "--by=package", "--together", "--limit=3")
        for view, parameters, status, code in [
            ("show", {"arg": "0x8"}, 422, "not-found"),
            ("classes", {"together": "perhaps"}, 400, "usage"),
            ("leaks", {"fail-over": "1K"}, 400, "usage"),
            ("top", {"threads": 1}, 400, "usage"),
            ("trace", {"events": "true"}, 400, "usage"),
            ("refs", {}, 422, "failed"),
            ("walk", {}, 404, "usage"),
        ]:
            reply = served.get(served.path_of(view, **parameters))
            assert (reply.status, json.loads(reply.body)["code"]) == (status, code), view
