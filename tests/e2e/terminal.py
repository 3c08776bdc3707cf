"""Running the program under test on a pseudo-terminal."""

import fcntl
import os
import pty
import select
import signal
import struct
import subprocess
import termios

from holdfast import PROGRAM


class Terminal:
    def __init__(self, columns, *arguments, **options):
        self.screen, theirs = pty.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("HHHH", 40, columns, 0, 0))
        self.process = subprocess.Popen(
            [PROGRAM, *arguments],
            stdout=theirs,
            stderr=theirs,
            env=os.environ | {"TERM": "xterm", "NO_COLOR": ""},
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            **options,
        )
        os.close(theirs)

    def read(self, timeout=60):
        try:
            ready = select.select([self.screen], [], [], timeout)[0]
            return os.read(self.screen, 1 << 16) if ready else b""
        except OSError:  # the program has ended
            return b""

    def read_all(self):
        return b"".join(iter(self.read, b"")).decode()
