"""Runs a command with KUBECONFIG naming a new kube-apiserver, and exits with its status."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import Reference
from harness.peers import PEERS, MissingPeer


def main(command: list[str]) -> int:
    with tempfile.TemporaryDirectory() as folder, Reference(Path(folder)) as reference:
        path = f"{PEERS / 'bin'}{os.pathsep}{os.environ['PATH']}"
        environment = os.environ | {"KUBECONFIG": str(reference.kubeconfig), "PATH": path}
        return subprocess.call(command, env=environment)


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]) if sys.argv[1:] else "usage: with_reference.py COMMAND...")
    except MissingPeer as reason:
        sys.exit(f"Missing peer {reason}")
