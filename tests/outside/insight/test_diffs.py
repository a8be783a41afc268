"""The diffs of `listwatch history` and `listwatch watch --diff`."""

import base64
import json

import pytest

from differential.definitions import CRDS, condition, crd
from harness import program, unique_name, wait_until

LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
NUMBERS = "".join(f"line {number}\n" for number in range(1, 21))
LONG = "a" * 200


def last_diff(lines):
    start = max(index for index, line in enumerate(lines) if "MODIFIED" in line)
    return [line[2:] for line in lines[start + 1 :] if "metadata.generation" not in line]


@pytest.fixture(scope="module")
def group(_session_server):
    """Its widgets take any content."""
    name = f"{unique_name()}.example.com"
    path = f"{CRDS}/{_session_server.api.create(CRDS, crd(group=name))['metadata']['name']}"
    wait_until(lambda: condition("Established")(_session_server.api.get(path)))
    yield name
    _session_server.api.delete(path)


def named(*names):
    return [{"name": name} for name in names]


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ({"a": 1, "b": 2}, {"b": "2", "c.d": {"e": True}},
         ["- x.a: 1", '~ x.b: 2 → "2"', '+ x["c.d"].e: true']),
        ({"a": 1}, [1], ['~ x: {"a":1} → [1]']),
        ({"a": []}, {"b": {}}, ["- x.a: []", "+ x.b: {}"]),
        (["a", "b", "c"], ["a", "new", "b", "c"], ['+ x[1]: "new"']),
        (["a", "a", "a"], ["a"], ['- x[1]: "a"', '- x[2]: "a"']),
        (named("a", "b"), [{"name": "new"}, {"name": "b", "n": 1}],
         ['- x[name=a]: {"name":"a"}', '+ x[name=new]: {"name":"new"}', "+ x[name=b].n: 1"]),
        (named("a", "b"), named("b", "a"),
         ['~ x (order): ["name=a","name=b"] → ["name=b","name=a"]']),
        (named("a", "a"), named("a", "b"), ['~ x[1].name: "a" → "b"']),
        (NUMBERS, NUMBERS.replace("line 3\n", "three\n").replace("line 15\n", ""),
         ["~ x:", "      line 2", "    - line 3", "    + three", "      line 4", "      ⋮",
          "      line 14", "    - line 15", "      line 16"]),
        ("a\nb", "a\nb\n", ["~ x:", '    - "a\\nb"', '    + "a\\nb\\n"']),
        (LONG + "é1", LONG + "è2", ["~ x:", f'    - …{"a" * 29}é1"', f'    + …{"a" * 29}è2"']),
    ],
    ids=["members", "types", "empties", "insertion", "repeats", "keys", "order", "no key", "lines",
         "last line break", "long"],
)  # fmt: skip
def test_a_diff_reads_well(shared_server, group, before, after, expected):
    widgets, name = f"/apis/{group}/v1/namespaces/default/widgets", unique_name()
    body = {"apiVersion": f"{group}/v1", "kind": "Widget", "metadata": {"name": name}, "x": before}
    shared_server.api.update(
        f"{widgets}/{name}", shared_server.api.create(widgets, body) | {"x": after}
    )
    result = shared_server.listwatch("history", f"widgets.{group}", name)
    assert last_diff(result.lines()) == expected


def test_a_built_in_list_goes_by_the_keys_of_its_schema(cluster, namespace):
    templates = f"/api/v1/namespaces/{namespace}/podtemplates"
    ports = [{"containerPort": 53, "protocol": "UDP"}, {"containerPort": 53, "protocol": "TCP"}]
    container = {"name": "dns", "image": "dns:1", "ports": ports}
    body = {"metadata": {"name": "a"}, "template": {"spec": {"containers": [container]}}}
    cluster.api.create(templates, body)
    with cluster.spawn(program(), "watch", "podtemplates", "--diff", "-n", namespace) as watch:
        watch.wait_for("ADDED")
        container["image"] = "dns:2"
        ports[1]["name"] = "zone"
        cluster.api.patch(f"{templates}/a", body)
        watch.wait_for("zone")
        assert watch.stop() == 0
    assert last_diff(watch.lines()) == [
        '~ template.spec.containers[name=dns].image: "dns:1" → "dns:2"',
        '+ template.spec.containers[name=dns].ports[containerPort=53,protocol=TCP].name: "zone"',
    ]


def secret(**values):
    annotations = {LAST_APPLIED: json.dumps({"stringData": values})}
    return {"metadata": {"name": "a", "annotations": annotations}, "stringData": values}


def write_secrets(cluster, namespace):
    secrets = f"/api/v1/namespaces/{namespace}/secrets"
    cluster.api.create(secrets, secret(kept="swordfish", old="swordfish", word="swordfish"))
    cluster.api.update(f"{secrets}/a", secret(kept="swordfish", new="hunter2", word="hunter2"))


def check_masks(masked, shown):
    assert last_diff(masked.lines()) == [
        "+ data.new: (masked)",
        "- data.old: (masked)",
        "~ data.word: (masked) → (masked)",
        f'~ metadata.annotations["{LAST_APPLIED}"]: (masked) → (masked)',
    ]
    for word in ("swordfish", "hunter2"):
        for form in (word, base64.b64encode(word.encode()).decode()):
            assert form not in masked.stdout
            assert form in shown.stdout


def test_a_watch_masks_secrets_unless_asked(cluster, namespace):
    cluster.api.create(f"/api/v1/namespaces/{namespace}/secrets", {"metadata": {"name": "first"}})
    command = [program(), "watch", "secrets", "--diff", "-n", namespace]
    with cluster.spawn(*command) as masked, cluster.spawn(*command, "--show-secrets") as shown:
        for watch in (masked, shown):
            watch.wait_for("first")
        write_secrets(cluster, namespace)
        for watch in (masked, shown):
            watch.wait_for("~ metadata.annotations")
            assert watch.stop() == 0
    check_masks(masked, shown)


def test_history_masks_secrets_unless_asked(either, space):
    write_secrets(either, space)
    command = ["history", "secret", "a", "-n", space]
    check_masks(either.listwatch(*command), either.listwatch(*command, "--show-secrets"))


def test_a_watch_shows_the_diffs_that_history_does(either, space):
    with either.spawn(program(), "watch", "ns", space, "--diff") as watch:
        watch.wait_for("ADDED")
        either.api.patch(f"/api/v1/namespaces/{space}", {"metadata": {"labels": {"tier": "web"}}})
        watch.wait_for("tier")
        assert watch.stop() == 0
    past = either.listwatch("history", "ns", space)
    assert last_diff(watch.lines()) == last_diff(past.lines()) == ['+ metadata.labels.tier: "web"']
