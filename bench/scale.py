"""Takes many pods to Running on many simulated nodes under `listwatch up`, and checks them."""

import argparse
import os
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from harness import Listwatch

DEPLOYMENTS = "/apis/apps/v1/namespaces/default/deployments"
PODS_PER_NODE = 110
STALL_SECONDS = 120


def deployment(number: int, replicas: int) -> dict[str, Any]:
    labels = {"app": f"app-{number}"}
    container = {
        "name": "main",
        "image": "example.com/app:1",
        "resources": {"requests": {"cpu": "250m", "memory": "512Mi"}},
    }
    template = {"metadata": {"labels": labels}, "spec": {"containers": [container]}}
    spec = {"replicas": replicas, "selector": {"matchLabels": labels}, "template": template}
    return {"metadata": {"name": labels["app"]}, "spec": spec}


def each(server: Listwatch, path: str) -> Iterator[Any]:
    page = server.api.get(path, limit=1000)
    yield from page["items"]
    while token := page["metadata"].get("continue"):
        page = server.api.get(path, limit=1000, **{"continue": token})
        yield from page["items"]


def count_up(server: Listwatch, what: str, goal: int, count: Callable[[], int]) -> None:
    """Prints progress until `count` reaches `goal`, and gives up once it stands still."""
    best = 0
    advanced = printed = time.monotonic()
    while (reached := count()) < goal:
        now = time.monotonic()
        if reached > best:
            best, advanced = reached, now
        if now - advanced > STALL_SECONDS:
            sys.exit(f"stuck at {reached:,} of {goal:,} {what}:\n{server.log[-4000:]}")
        if now - printed >= 2:
            printed = now
            print(f"  {reached:,} of {goal:,} {what}", flush=True)
        time.sleep(0.25)


def cpu_seconds(pid: int) -> float:
    after_name = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    user, system = after_name[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def peak_mebibytes(pid: int) -> float:
    return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


def find_faults(server: Listwatch, wanted: int) -> Iterator[str]:
    loads = Counter({node["metadata"]["name"]: 0 for node in each(server, "/api/v1/nodes")})
    addresses = set()
    for pod in each(server, "/api/v1/pods"):
        status, node = pod["status"], pod["spec"].get("nodeName")
        conditions = {item["type"]: item["status"] for item in status.get("conditions", [])}
        if status["phase"] != "Running" or conditions.get("Ready") != "True" or node not in loads:
            yield f"{pod['metadata']['name']} is not running and ready on a node"
        addresses.add(status.get("podIP"))
        loads[node] += 1
    if not loads.total() == len(addresses) == wanted:
        yield f"there are {loads.total():,} pods with {len(addresses):,} addresses"
    if max(loads.values()) > PODS_PER_NODE:
        yield f"a node has {max(loads.values())} pods"
    print(f"each node has {min(loads.values())} to {max(loads.values())} pods")


def run(server: Listwatch, nodes: int, pods: int, deployments: int) -> list[str]:
    def ready_nodes() -> int:
        return sum(not node["spec"].get("taints") for node in each(server, "/api/v1/nodes"))

    def ready_pods() -> int:
        return sum(item["status"].get("readyReplicas", 0) for item in each(server, DEPLOYMENTS))

    began = time.monotonic()
    count_up(server, "nodes are ready", nodes, ready_nodes)
    print(f"{nodes:,} nodes ready in {time.monotonic() - began:.1f} s", flush=True)

    began = time.monotonic()
    for number in range(deployments):
        server.api.create(DEPLOYMENTS, deployment(number, len(range(number, pods, deployments))))
    count_up(server, "pods are ready", pods, ready_pods)
    print(f"{pods:,} pods running and ready in {time.monotonic() - began:.1f} s")
    print(f"CPU time since the start: {cpu_seconds(server.process.pid):.1f} s")
    print(f"peak memory: {peak_mebibytes(server.process.pid):.0f} MiB", flush=True)
    return list(find_faults(server, pods))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=1000)
    parser.add_argument("--pods", type=int, default=30_000)
    parser.add_argument("--deployments", type=int, default=30, help="that share the pods")
    parser.add_argument("--in-memory", action="store_true", help="by default, writes are synced")
    options = parser.parse_args()
    if min(options.nodes, options.pods, options.deployments) < 1:
        parser.error("each count must be at least 1")
    if options.pods > options.nodes * PODS_PER_NODE:
        parser.error(f"a node holds at most {PODS_PER_NODE} pods")

    flags = [f"--nodes={options.nodes}", *(["--in-memory"] if options.in_memory else [])]
    with (
        tempfile.TemporaryDirectory() as folder,
        Listwatch(Path(folder), *flags, command="up") as server,
    ):
        faults = run(server, options.nodes, options.pods, options.deployments)
    print("\n".join(faults[:20]) or "all is as it should be")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
