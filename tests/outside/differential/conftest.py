import pytest

from harness import Reference

from . import gadgets


@pytest.fixture(scope="session")
def _second_reference(tmp_path_factory):
    with Reference(tmp_path_factory.mktemp("second-reference")) as reference:
        yield reference


@pytest.fixture
def candidate(request):
    """The server that is compared with the reference."""
    checking_rows = request.config.getoption("--check-rows")
    return request.getfixturevalue("_second_reference" if checking_rows else "shared_server")


@pytest.fixture
def gadget_kind(reference, candidate):
    for cluster in (reference, candidate):
        gadgets.install(cluster)
