"""What is measured, and by how many times listwatch means to beat its peer."""

from dataclasses import dataclass

from .results import OURS, THEIRS, Figure, Results


@dataclass(frozen=True)
class Quantity:
    title: str
    unit: str
    target: float | None = None
    resolution: float = 0  # less than this counts as this much in a ratio

    def ratio(self, figure: Figure) -> float | None:
        """Of the medians. Above 1, listwatch is the better."""
        ours, theirs = figure.median(OURS), figure.median(THEIRS)
        if ours is None or theirs is None or self.unit == "%":
            return None
        ours, theirs = max(ours, self.resolution), max(theirs, self.resolution)
        return ours / theirs if self.unit == "/s" else theirs / ours


TARGETS = {
    "start": Quantity("start to ready, empty", "ms", 100),
    "idle_memory": Quantity("idle memory", "MiB", 20),
    "create_cpu": Quantity("CPU per create", "µs", 30),
    "patch_cpu": Quantity("CPU per patch", "µs", 40),
    "create_rate": Quantity("creates a second, 32 writers", "/s", 20),
    "event_p50": Quantity("write to event, p50", "ms", 5),
    "event_p99": Quantity("write to event, p99", "ms", 5),
    "delivery_cpu": Quantity("CPU per delivery, 1,000 watchers", "µs", 8),
    "kubelet_cpu": Quantity("CPU per patch, 2,000 per-node watchers", "µs", 30),
    "list_cpu": Quantity("CPU per list of 20,000 pods", "ms", 25),
    "lists_memory": Quantity("memory added by 20 concurrent lists", "MiB", 30, resolution=1),
    "stored_memory": Quantity("memory with 20,000 pods", "MiB", 8),
    "restart": Quantity("restart to a list of 20,000 pods", "ms", 20),
    "etcd_create_cpu": Quantity("CPU per create, both on etcd", "µs", 15),
    "sync_cpu": Quantity("informer sync of 20,000 pods: CPU", "ms", 5),
    "sync_memory": Quantity("informer sync of 20,000 pods: memory", "MiB", 3),
    "handler_cpu": Quantity("informer CPU per event", "µs", 5),
    "bind_rate": Quantity("pods bound a second, 1,000 nodes", "/s", 10),
}

DETAILS = {
    "sync_time": Quantity("making one write durable", "ms"),
    "sync_share": Quantity("the sync's share of write to event", "%"),
    "create_generator": Quantity("the generator's share of all CPU, creates", "%"),
    "delivery_generator": Quantity("the generator's share of all CPU, deliveries", "%"),
    "connection_cpu": Quantity("CPU to connect a per-node watcher", "µs"),
    "loaded_memory": Quantity("memory just after creating 20,000 pods", "MiB"),
    "stored_memory_and_file": Quantity("memory with them, plus the store's file", "MiB"),
    "etcd_total_cpu": Quantity("CPU per create, both on etcd, with etcd's", "µs"),
    "scheduler_cpu": Quantity("the scheduler's own CPU per pod", "µs"),
    "bind_server_cpu": Quantity("the server's CPU per pod created and bound", "µs"),
    "bind_generator": Quantity("the generator's share of all CPU, scheduling", "%"),
}

GROWTH = {
    "growth_create_cpu": Quantity("CPU per create", "µs"),
    "growth_create_rate": Quantity("creates a second", "/s"),
    "growth_patch_cpu": Quantity("CPU per patch", "µs"),
    "growth_list_cpu": Quantity("CPU per pod listed", "µs"),
    "growth_memory": Quantity("memory per pod", "KiB"),
    "growth_restart": Quantity("restart to a list, per pod", "µs"),
    "growth_delivery_cpu": Quantity("CPU per delivery", "µs"),
}

QUANTITIES = TARGETS | DETAILS | GROWTH

# For each rate: the generator's share of the CPU, and what to judge by if that is most of it.
STAND_INS = {
    "create_rate": ("create_generator", "create_cpu"),
    "bind_rate": ("bind_generator", "scheduler_cpu"),
}
BOTTLENECK_SHARE = 50


@dataclass(frozen=True)
class Verdict:
    ratio: float
    is_met: bool
    is_by_cpu: bool  # the generator was the bottleneck


def judge(results: Results, figure: Figure) -> Verdict | None:
    """None unless the figure has a target, and samples of both sides."""
    quantity = QUANTITIES[figure.quantity]
    ratio = quantity.ratio(figure)
    if ratio is None or quantity.target is None:
        return None
    if figure.quantity in STAND_INS:
        share, cpu = (results.figures[name, figure.variant] for name in STAND_INS[figure.quantity])
        cpu_ratio = QUANTITIES[cpu.quantity].ratio(cpu)
        if cpu_ratio and (share.median(OURS) or 0) > BOTTLENECK_SHARE:
            return Verdict(cpu_ratio, cpu_ratio >= quantity.target, is_by_cpu=True)
    return Verdict(ratio, ratio >= quantity.target, is_by_cpu=False)
