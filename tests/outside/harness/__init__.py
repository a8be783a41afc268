"""What the outside tests share. CONTRIBUTING.md shows how to use it."""

from .api import Api, Response, Watch
from .cluster import TOKENS, Cluster, unique_name
from .etcd import Etcd, EtcdCluster
from .peers import ROOT, go_program, peer, program
from .process import Process, free_port, run
from .reference import Reference
from .server import Listwatch
from .wait import wait_until

__all__ = [
    "ROOT",
    "TOKENS",
    "Api",
    "Cluster",
    "Etcd",
    "EtcdCluster",
    "Listwatch",
    "Process",
    "Reference",
    "Response",
    "Watch",
    "free_port",
    "go_program",
    "peer",
    "program",
    "run",
    "unique_name",
    "wait_until",
]
