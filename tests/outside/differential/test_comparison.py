"""The comparison itself: blind to what servers may choose, and to nothing else."""

import uuid

import pytest

from .play import Answer, comparable
from .steps import get

UIDS = [str(uuid.uuid4()) for _ in range(3)]


def item(version, uid=0, **metadata):
    return {"metadata": {"name": "a", "uid": UIDS[uid], "resourceVersion": str(version)} | metadata}


def listed(version):
    return {"metadata": {"resourceVersion": str(version)}, "items": []}


def status(message="text", field="metadata.name"):
    causes = [{"reason": "FieldValueInvalid", "field": field, "message": message}]
    return {"kind": "Status", "message": message, "details": {"causes": causes}}


def seen(bodies):
    return comparable([get("/")] * len(bodies), [Answer(200, {}, body) for body in bodies], 0)


def test_other_numbers_and_words_are_alike():
    assert seen([item(5), item(6), listed(6), status("theirs")]) == seen(
        [item(70, uid=1), item(90, uid=1), listed(95), status("ours")]
    )


@pytest.mark.parametrize(
    ("expected", "actual"),
    [
        pytest.param(item(6), item(5), id="a version that stands still"),
        pytest.param(item(6), item(4), id="a version that falls"),
        pytest.param(item(6), item(6, uid=2), id="a uid that changes"),
        pytest.param(item(6), item(6, generation=1), id="an extra member"),
        pytest.param(listed(5), listed(4), id="a list behind a write"),
        pytest.param(status(), status(field="spec"), id="another cause"),
        pytest.param(status(), status(message=""), id="no message"),
    ],
)
def test_it_notices(expected, actual):
    assert seen([item(5), expected]) != seen([item(5), actual])
