"""`listwatch watchers`, and its route."""

import contextlib
import re

from harness import wait_until

from .words import change, configmaps, create, on_terminal, release, revision, stalled

ROUTE = "/listwatch/v1/watchers"


def entries(server, kind, namespace):
    found = server.api.get(ROUTE)[kind]
    return {entry["userAgent"]: entry for entry in found if entry["namespace"] == namespace}


def rows(server, namespace, *arguments):
    lines = server.listwatch("watchers", "-n", namespace, *arguments).lines()
    return [re.split(r"  +", line) for line in lines if namespace in line]


def test_it_lists_who_watches_what_for_as_long_as_they_do(either, space):
    selectors = {"labelSelector": "!tier", "fieldSelector": "metadata.name!=b"}
    agent = "kubelet/v1.34.3 (linux/amd64) kubernetes/df11db1"
    roles = f"/apis/rbac.authorization.k8s.io/v1/namespaces/{space}/roles"
    with (
        either.as_user("root").watch(configmaps(space), {"User-Agent": agent}, **selectors) as one,
        either.api.watch(roles, {"User-Agent": "auditor"}),
    ):
        for name in "bac":
            create(either, space, name)
        one.take(2)
        first, second = rows(either, space)
        assert first[:5] == [
            "configmaps",
            space,
            "!tier metadata.name!=b",
            "root",
            "kubelet/v1.34.3",
        ]
        assert first[6:] == ["2", "no"]
        assert second[:4] == ["roles.rbac.authorization.k8s.io", space, "admin", "auditor"]
        chosen = either.listwatch("watchers", "cm", "-n", space, "-ojson").json()["watchers"]
        assert [entry["userAgent"] for entry in chosen] == [agent]
    wait_until(lambda: not entries(either, "watchers", space))


def test_a_crowd_of_quiet_watches_takes_one_line_unless_they_are_asked_for(shared_server):
    space = shared_server.new_namespace()
    path = f"{configmaps(space)}?resourceVersion={revision(create(shared_server, space, 'first'))}"
    with contextlib.ExitStack() as watches:
        for _ in range(11):
            watches.enter_context(shared_server.api.watch(path, {"User-Agent": "gc"}))
        assert rows(shared_server, space) == []
        assert "11 watches of gc," in shared_server.listwatch("watchers", "-n", space).stdout
        assert len(rows(shared_server, space, "cm")) == 11
        create(shared_server, space, "a")
        assert len(rows(shared_server, space)) == 11


def test_it_counts_the_events_that_a_stalled_watcher_has_yet_to_get(either, space):
    start = revision(create(either, space, "a", filler="x" * 200_000))
    create(either, space, "unselected")
    path = f"{configmaps(space)}?watch=true&fieldSelector=metadata.name%3Da"
    with stalled(either, f"{path}&resourceVersion={start}") as wire:
        for number in range(20):
            change(either, space, "a", n=str(number))
            change(either, space, "unselected", n=str(number))
        entry = entries(either, "watchers", space)["sleeper"]
        assert (entry["state"], entry["behindIsLowerBound"]) == ("behind", False)
        assert entry["sent"] + entry["behindEvents"] == 20
        later = entries(either, "watchers", space)["sleeper"]
        assert 0 < entry["behindMicroseconds"] < later["behindMicroseconds"]
        assert re.fullmatch(
            rf"{entry['behindEvents']} events, [\d.]+\w+", rows(either, space)[0][-1]
        )

        release(wire)
        wire.pump(lambda: wire.stream.body.count(b"\n") == 20)
        entry = entries(either, "watchers", space)["sleeper"]
        assert (entry["state"], entry["sent"], entry["behindMicroseconds"]) == ("current", 20, 0)


def test_a_watcher_that_has_fallen_off_the_ring_is_at_least_that_far_behind(start_server):
    server = start_server("--in-memory", "--ring-size", "1")
    start = revision(create(server, "default", "a", filler="x" * 200_000))
    with stalled(server, f"{configmaps('default')}?watch=true&resourceVersion={start}"):
        for number in range(10):
            change(server, "default", "a", n=str(number))
        assert rows(server, "default")[0][-1].startswith("at least ")


def test_a_watcher_may_stall_among_its_initial_events(shared_server):
    space = shared_server.new_namespace()
    for name in "abcd":
        create(shared_server, space, name, filler="x" * 200_000)
    with stalled(shared_server, f"{configmaps(space)}?watch=true"):
        change(shared_server, space, "a", n="1")
        assert rows(shared_server, space)[0][-1].startswith("still listing; 1 event, ")


def test_it_points_out_polling_and_relisting_but_not_paging(either, space):
    path = configmaps(space)
    for number in range(7):
        create(either, space, f"item-{number}")

    def get(agent, target=path, **query):
        return either.api.request("GET", target, headers={"User-Agent": agent}, **query).json

    token = None
    while token := get("pager", limit=1, **{"continue": token})["metadata"].get("continue"):
        pass
    for _ in range(6):
        get("poller")
        get("waiter", f"{path}/absent")
        get("waiter", f"{path}/absent")
        listed = revision(get("relister"))
        either.api.watch(path, {"User-Agent": "relister"}, resourceVersion=listed).close()
        either.api.watch(path, {"User-Agent": "streamer"}).close()
        either.api.watch(path, {"User-Agent": "resumer"}, resourceVersion=listed).close()

    def habits():
        found = entries(either, "repeaters", space)
        return {agent: (entry["habit"], entry["requests"]) for agent, entry in found.items()}

    assert habits() == {
        "poller": ("polls", 6),
        "waiter": ("polls", 12),
        "relister": ("relists", 6),
        "streamer": ("relists", 6),
    }
    [waiter] = [row for row in rows(either, space) if "waiter" in row]
    assert waiter[0] == "configmaps/absent"
    assert waiter[-1].startswith("polls every ")


def test_a_user_agent_stays_text_on_a_terminal(shared_server):
    space = shared_server.new_namespace()
    agent = "a\tb\u009b2J".encode().decode("latin-1")
    selector = "metadata.name=\x1b[2J"
    with shared_server.api.watch(configmaps(space), {"User-Agent": agent}, fieldSelector=selector):
        shown = on_terminal(shared_server, "watchers", "cm", "-n", space)
    assert "a\\x09b\\u009b2J" in shown
    assert "metadata.name=\\x1b[2J" in shown
    assert all(line.isprintable() for line in re.sub(r"\x1b\[\d+m", "", shown).split("\r\n"))
