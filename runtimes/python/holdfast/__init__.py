"""Heap snapshots, and the history of an object's reference count, for the holdfast command."""

import atexit
import os
import sys

from . import _binding
from ._binding import Watch, baseline, snapshot, watch

__all__ = ["Watch", "baseline", "snapshot", "watch"]


def _look_for_types_in_extensions() -> None:
    """A static type is made by no allocation that would give it away."""
    loader = sys.modules["_frozen_importlib_external"].ExtensionFileLoader
    execute = loader.exec_module

    def exec_module(self: object, module: object) -> None:
        execute(self, module)
        _binding.after_extension()

    loader.exec_module = exec_module


_binding.require_main()
_is_recorded = _binding.start()
baseline()
if _is_recorded:
    atexit.register(_binding.finish)
    os.register_at_fork(
        before=_binding.before_fork,
        after_in_parent=_binding.after_fork_in_parent,
        after_in_child=_binding.after_fork_in_child,
    )
    if _binding.wants_types():
        _look_for_types_in_extensions()
