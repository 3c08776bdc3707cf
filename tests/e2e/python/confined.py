"""Runs its arguments where watchpoints are forbidden. With -E it is not itself recorded."""

import os
import sys

import planted

planted.forbid_watchpoints(None)
os.execvp(sys.argv[1], sys.argv[1:])
