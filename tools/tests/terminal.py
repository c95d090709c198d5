# SPDX-License-Identifier: GPL-2.0
"""A pseudo-terminal for the tool to draw on."""

import os
import re
import select
import signal
import termios

from .support import eventually

HOME = "\x1b[H"
LEAVE = "\x1b[?1049l"


class Terminal:
    def __init__(self, test, columns, rows, *arguments):
        self.master, self.slave = os.openpty()
        test.addCleanup(os.close, self.master)
        test.addCleanup(os.close, self.slave)
        termios.tcsetwinsize(self.slave, (rows, columns))
        test.environment["TERM"] = "xterm"
        self.received = b""
        self.process = test.start("numahome", *arguments, stdin=self.slave, stdout=self.slave)

    def text(self):
        while select.select([self.master], [], [], 0)[0]:
            self.received += os.read(self.master, 65536)
        return self.received.decode(errors="ignore")

    def screen(self):
        """The lines of the latest frame that is known to be complete."""
        frames = self.text().split(HOME)[1:-1] or [""]
        return re.sub(r"\x1b\[[0-9;?]*[a-zA-Z]", "", frames[-1]).split("\r\n")

    def wait_for(self, pattern):
        def matching():
            lines = self.screen()
            return re.search(pattern, "\n".join(lines), re.MULTILINE) and lines

        return eventually(matching, f"{pattern} on the screen")

    def resize(self, columns, rows):
        termios.tcsetwinsize(self.slave, (rows, columns))
        self.process.send_signal(signal.SIGWINCH)

    def press(self, keys):
        os.write(self.master, keys.encode())

    def wait(self):
        eventually(lambda: self.text() and self.process.poll() is not None, "the tool to end")
        return self.process.returncode

    def is_restored(self):
        return self.text().endswith(LEAVE) and bool(termios.tcgetattr(self.slave)[3] & termios.ECHO)
