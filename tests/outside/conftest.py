"""The fixtures of the outside tests. CONTRIBUTING.md lists them."""

import contextlib
import os

import pytest

from harness import Etcd, EtcdCluster, Listwatch, Reference, program, unique_name, wait_until
from harness.peers import MissingPeer


def pytest_addoption(parser):
    parser.addoption(
        "--no-skips",
        action="store_true",
        default=os.environ.get("CI") == "true",
        help="make any skip a failure (the default when CI=true)",
    )
    parser.addoption(
        "--check-rows",
        action="store_true",
        help="compare the reference with a second reference, to show that rows are repeatable",
    )
    parser.addoption(
        "--on-etcd",
        action="store_true",
        help="put `server` and every differential row on etcd, not only the usual share of rows",
    )


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """A missing peer skips the test, and under --no-skips a skip fails it."""
    report = yield
    if call.excinfo and call.excinfo.errisinstance(MissingPeer):
        report.outcome = "skipped"
        report.longrepr = (str(item.path), 1, str(call.excinfo.value))
    return _refuse_skip(report, item.config)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return _refuse_skip((yield), collector.config)


def _refuse_skip(report, config):
    if report.skipped and not hasattr(report, "wasxfail") and config.getoption("--no-skips"):
        report.outcome = "failed"
        report.longrepr = f"skips are not allowed: {report.longrepr[2]}"
    return report


@pytest.fixture
def start_server(tmp_path):
    """start_server(*flags, command="serve") gives a new listwatch, stopped after the test."""
    with contextlib.ExitStack() as servers:

        def start(*flags, **options):
            folder = tmp_path / unique_name("server")
            return servers.enter_context(Listwatch(folder, *flags, **options))

        yield start


@pytest.fixture
def server(request):
    """A listwatch of this test's own."""
    flags = request.getfixturevalue("etcd_flags") if request.config.getoption("--on-etcd") else []
    return request.getfixturevalue("start_server")(*flags)


@pytest.fixture
def etcd(tmp_path):
    """A one-member etcd of this test's own. Name it before `start_server`, so that it ends last."""
    with Etcd(tmp_path / "etcd") as etcd:
        yield etcd


@pytest.fixture
def etcd_cluster(tmp_path):
    """The same with three members."""
    with EtcdCluster(tmp_path / "etcd-cluster") as cluster:
        yield cluster


@pytest.fixture(scope="session")
def shared_etcd(tmp_path_factory):
    """An etcd that tests share. Its revision and its compaction are common to all prefixes."""
    with Etcd(tmp_path_factory.mktemp("etcd") / "data") as etcd:
        yield etcd


@pytest.fixture
def etcd_flags(shared_etcd):
    """Flags for a new, empty store in the shared etcd. Servers that get them are replicas."""
    return ["--etcd", shared_etcd.url, "--etcd-prefix", f"/{unique_name('registry')}"]


@pytest.fixture(params=["embedded", "etcd"])
def any_store_flags(request):
    """Runs the test twice: with flags for the embedded store, and with `etcd_flags`."""
    return request.getfixturevalue("etcd_flags") if request.param == "etcd" else []


@pytest.fixture
def any_store_server(any_store_flags, start_server):
    """Runs the test twice, with a listwatch of its own on each store."""
    return start_server(*any_store_flags)


@pytest.fixture(scope="session")
def _session_server(tmp_path_factory):
    with Listwatch(tmp_path_factory.mktemp("listwatch")) as server:
        yield server


@pytest.fixture
def shared_server(_session_server):
    """A listwatch that tests share. If it dies, only the test that was using it fails."""
    if not _session_server.running:
        _session_server.start()
    yield _session_server
    _session_server.check_alive()


@pytest.fixture(scope="session")
def reference(tmp_path_factory):
    """A kube-apiserver that tests share."""
    with Reference(tmp_path_factory.mktemp("reference")) as reference:
        yield reference


@pytest.fixture(params=["shared_server", "reference"], ids=["listwatch", "reference"])
def cluster(request):
    """Runs the test twice: on the shared listwatch, and on the reference."""
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def living_listwatch(tmp_path_factory):
    """A `listwatch up` that tests share."""
    with Listwatch(tmp_path_factory.mktemp("up"), "--in-memory", command="up") as server:
        yield server


@pytest.fixture(scope="session")
def living_reference(tmp_path_factory):
    """A kube-apiserver with our scheduler, controllers and three simulated nodes."""
    with (
        Reference(tmp_path_factory.mktemp("living")) as reference,
        reference.spawn(program(), "scheduler") as scheduler,
        reference.spawn(program(), "controllers", "--nodes=3") as controllers,
    ):
        wait_until(lambda: len(reference.api.get("/api/v1/nodes")["items"]) == 3, "three nodes")
        yield reference
        assert scheduler.stop() == 0, scheduler
        assert controllers.stop() == 0, controllers


@pytest.fixture(params=["living_listwatch", "living_reference"], ids=["listwatch", "reference"])
def living(request):
    """Runs the test twice, on each of those. Leave the nodes as they were."""
    return request.getfixturevalue(request.param)


@pytest.fixture
def namespace(cluster):
    """The name of a new namespace in `cluster`."""
    return cluster.new_namespace()
