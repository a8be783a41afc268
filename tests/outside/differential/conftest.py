import functools
import time
import zlib

import pytest

from harness import Etcd, Listwatch, Reference, wait_until

from . import gadgets

# One row in so many is played on etcd. Its name decides, so it is always the same rows.
ETCD_SHARE = 6


@pytest.fixture(scope="session")
def _second_reference(tmp_path_factory):
    with Reference(tmp_path_factory.mktemp("second-reference")) as reference:
        yield reference


@pytest.fixture(scope="session")
def _server_on_etcd(tmp_path_factory):
    """Rows compact it, so it does not use the shared etcd."""
    folder = tmp_path_factory.mktemp("on-etcd")
    with Etcd(folder / "etcd") as etcd, Listwatch(folder / "server", "--etcd", etcd.url) as server:
        yield server


@functools.cache
def aged(server: Listwatch) -> Listwatch:
    """Times are in whole seconds, and what a server made as it started must predate every row."""
    started = int(time.time())
    wait_until(lambda: int(time.time()) > started)
    return server


@pytest.fixture
def candidate(request):
    """The server that is compared with the reference."""
    if request.config.getoption("--check-rows"):
        return request.getfixturevalue("_second_reference")
    is_in_share = zlib.crc32(request.node.name.encode()) % ETCD_SHARE == 0
    is_on_etcd = is_in_share or request.config.getoption("--on-etcd")
    return aged(request.getfixturevalue("_server_on_etcd" if is_on_etcd else "shared_server"))


@pytest.fixture
def gadget_kind(reference, candidate):
    for cluster in (reference, candidate):
        gadgets.install(cluster)
