"""The scoreboard: programs with a planted leak, and how many of them `holdfast leaks` gets right.

Each case is run as it is and mended, and a snapshot is taken of both. The leak's first suspect is
compared with the case's answer, the mended twin must be quiet, and --fail-over must tell them
apart. Where a case allows it, the running program then lets go of the references that the suspect
names, and the bytes freed are compared with the claim.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cases import Answer, Case, Runtime, read_cases
from jvm_cases import Jvm
from node_cases import Node, locate_references
from python_cases import Python

HERE = Path(__file__).resolve().parent
HOLDFAST = os.environ.get("HOLDFAST", str(HERE.parents[1] / "build/holdfast"))
# By the suffix of a case's program.
RUNTIMES: dict[str, Runtime] = {
    ".java": Jvm(),
    ".js": Node(),
    ".mjs": Node(),
    ".py": Python(HOLDFAST),
}

LEAST_SHARE = 0.75  # of a leak's true size, for its first suspect to be the whole of it
CLAIM_TOLERANCE = 0.05
GATE_FAILED = 3
MIB = 1 << 20

Suspect = dict[str, Any]


@dataclass
class Result:
    """The faults that each check found. A check that was not made is absent."""

    case: Case
    faults: dict[str, list[str]]
    verdict: str = ""
    note: str = ""

    @property
    def right(self) -> bool:
        return bool(self.faults) and not any(self.faults.values())


def holdfast(*arguments: object) -> subprocess.CompletedProcess[str]:
    done = subprocess.run([HOLDFAST, *map(str, arguments)], capture_output=True, text=True)
    if done.returncode not in (0, GATE_FAILED):
        raise RuntimeError(f"holdfast {arguments[0]} exited {done.returncode}: {done.stderr}")
    return done


def leaks(dump: Path, *options: object) -> subprocess.CompletedProcess[str]:
    """A page's source map cannot be found by itself, so its case leaves it beside the dump."""
    mapping = dump.with_name(f"{dump.name}.js.map")
    return holdfast("leaks", dump, *options, *["--mapping", mapping] * mapping.exists())


def first_suspect(dump: Path) -> Suspect:
    suspects: list[Suspect] = json.loads(leaks(dump, "--json").stdout)["suspects"]
    return suspects[0] if suspects else {}


def claimed(suspect: Suspect) -> int:
    return int(suspect.get("retained", 0) + suspect.get("off_heap", 0))


def fields_of(suspect: Suspect) -> list[str]:
    if suspect.get("id", "").startswith("@"):
        return locate_references(suspect)
    return sorted(f"{r['class']}#{r['field']}" for r in suspect.get("references", []))


def first_lines(text: str) -> str:
    """What a reader sees first: all that comes before the first suspect's path."""
    return re.split(r"^(?: +path:|2  |Next:)", text, maxsplit=1, flags=re.M)[0].rstrip()


def judge_text(answer: Answer, lines: str) -> list[str]:
    # The `most:` line is a histogram, which has the right class and count by accident.
    told = re.sub(r"^ +most:.*", "", lines, flags=re.M)
    faults = [f"does not name {owner}" for owner in answer.owners if not names(told, owner)]
    if answer.piles_up and not re.search(rf"\b(?:{answer.piles_up})\b(?![$.]\w)", told):
        faults.append(f"does not say that {answer.piles_up} piles up")
    if answer.count:
        low, high = answer.count
        numbers = (int(n.replace(",", "")) for n in re.findall(r"\b\d+(?:,\d{3})*\b", told))
        if not any(low <= number <= high for number in numbers):
            faults.append(f"does not count {low:,}" + f" to {high:,}" * (low != high))
    if answer.no_cause and re.search(r"^ +why:", told, re.M):
        faults.append("states a cause that the heap does not show")
    if answer.let_go and len(answer.owners) == 1 and "frees nothing" in told:
        faults.append("says that cutting its one owner frees nothing")
    faults += [f"does not say /{p}/" for p in answer.says if not re.search(p, told, re.I | re.S)]
    faults += [f"says /{p}/" for p in answer.never if re.search(p, told, re.I)]
    return faults


def names(text: str, owner: str) -> bool:
    return bool(re.search(rf"\b{re.escape(owner)}\b", text))


def judge_claim(claim: int, freed: int) -> list[str]:
    if freed > 0 and abs(claim - freed) <= CLAIM_TOLERANCE * freed:
        return []
    return [f"claims {claim / MIB:.1f} MiB, but {freed / MIB:.1f} MiB were freed"]


