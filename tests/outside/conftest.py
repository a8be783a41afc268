"""The fixtures of the outside tests. CONTRIBUTING.md lists them."""

import contextlib
import os

import pytest

from harness import Listwatch, Reference, program, unique_name, wait_until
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
def server(start_server):
    """A listwatch of this test's own."""
    return start_server()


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
