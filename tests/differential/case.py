"""A case file: its headers, its files, and the folder that keeps its reference answers."""

import contextlib
import fnmatch
import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

import cloud

FLAGS = {
    "normal": [],
    "refresh-only": ["-refresh-only"],
    "no-refresh": ["-refresh=false"],
    "destroy": ["-destroy"],
    "destroy-no-refresh": ["-destroy", "-refresh=false"],
}
DEFAULT_MODES = ["normal", "refresh-only", "no-refresh", "destroy"]
TOOLS = ["terraform", "tofu"]


@dataclass
class Case:
    name: str
    header: dict[str, str]
    files: dict[str, str]
    # The `-- expect --` section, which only the cases of tests/answers have.
    expect: str
    home: Path

    @classmethod
    def read(cls, path: Path) -> "Case":
        """The reference answers depend on the tool, its version and all the text before `-- expect --`."""
        text, _, expect = path.read_bytes().decode().partition("-- expect --\n")
        head, *rest = re.split(r"^-- (\S+) --\n", text, flags=re.M)
        header = dict(re.findall(r"^(args|env|modes|fails|says|cloud|live|tool): *(.*)$", head, flags=re.M))
        tool = header.setdefault("tool", "terraform")
        digest = hashlib.sha256(text.encode()).hexdigest()[:10]
        home = Path(os.environ["TFLAB"], "cases", f"{tool}-{version_of(tool)}", f"{path.stem}-{digest}")
        return cls(path.stem, header, dict(zip(rest[::2], rest[1::2], strict=True)), expect, home)

    def words(self, key: str) -> list[str]:
        return shlex.split(self.header.get(key, ""))

    @property
    def modes(self) -> list[str]:
        return [mode for mode in self.words("modes") or DEFAULT_MODES if mode != "none"]

    @property
    def tool(self) -> str:
        return self.header["tool"]

    @property
    def env(self) -> dict[str, str]:
        return {**os.environ, **dict(pair.split("=", 1) for pair in self.words("env"))}

    @property
    def root(self) -> Path:
        return self.home / "root"

    def lay_out(self, prefix: str) -> list[Path]:
        written = []
        for name, body in self.files.items():
            if name.startswith(prefix):
                written.append(self.root / name.removeprefix(prefix))
                written[-1].parent.mkdir(parents=True, exist_ok=True)
                written[-1].write_bytes(body.encode())
        return written

    def replay(self) -> contextlib.AbstractContextManager[cloud.Proxy | None]:
        return cloud.replay(self.home / "cloud.json") if "cloud" in self.header else contextlib.nullcontext()


def select(folders: list[Path], globs: list[str]) -> list[Case]:
    """The cases in these folders whose names match one of the globs, or all of them if there is no glob."""
    paths = [path for folder in folders for path in sorted(folder.glob("*.txtar"))]
    return [Case.read(path) for path in paths if any(fnmatch.fnmatch(path.stem, glob) for glob in globs or ["*"])]


@functools.cache
def version_of(tool: str) -> str:
    printed = subprocess.run([tool, "version", "-json"], cwd="/", capture_output=True, check=True).stdout
    return json.loads(printed)["terraform_version"]
