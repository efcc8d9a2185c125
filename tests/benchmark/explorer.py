"""The explorer in a pseudo-terminal, with the time at which each frame arrives."""
import contextlib
import fcntl
import os
import re
import select
import struct
import subprocess
import termios
import time
from pathlib import Path

ROWS, COLUMNS = 50, 160
# Every frame ends by hiding the cursor, or by showing it.
FRAME_END = re.compile(rb"\x1b\[\?25[lh]")
TOKEN = re.compile(r"\x1b\[(\d+);(\d+)H|\x1b\[[0-?]*[ -/]*[@-~]|([^\x1b]+)")
PATIENCE = 120
# The header once the plan is finished.
PLANNED = r"· (read \S+ .*ago|nothing read)"


class Explorer:
    def __init__(self, binary: str, root: Path) -> None:
        self.terminal, inside = os.openpty()
        fcntl.ioctl(inside, termios.TIOCSWINSZ, struct.pack("4H", ROWS, COLUMNS, 0, 0))
        self.cells = [[" "] * COLUMNS for _ in range(ROWS)]
        self.row = self.column = 0
        self.unread = b""
        env = {**os.environ, "TERM": "xterm-256color", "XDG_CONFIG_HOME": str(root / "no-settings")}
        env["XDG_STATE_HOME"] = str(root / "no-marks")
        self.started = self.read_at = time.perf_counter()
        self.process = subprocess.Popen([binary], cwd=root, env=env, stdin=inside, stdout=inside, stderr=inside,
                                        start_new_session=True)
        os.close(inside)

    def __enter__(self) -> "Explorer":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.terminate()
        with contextlib.suppress(OSError):
            while os.read(self.terminal, 1 << 16):
                pass
        self.process.wait()
        os.close(self.terminal)

    @property
    def text(self) -> str:
        return "\n".join("".join(row) for row in self.cells)

    def frame(self, patience: float) -> float | None:
        """Takes in the next frame, and gives the time at which its last byte came."""
        while not (end := FRAME_END.search(self.unread)):
            if not select.select([self.terminal], [], [], patience)[0]:
                return None
            self.unread += os.read(self.terminal, 1 << 20)
            self.read_at = time.perf_counter()
        drawn, self.unread = self.unread[:end.start()], self.unread[end.end():]
        for row, column, text in TOKEN.findall(drawn.decode()):
            if row:
                self.row, self.column = int(row) - 1, int(column) - 1
            self.cells[self.row][self.column:self.column + len(text)] = text
            self.column += len(text)
        return self.read_at

    def wait_for(self, *patterns: str) -> float:
        """The time of the next frame that has them all."""
        deadline = time.perf_counter() + PATIENCE
        while (arrived := self.frame(PATIENCE)) and arrived < deadline:
            if all(re.search(it, self.text) for it in patterns):
                return arrived
        raise SystemExit(f"the screen never showed {patterns}:\n{self.text}")

    def settle(self, quiet: float = 0.3) -> float:
        """Waits for a pause, and gives the time of the last frame."""
        while self.frame(quiet):
            pass
        return self.read_at

    def press(self, key: str) -> float:
        """The seconds until the next frame. One that is not yet read would be taken for it, so those go first."""
        self.settle(0)
        start = time.perf_counter()
        os.write(self.terminal, key.encode())
        return self.wait_for("") - start

    def save(self, file: Path, text: str, shows: str) -> float:
        """Saves as editors do, by renaming, and gives the seconds until the screen shows the result."""
        draft = file.with_name(".draft")
        draft.write_text(text)
        start = time.perf_counter()
        draft.replace(file)
        return self.wait_for(shows) - start
