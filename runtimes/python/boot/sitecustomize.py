"""Python runs this at start-up under `holdfast record`, which puts its folder on PYTHONPATH."""

import os
import sys


def import_binding(packages: str) -> None:
    """This Holdfast's own build for the interpreter, or else one that pip installed."""
    suffix = sys.modules["_imp"].extension_suffixes()[0]
    has_own = os.path.exists(os.path.join(packages, "holdfast", "_binding" + suffix))
    sys.path[:0] = [packages] * has_own
    try:
        __import__("holdfast._binding")
    except ImportError as error:
        if "subinterpreters" in str(error):
            sys.stderr.write("holdfast: nothing is recorded in a subinterpreter\n")
            return
        builder = os.path.join(os.path.dirname(packages), "build-binding")
        advice = "If it is CPython 3.11 to 3.14, run: %s %s" % (builder, sys.executable)
        if not os.path.exists(builder):
            advice = "It must be CPython 3.11 to 3.14"
        sys.stderr.write(
            "holdfast: nothing is recorded in %s (%s). %s\n" % (sys.executable, error, advice)
        )
    finally:
        del sys.path[:has_own]


def run_the_one_that_this_hides() -> None:
    ours = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        sys.modules[__name__] = ours
        if error.name != __name__:
            raise


HERE = os.path.dirname(os.path.abspath(__file__))
sys.path[:] = [folder for folder in sys.path if os.path.abspath(folder) != HERE]
import_binding(os.path.join(os.path.dirname(HERE), "packages"))
run_the_one_that_this_hides()