class Trial:
    """One case and its files in a folder of dumps."""

    def __init__(self, case: Case, folder: Path) -> None:
        self.case, self.runtime = case, RUNTIMES[case.program.suffix]
        self.dump = folder / f"{case.name}{self.runtime.dump_suffix}"
        self.twin = folder / f"{case.name}-healthy{self.runtime.dump_suffix}"
        self.freed = folder / f"{case.name}.freed.json"

    def run(self) -> None:
        # The globs take in the dumps' companions.
        for kept in (self.dump, self.twin, self.freed):
            for file in kept.parent.glob(f"{kept.name}*"):
                file.unlink()
        with tempfile.TemporaryDirectory(prefix="holdfast-case-") as scratch:
            self.runtime.prepare(self.case, Path(scratch))
            for dump, healthy in ((self.dump, False), (self.twin, True)):
                with self.runtime.start(self.case, Path(scratch), dump, healthy) as program:
                    if not dump.exists():
                        holdfast("snapshot", program.pid, "-o", dump)
                    if self.case.answer.let_go and not healthy:
                        fields = fields_of(first_suspect(dump))
                        freed = program.let_go(fields) if fields else 0
                        self.freed.write_text(json.dumps({"fields": fields, "bytes": freed}))

    def judge(self) -> Result:
        answer = self.case.answer
        gate = ["--fail-over", answer.size // 2] if answer.size else []
        done = leaks(self.dump, *gate)
        lines, suspect = first_lines(done.stdout), first_suspect(self.dump)
        result = Result(self.case, {"verdict": judge_text(answer, lines)}, lines)
        if claimed(suspect) < LEAST_SHARE * answer.size:
            result.faults["verdict"].append(
                f"has {claimed(suspect) / MIB:.1f} of {answer.size / MIB:.1f} MiB"
            )
        if gate:
            passes = done.returncode != GATE_FAILED
            result.faults["gate"] = ["passes at half the leak's size"] * passes
        result.faults["twin"] = self.judge_twin()
        if answer.let_go:
            self.judge_freed(suspect, result)
        return result

    def judge_twin(self) -> list[str]:
        quiet = self.case.answer.quiet
        done = leaks(self.twin, "--json", "--fail-over", quiet)
        faults = [
            f"suspects {claimed(suspect) / MIB:.1f} MiB in {suspect['holder']}"
            for suspect in json.loads(done.stdout)["suspects"]
            if claimed(suspect) > quiet
        ]
        return faults or [f"fails a gate of {quiet // MIB} MiB"] * (done.returncode != 0)

    def judge_freed(self, suspect: Suspect, result: Result) -> None:
        """What was freed holds for as long as the suspect names the same references."""
        kept = json.loads(self.freed.read_text()) if self.freed.exists() else {}
        fields = fields_of(suspect)
        if not fields:
            result.faults["claim"] = ["names no references to let go of"]
        elif fields == kept.get("fields"):
            result.faults["claim"] = judge_claim(claimed(suspect), kept["bytes"])
            result.note = f"claimed {claimed(suspect):,} bytes, freed {kept['bytes']:,}"
        else:
            result.faults["claim"] = [f"not measured for {', '.join(fields)}; use --again"]


def score(case: Case, folder: Path, again: bool = False) -> Result:
    """Runs the case unless its dumps are in `folder`, and judges them."""
    trial = Trial(case, folder)
    try:
        if again or not (trial.dump.exists() and trial.twin.exists()):
            if lacking := trial.runtime.lacks(case):
                return Result(case, {}, note=f"skipped: needs {lacking}")
            trial.run()
        return trial.judge()
    except RuntimeError as error:
        return Result(case, {"verdict": [str(error)]})


CHECKS = ("verdict", "gate", "twin", "claim")


def print_row(name: str, cells: list[str], note: str = "") -> None:
    print(f"{name:<27} {''.join(f'{cell:<9}' for cell in cells)}{note}".rstrip(), flush=True)


def print_result(result: Result, verbose: bool) -> None:
    marks = {check: "WRONG" if faults else "ok" for check, faults in result.faults.items()}
    print_row(result.case.name, [marks.get(check, "-") for check in CHECKS], result.note)
    for check, faults in result.faults.items():
        for fault in faults:
            print(f"    {check}: {fault}")
    if verbose:
        print(f"    answer: {result.case.answer.summary}")
        print(re.sub("^", "    | ", result.verdict, flags=re.M), end="\n\n")


def print_score(results: list[Result]) -> None:
    made = [[r.faults[check] for r in results if check in r.faults] for check in CHECKS]
    print_row("right", [f"{faults.count([])}/{len(faults)}" for faults in made])
    scored = [result for result in results if result.faults]
    right, skipped = sum(result.right for result in scored), len(results) - len(scored)
    print(f"\n{right} of {len(scored)} cases are right in every check; {skipped} skipped")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="CASE", help="a case's name or a glob; all by default")
    add("--cases", type=Path, default=HERE, metavar="FOLDER", help="take the cases from here")
    add("--dumps", type=Path, metavar="FOLDER", help="keep dumps here, and score those kept")
    add("--again", action="store_true", help="run the programs even if their dumps are kept")
    add("--jobs", type=int, default=os.cpu_count(), help="how many cases to take at once")
    add("-v", "--verbose", action="store_true", help="print each answer and first suspect")
    options = parser.parse_args()
    try:
        cases = read_cases(options.cases.resolve(), list(RUNTIMES), options.names)
    except ValueError as error:
        parser.error(str(error))

    results = []
    with tempfile.TemporaryDirectory(prefix="holdfast-verdicts-") as temporary:
        folder = (options.dumps or Path(temporary)).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        os.environ.setdefault("HOLDFAST_CACHE", str(folder / "cache"))
        print_row("case", list(CHECKS))
        with ThreadPoolExecutor(options.jobs) as pool:
            for result in pool.map(lambda case: score(case, folder, options.again), cases):
                print_result(result, options.verbose)
                results.append(result)
    print_score(results)
    scored = [result.right for result in results if result.faults]
    return 0 if scored and all(scored) else 1


if __name__ == "__main__":
    sys.exit(main())
