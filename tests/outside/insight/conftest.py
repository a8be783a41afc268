import contextlib

import pytest

from harness import Etcd, Listwatch


@pytest.fixture(scope="package", params=["embedded", "etcd"])
def either(request, tmp_path_factory):
    """A listwatch on each store, which these tests share. Nobody compacts it."""
    folder = tmp_path_factory.mktemp(request.param)
    with contextlib.ExitStack() as parts:
        flags = []
        if request.param == "etcd":
            flags = ["--etcd", parts.enter_context(Etcd(folder / "etcd")).url]
        yield parts.enter_context(Listwatch(folder / "server", "--history-age", "0", *flags))


@pytest.fixture
def space(either):
    """The name of a new namespace in `either`."""
    return either.new_namespace()
