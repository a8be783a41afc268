"""Puts the named peers (by default, all) into .peers/bin, unless one on PATH will do.

A peer that cannot be had is only reported: the tests that need it skip, and say why.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from harness.peers import PEERS, ROOT, MissingPeer, peer

KUBERNETES_SERVER = "kubernetes-server=1.34.3"
CONDA_PACKAGES = {
    "go": "go-nocgo=1.26",
    "helm": "kubernetes-helm=4",
    "kube-apiserver": KUBERNETES_SERVER,
    "kube-controller-manager": KUBERNETES_SERVER,
    "kube-scheduler": KUBERNETES_SERVER,
    "kubectl": "kubernetes-client=1.34.3",
}


def why_missing(name: str) -> str | None:
    try:
        peer(name)
    except MissingPeer as reason:
        return str(reason)
    return None


def install_from_conda_forge(names: list[str]) -> None:
    packages = sorted({CONDA_PACKAGES[name] for name in names})
    conda = next(filter(shutil.which, ("micromamba", "mamba", "conda")), None)
    if not conda:
        print(f"With micromamba, mamba or conda on PATH, this would install: {' '.join(packages)}")
        return

    prefix = PEERS / "conda"
    print(f"Installing from conda-forge into {prefix}: {' '.join(packages)}", flush=True)
    verb = "install" if (prefix / "conda-meta").is_dir() else "create"
    options = ["--yes", "--quiet", "--override-channels", "--channel=conda-forge"]
    if subprocess.call([conda, verb, f"--prefix={prefix}", *options, *packages]) != 0:
        return
    for name in names + (["gofmt"] if "go" in names else []):
        link = PEERS / "bin" / name
        link.unlink(missing_ok=True)
        link.symlink_to(f"../conda/bin/{name}")


def build_etcd() -> None:
    print(f"Building etcd from tools/etcd/go.mod into {PEERS / 'bin'}", flush=True)
    subprocess.call(
        [peer("go"), "build", "-o", PEERS / "bin/etcd", "go.etcd.io/etcd/server/v3"],
        cwd=ROOT / "tools/etcd",
    )


def unpack_debian_etcd() -> None:
    """Installing the package would start a service, so only its program is taken."""
    if not shutil.which("apt-get"):
        return
    print(f"Unpacking the program of apt's etcd-server into {PEERS / 'bin'}", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        download = ["apt-get", "download", "-qq", "etcd-server"]
        if subprocess.call(download, cwd=folder) != 0:  # the lists may be absent or old
            as_root = ["sudo"] if os.geteuid() != 0 and shutil.which("sudo") else []
            subprocess.call([*as_root, "apt-get", "update", "-qq"])
            subprocess.call(download, cwd=folder)
        for package in Path(folder).glob("*.deb"):
            subprocess.check_call(["dpkg-deb", "--extract", package, folder])
            shutil.copy(f"{folder}/usr/bin/etcd", PEERS / "bin/etcd-debian")


def warm_go_cache() -> None:
    """A first build takes minutes, which is more than the test that needs it may."""
    for module in ("tests/go", "tools/schemagen"):
        subprocess.call([peer("go"), "build", "-o", os.devnull, "./..."], cwd=ROOT / module)


def main() -> None:
    wanted = sys.argv[1:] or [*CONDA_PACKAGES, "etcd", "etcd-debian"]
    missing = [name for name in wanted if why_missing(name)]
    (PEERS / "bin").mkdir(parents=True, exist_ok=True)
    if packaged := [name for name in missing if name in CONDA_PACKAGES]:
        install_from_conda_forge(packaged)
    if "etcd" in missing and not why_missing("go"):
        build_etcd()
    if "etcd-debian" in missing:
        unpack_debian_etcd()
    if not sys.argv[1:] and not why_missing("go"):
        warm_go_cache()
    for reason in filter(None, map(why_missing, missing)):
        print(f"Missing peer {reason}")


if __name__ == "__main__":
    main()
