"""Objects that expire, and objects that are stored without effect."""

import pytest

from differential.kinds import KINDS
from harness import unique_name

UNENFORCED = {
    "MutatingWebhookConfiguration": {},
    "ValidatingWebhookConfiguration": {},
    "ValidatingAdmissionPolicy": {},
    "ValidatingAdmissionPolicyBinding": {},
    "ResourceQuota": {},
    "LimitRange": {},
    "FlowSchema": {},
    "PriorityLevelConfiguration": {},
    "ServiceCIDR": {},
    "Namespace": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}},
}


def warning_for(server, path, body):
    answer = server.api.request("POST", path, body, dryRun="All")
    assert answer.status == 201, answer.text
    return answer.headers["Warning"]


@pytest.mark.parametrize("kind", [k for k in KINDS if k.kind in UNENFORCED], ids=lambda k: k.kind)
def test_what_is_not_enforced_says_so(shared_server, kind):
    body = kind.object(name=unique_name("a"), **{"labels": None} | UNENFORCED[kind.kind])
    path = kind.collection.replace("<ns>", "default")
    assert "listwatch stores" in warning_for(shared_server, path, body)


def test_an_api_service_warns_only_if_it_has_a_service(shared_server):
    path = "/apis/apiregistration.k8s.io/v1/apiservices"
    spec = {
        "group": "example.com",
        "version": "v1",
        "groupPriorityMinimum": 1,
        "versionPriority": 1,
    }
    body = {"metadata": {"name": "v1.example.com"}, "spec": spec}
    assert warning_for(shared_server, path, body) is None
    spec["service"] = {"namespace": "default", "name": "a"}
    assert "does not pass requests" in warning_for(shared_server, path, body)


def test_events_expire_in_both_groups(start_server):
    server = start_server("--event-ttl", "1s")
    path = "/api/v1/namespaces/default/events"
    with server.api.watch("/apis/events.k8s.io/v1/events") as watch:
        server.api.create(path, {"metadata": {"name": "a"}, "message": "text"})
        seen = [(event["type"], event["object"]["note"]) for event in watch.take(2)]
    assert seen == [("ADDED", "text"), ("DELETED", "text")]
    assert server.api.get(path)["items"] == []
