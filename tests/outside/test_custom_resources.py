"""What listwatch promises of custom resources beyond what the differential rows compare."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from differential.definitions import (
    CRDS,
    INTEGER,
    OPEN,
    STRING,
    TABLE,
    condition,
    crd,
    fields,
    keyed,
    list_of,
    version,
)
from harness import wait_until

GROUP = "shop.example.com"
CRD = f"{CRDS}/widgets.{GROUP}"
WIDGETS = f"/apis/{GROUP}/v1/namespaces/default/widgets"
WIDGETS_V2 = WIDGETS.replace("/v1/", "/v2/")
HOLD = {"finalizers": ["example.com/hold"]}
WRITERS = 4
WEBHOOK = {
    "strategy": "Webhook",
    "webhook": {
        "clientConfig": {"url": "https://hooks.example.com/convert"},
        "conversionReviewVersions": ["v1"],
    },
}


def define(server, *versions, **spec):
    return server.api.request("POST", CRDS, crd(*versions, group=GROUP, **spec))


def respecify(server, *versions):
    headers = {"Content-Type": "application/merge-patch+json"}
    return server.api.request("PATCH", CRD, {"spec": {"versions": list(versions)}}, headers)


def with_spec(**properties):
    return version(schema=fields(spec=fields(**properties)))


def widget(name, metadata=None, **spec):
    head = {"apiVersion": f"{GROUP}/v1", "kind": "Widget"}
    return head | {"metadata": {"name": name} | (metadata or {}), "spec": spec}


def status(server, path):
    return server.api.request("GET", path).status


def names(server):
    return [item["metadata"]["name"] for item in server.api.get(WIDGETS)["items"]]


def summary(events):
    return [(event["type"], event["object"]["metadata"]["name"]) for event in events]


def test_the_very_next_request_sees_a_definition(server):
    define(server, with_spec()).ok()
    assert condition("Established")(server.api.get(CRD))
    for number in range(20):
        respecify(server, with_spec(size=INTEGER | {"default": number})).ok()
        assert server.api.create(WIDGETS, widget(f"w{number}"))["spec"] == {"size": number}


def test_one_of_many_rivals_gets_a_name(server):
    def compete(number):
        define(server, kind=f"Rival{number}", names={"shortNames": ["prize"]}).ok()

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(compete, range(8)))
    assert sum(map(condition("Established"), server.api.get(CRDS)["items"])) == 1


def test_served_from_the_first_request_after_a_crash(server):
    define(server, with_spec(size=INTEGER | {"maximum": 3})).ok()
    made = server.api.create(WIDGETS, widget("a", size=1))
    before = server.api.get(CRD)
    server.kill()
    server.start()
    assert server.api.get(f"{WIDGETS}/a") == made
    assert server.api.request("POST", WIDGETS, widget("b", size=4)).status == 422
    assert server.api.get(CRD) == before


def test_a_restore_brings_back_the_definitions_of_its_time(server, tmp_path):
    define(server, with_spec(old=STRING)).ok()
    server.api.create(WIDGETS, widget("a", old="kept"))
    server.listwatch("store", "backup", tmp_path / "backup")
    respecify(server, with_spec(new=STRING)).ok()
    define(server, kind="Gadget").ok()

    for _ in ["changed since", "deleted since"]:
        server.listwatch("store", "restore", tmp_path / "backup", "--force")
        wait_until(lambda: status(server, f"/apis/{GROUP}/v1/gadgets") == 404)
        wait_until(lambda: status(server, f"{WIDGETS}/a") == 200)
        wait_until(lambda: server.api.get(f"{WIDGETS}/a")["spec"] == {"old": "kept"})
        server.api.delete(CRD)
        wait_until(lambda: status(server, CRD) == 404)


def test_deletion_ends_watches_after_their_events(server):
    define(server).ok()
    for name in "abc":
        server.api.create(WIDGETS, widget(name))
    with server.api.watch(WIDGETS) as watch:
        server.api.delete(CRD)
        assert summary(watch) == list(itertools.product(["ADDED", "DELETED"], "abc"))


def test_deletion_goes_on_after_a_crash(server):
    define(server).ok()
    server.api.create(WIDGETS, widget("held", HOLD))
    for number in range(100):
        server.api.create(WIDGETS, widget(f"w{number}"))
    server.api.delete(CRD)
    server.kill()
    server.start()
    assert server.api.request("POST", WIDGETS, widget("late")).status == 403
    wait_until(lambda: names(server) == ["held"])
    server.api.patch(f"{WIDGETS}/held", {"metadata": {"finalizers": None}})
    wait_until(lambda: status(server, CRD) == 404)


def test_no_object_outlives_its_definition(server):
    def create_until_refused(writer):
        for number in itertools.count():
            answer = server.api.request("POST", WIDGETS, widget(f"w{writer}-{number}"))
            if answer.status != 201:
                return answer.status

    for _ in range(5):
        define(server).ok()
        assert names(server) == []
        with ThreadPoolExecutor(WRITERS) as pool:
            refusals = pool.map(create_until_refused, range(WRITERS))
            wait_until(lambda: names(server))
            server.api.delete(CRD)
            assert set(refusals) <= {403, 404}
        wait_until(lambda: status(server, CRD) == 404)


def test_nothing_is_lost_while_a_definition_keeps_changing(server):
    def generation(number):
        extra = {f"field{number}": STRING}
        selectable = [{"jsonPath": f".spec.field{number}"}]
        return with_spec(count=INTEGER, **extra) | {"selectableFields": selectable}

    def write(writer):
        written = [server.api.create(WIDGETS, widget(f"w{writer}", count=0))]
        while not done.is_set():
            change = {"spec": {"count": len(written)}}
            written.append(server.api.patch(f"{WIDGETS}/w{writer}", change))
            assert server.api.get(f"{WIDGETS}/w{writer}") == written[-1]
        return written

    def follow(position):
        seen = []
        while True:
            with server.api.watch(WIDGETS, resourceVersion=position) as watch:
                for event in watch:
                    if event["object"]["metadata"]["name"] == "last":
                        return seen
                    seen.append(event["object"])
                    position = event["object"]["metadata"]["resourceVersion"]

    define(server, generation(0)).ok()
    done = threading.Event()
    with ThreadPoolExecutor(WRITERS + 1) as pool:
        following = pool.submit(follow, server.api.get(WIDGETS)["metadata"]["resourceVersion"])
        writing = pool.map(write, range(WRITERS))
        try:
            for number in range(1, 30):
                respecify(server, generation(number)).ok()
            done.set()
            written = list(itertools.chain(*writing))
        finally:
            done.set()
            server.api.create(WIDGETS, widget("last"))
        in_order = sorted(written, key=lambda item: int(item["metadata"]["resourceVersion"]))
        assert following.result() == in_order


def test_a_watch_ends_with_the_spec_and_not_before(server):
    define(server).ok()
    with server.api.watch(WIDGETS) as watch:
        server.api.patch(CRD, {"metadata": {"labels": {"a": "b"}}})
        server.api.create(WIDGETS, widget("before"))
        respecify(server, with_spec()).ok()
        assert summary(watch) == [("ADDED", "before")]


@pytest.mark.parametrize(
    ("members", "words"),
    [
        ({"schema": OPEN | {"x-kubernetes-validations": [{"rule": "false"}]}}, "CEL rules"),
        ({"additionalPrinterColumns": [STRING | {"name": "A", "jsonPath": ".a["}]}, "jsonPath"),
    ],
)
def test_what_has_no_effect_is_warned_of(server, members, words):
    assert words in define(server, version(**members)).headers["Warning"]
    assert words in respecify(server, version(**members), version("v2")).headers["Warning"]
    assert "Warning" not in respecify(server, version()).headers


def test_what_needs_a_conversion_webhook_is_refused(server):
    answer = define(server, version(), version("v2"), conversion=WEBHOOK)
    assert "conversion webhooks" in answer.headers["Warning"]
    server.api.create(WIDGETS, widget("a"))
    for method, path in [("GET", WIDGETS_V2), ("GET", f"{WIDGETS_V2}/a"), ("POST", WIDGETS_V2)]:
        answer = server.api.request(method, path)
        assert (answer.status, "conversion webhook" in answer.json["message"]) == (501, True)

    moved = [version(storage=False), version("v2", storage=True)]
    assert "conversion webhooks" in respecify(server, *moved).json["message"]

    # What a garbage collector does needs no conversion.
    metadata = {"Accept": "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"}
    assert len(server.api.request("GET", WIDGETS_V2, headers=metadata).ok()["items"]) == 1
    server.api.delete(f"{WIDGETS_V2}/a")
    respecify(server, *moved).ok()
    assert (status(server, WIDGETS), status(server, WIDGETS_V2)) == (501, 200)


def test_a_definition_cannot_replace_a_built_in_resource(server):
    body = crd(kind="Lease", group="coordination.k8s.io")
    body["metadata"]["annotations"] = {"api-approved.kubernetes.io": "unapproved"}
    leases = "/apis/coordination.k8s.io/v1/namespaces/default/leases"
    server.api.create(CRDS, body)
    server.api.create(leases, {"metadata": {"name": "a"}})
    server.api.delete(f"{CRDS}/leases.coordination.k8s.io")
    wait_until(lambda: not server.api.get(CRDS)["items"])
    assert status(server, f"{leases}/a") == 200


def test_defaults_cannot_fill_the_memory(server):
    item = fields(text=STRING | {"default": "x" * 100_000})
    define(server, with_spec(items=list_of(item))).ok()
    assert server.api.request("POST", WIDGETS, widget("a", items=[{}] * 100_000)).status == 413


@pytest.mark.parametrize(
    "keywords",
    [
        {"enum": [*map(str, range(5000)), "a" * 100]},
        {"anyOf": [{"minLength": n} for n in range(5000)]},
        {"not": {"allOf": [{"maxLength": n} for n in range(5000)]}},
    ],
    ids=["enum", "anyOf", "not"],
)
def test_validation_is_bounded(server, keywords):
    define(server, with_spec(items=list_of(STRING | keywords))).ok()
    server.api.create(WIDGETS, widget("a", items=["a" * 100]))
    answer = server.api.request("POST", WIDGETS, widget("b", items=["a" * 100] * 10_000))
    assert answer.status == 422
    assert "too costly to check" in answer.text


def test_many_keys_of_many_items_are_too_costly(server):
    keys = [f"k{n}" for n in range(3000)]
    item = fields(**dict.fromkeys(keys, STRING)) | {"required": keys}
    define(server, with_spec(items=keyed(item, *keys))).ok()
    answer = server.api.request("POST", WIDGETS, widget("a", items=[{}] * 100_000))
    assert answer.status == 422
    assert "too costly to check" in answer.text


def test_costly_columns_are_left_empty(server):
    paths = ["..a..a..a..a..b"] * 1000 + [".kind"]
    columns = [{"name": "C", "type": "string", "jsonPath": path} for path in paths]
    define(server, version(additionalPrinterColumns=columns)).ok()
    deep = {}
    for _ in range(200):
        deep = {"a": deep}
    server.api.create(WIDGETS, widget("a", **deep))
    table = server.api.request("GET", WIDGETS, headers=TABLE).ok()
    assert table["rows"][0]["cells"] == ["a", *[None] * 1000, "Widget"]


@pytest.mark.parametrize("steps", [498, 500_000])
def test_scaling_cannot_nest_an_object_too_deeply(server, steps):
    paths = {"specReplicasPath": ".spec" + ".a" * steps, "statusReplicasPath": ".status.a"}
    define(server, version(subresources={"scale": paths})).ok()
    created = server.api.create(WIDGETS, widget("a"))
    scale = {"apiVersion": "autoscaling/v1", "kind": "Scale", "metadata": {"name": "a"}}
    headers = {"Content-Type": "application/apply-patch+yaml"}
    refused = server.api.request(
        "PATCH", f"{WIDGETS}/a/scale", scale | {"spec": {"replicas": 2}}, headers, fieldManager="a"
    )
    assert (refused.status, "nested" in refused.text) == (400, True)
    assert server.api.get(f"{WIDGETS}/a") == created
