"""Finds the programs that tests run: ours, and the real peers that they are checked against."""

import functools
import os
import re
import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
PEERS = Path(os.environ.get("LISTWATCH_PEERS") or ROOT / ".peers").resolve()

# For each peer: the arguments that print its version, and the versions that will do.
VERSIONS = {
    "etcd": (["--version"], r"etcd Version: 3\.[6-9]\."),
    "go": (["version"], r"go1\.(2[6-9]|[3-9]\d)"),
    "helm": (["version", "--short"], r"v4\."),
    "kube-apiserver": (["--version"], r"v1\.34\."),
    "kube-controller-manager": (["--version"], r"v1\.34\."),
    "kube-scheduler": (["--version"], r"v1\.34\."),
    "kubectl": (["version", "--client"], r"v1\.34\."),
}


class MissingPeer(Exception):
    """Skips the test that needed the peer (see conftest.py)."""


def program(name: str = "listwatch") -> Path:
    """The program under test ($LISTWATCH), or another one by its path in the same build folder."""
    listwatch = Path(os.environ.get("LISTWATCH") or ROOT / "build/asan/listwatch").resolve()
    path = listwatch if name == "listwatch" else listwatch.parent / name
    if not path.is_file():
        raise FileNotFoundError(f"{path} is not built: run `make test`, or set LISTWATCH")
    return path


@functools.cache
def _will_do(name: str, path: str) -> bool:
    if name not in VERSIONS:
        return True
    arguments, pattern = VERSIONS[name]
    answer = subprocess.run([path, *arguments], capture_output=True, text=True, check=False)
    return re.search(pattern, answer.stdout) is not None


def peer(name: str) -> Path:
    """The first `name` of the right version on PATH or in .peers/bin."""
    found = [path for path in (shutil.which(name), shutil.which(name, path=PEERS / "bin")) if path]
    for path in found:
        if _will_do(name, path):
            return Path(path)
    if found:
        raise MissingPeer(f"{name}: the version of {found[0]} does not match {VERSIONS[name][1]}")
    raise MissingPeer(f"{name}: neither on PATH nor in {PEERS / 'bin'}")


@functools.cache
def go_program(folder: str) -> Path:
    """Builds the Go main package in `folder` (from the repository's root), once a run."""
    output = ROOT / "build/go" / folder.replace("/", "-")
    # Parallel test processes may build the same program, so each puts its own in place.
    draft = output.with_name(f"{output.name}.{os.getpid()}")
    subprocess.run([peer("go"), "build", "-o", draft, "."], cwd=ROOT / folder, check=True)
    return draft.replace(output)
