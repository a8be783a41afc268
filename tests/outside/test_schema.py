"""Random objects of every built-in kind get the same treatment from our codecs as from Go's."""

import json
import re
import subprocess

import pytest

from harness import go_program, program
from harness.seeds import SEEDS


def compare(topic):
    """Gives (the oracle's question, our reply) for every question on a topic."""
    oracle = [go_program("tools/schemagen/oracle"), topic, str(SEEDS[0])]
    questions = subprocess.run(oracle, stdout=subprocess.PIPE, check=True).stdout
    driver = [program("tests/unit/schema_driver"), topic]
    replies = subprocess.run(driver, input=questions, stdout=subprocess.PIPE, check=True).stdout
    pairs = list(zip(questions.splitlines(), replies.splitlines(), strict=True))
    assert len(pairs) > 1000
    # Go passes raw JSON on even when damage has made it invalid UTF-8.
    return [[json.loads(line.decode(errors="replace")) for line in pair] for pair in pairs]


def assert_same(ours, theirs, path):
    """Like ==, but it names the first difference, and True is not 1."""
    if isinstance(ours, dict) and isinstance(theirs, dict):
        for key in ours.keys() | theirs.keys():
            assert_same(ours.get(key, ...), theirs.get(key, ...), f"{path}.{key}")
    elif isinstance(ours, list) and isinstance(theirs, list) and len(ours) == len(theirs):
        for index, pair in enumerate(zip(ours, theirs, strict=True)):
            assert_same(*pair, f"{path}[{index}]")
    elif type(ours) is not type(theirs) or ours != theirs:
        pytest.fail(f"{path}: ours is {ours!r:.300}, Go's is {theirs!r:.300}")


@pytest.mark.parametrize("topic", ["normalize", "encode", "decode", "watch"])
def test_every_kind_agrees_with_go(topic):
    for question, reply in compare(topic):
        name = f"{question['apiVersion']} {question['kind']} {reply.get('error', '')}"
        assert_same(reply.get("answer"), question.get("answer"), name)


def test_damaged_protobuf_is_refused_or_read_as_go_reads_it():
    # What Go lets through although no encoder writes it.
    only_we_refuse = re.compile('appears twice|kind "" of|time is out of range|malformed or cut')
    for question, reply in compare("damage"):
        if not only_we_refuse.search(reply.get("error", "")):
            name = f"{question['kind']} {reply.get('error', '')}"
            assert_same(reply.get("answer"), question.get("answer"), name)


def test_quantities_agree_with_go():
    for question, reply in compare("quantity"):
        ours, theirs = reply.get("answer"), question.get("answer")
        if ours and theirs:
            ours = {key: ours[key] for key in theirs}
        assert_same(ours, theirs, question["input"])


def test_empty_values_come_back_as_after_a_trip_through_protobuf(cluster, namespace):
    head = {"metadata": {"name": "empty"}}
    roles = f"/apis/rbac.authorization.k8s.io/v1/namespaces/{namespace}/roles"
    role = cluster.api.create(roles, head | {"rules": []})
    assert role["rules"] is None
    assert cluster.api.get(f"{roles}/empty") == role

    secrets = f"/api/v1/namespaces/{namespace}/secrets"
    assert cluster.api.create(secrets, head | {"data": {"key": None}})["data"] == {"key": ""}
