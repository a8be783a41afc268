import pytest

from harness import Reference


@pytest.fixture(scope="session")
def _second_reference(tmp_path_factory):
    with Reference(tmp_path_factory.mktemp("second-reference")) as reference:
        yield reference


@pytest.fixture
def candidate(request):
    """The server that is compared with the reference."""
    checking_rows = request.config.getoption("--check-rows")
    return request.getfixturevalue("_second_reference" if checking_rows else "shared_server")
