"""The library's client against scripted servers and proxies: what goes wrong on a connection."""

import base64
import contextlib
import json
import random
import shutil
import socket
from urllib.parse import parse_qs, urlsplit

import pytest

from harness import free_port, wait_until
from harness.library import Library
from harness.scripted import Authority, Proxy, Scripted

GET = {"resource": "v1/pods", "key": "a"}
WRITE = {"resource": "v1/pods", "object": {"metadata": {"name": "a"}}}
OK = {"ok": True}
INTERNAL_ERROR, REFUSED_STREAM = 2, 7
EXEC_VERSION = "client.authentication.k8s.io/v1"

both_protocols = pytest.mark.parametrize("mock", ["h2", "http/1.1"], indirect=True)


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("authority"))


@pytest.fixture(scope="module")
def stranger(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("stranger"))


@pytest.fixture
def mock(request, authority):
    with contextlib.closing(Scripted(authority, getattr(request, "param", "h2"))) as server:
        yield server


@pytest.fixture
def connect(mock, tmp_path):
    """connect(cluster, user, env, **options) gives a library whose client is aimed at `mock`."""
    with contextlib.ExitStack() as stack:

        def start(cluster=None, user=None, env=None, **options):
            library = stack.enter_context(Library(env))
            library.connect(kubeconfig=mock.kubeconfig(tmp_path, cluster, user), **options)
            return library

        yield start


def refuse(code, headers=None, **status):
    return lambda call: call.reply({"kind": "Status"} | status, code, headers)


def cut(call):
    call.link.is_cut = True


def hang(call):
    pass


def stream(*pieces):
    def step(call):
        call.begin()
        call.pieces += pieces

    return step


def event(name, type="ADDED", **fields):
    return json.dumps({"type": type, "object": {"name": name} | fields}).encode() + b"\n"


def bytewise(data):
    return [data[i : i + 1] for i in range(len(data))]


# Sharing connections.


def test_threads_share_one_http2_connection(mock, connect):
    answers = connect().together([{"verb": "get"} | GET] * 30)
    assert [answer["result"] for answer in answers] == [OK] * 30
    assert mock.connections == 1


def test_more_connections_open_at_the_stream_limit(mock, connect):
    mock.most_streams = 2
    mock.script = [stream(event(str(i))) for i in range(5)]
    library = connect()
    for i in range(5):
        library.watch_open("pods", id=i)
    assert library.get(**GET) == OK
    assert [library.watch_next(id=i)["object"]["name"] for i in range(5)] == list("01234")
    assert mock.connections == 3


@pytest.mark.parametrize("mock", ["http/1.1"], indirect=True)
def test_http1_reuses_idle_connections_and_adds_busy_ones(mock, connect):
    library = connect()
    assert [library.get(**GET), library.create(**WRITE), mock.connections] == [OK, OK, 1]
    mock.script = [stream()]
    library.watch_open("pods")
    assert [library.get(**GET), mock.connections] == [OK, 2]
    assert all("result" in answer for answer in library.together([{"verb": "get"} | GET] * 20))


@both_protocols
def test_a_stalled_reader_holds_back_only_its_own_stream(mock, connect):
    count = 400
    mock.script = [stream(*[event(str(i), filler="x" * 100_000) for i in range(count)], None)]
    library = connect()
    library.watch_open("pods")
    wait_until(lambda: len(mock.calls[0].pieces) < count - 5)
    for _ in range(30):
        assert library.get(**GET) == OK
    assert len(mock.calls[0].pieces) > count / 2
    received = [int(library.watch_next()["object"]["name"]) for _ in range(40)]
    assert received == list(range(40))
    library.watch_free()
    wait_until(lambda: mock.calls[0].is_canceled)


@both_protocols
def test_large_bodies_stream_both_ways(mock, connect):
    mock.otherwise = lambda call: call.reply(bytes(call.body))
    body = "".join(f"{i:9}\n" for i in range(150_000))
    assert connect().rest(method="PUT", path="/echo", body=body)["text"] == body


# Bytes in any pieces.


@both_protocols
def test_events_and_items_may_be_split_at_every_byte(mock, connect):
    names = ['a"}{\\', "\\\\", "é\n]"]
    page = {"items": [{"name": name, "kind": "K"} for name in names], "n": -1.5, "z": None}
    page["metadata"] = {"resourceVersion": "7"}
    pretty = json.dumps(page, indent=0).encode()
    mock.script = [stream(*bytewise(b"".join(map(event, names))), None), stream()]
    library = connect()
    library.watch_open("pods")
    assert [each["object"]["name"] for each in iter(library.watch_next, None)] == names

    # Here a context ends in each pause, which must lose nothing.
    library.list_open("pods")
    items = []
    for piece in bytewise(pretty):
        mock.calls[1].pieces.append(piece)
        [answer] = library.together([{"verb": "list_next", "timeout_ms": 3}])
        items += [answer["result"]] if "result" in answer else []
    mock.calls[1].pieces.append(None)
    assert [*items, *iter(library.list_next, None)] == page["items"]
    assert library.list_version() == "7"


def test_a_body_cut_at_any_byte_is_never_taken_for_whole(mock, connect):
    page = b'{"metadata":{},"items":[{"a":1},{"a":2}]}'
    library = connect()
    for length in range(len(page)):
        mock.script = [stream(page[:length] or b" ", None)]
        library.list_open("pods")
        while "error" not in (answer := library.together([{"verb": "list_next"}])[0]):
            assert "result" in answer
        assert library.fails("list_next").reason == "Connection"
    for length in range(1, len(event("a")) - 1):
        mock.script = [stream(event("a")[:length], None)]
        library.watch_open("pods")
        assert library.fails("watch_next").reason == "Connection"


@pytest.mark.parametrize(
    "body", [b"<html>", b"[]", b"{}", b'{"items":[1]}', b'{"items":[{},]}', b'{"items":[{]]}']
)
def test_nonsense_is_refused(mock, connect, body):
    mock.otherwise = lambda call: call.reply(body + b"\n")
    library = connect()
    with pytest.raises(Exception, match="BadInput"):
        library.items("pods")
    library.watch_open("pods")
    assert library.fails("watch_next").reason == "BadInput"


def test_expiry_is_a_410_in_a_watch_and_between_pages(mock, connect):
    first = {"metadata": {"continue": "a&b=", "resourceVersion": "9"}, "items": [{}]}
    mock.script = [
        stream(event("a"), event("", "ERROR", code=410, reason="Expired"), event("b")),
        lambda call: call.reply(first),
        refuse(410, reason="Expired"),
    ]
    library = connect()
    library.watch_open("pods")
    assert library.watch_next()["object"] == {"name": "a"}
    assert [library.fails("watch_next").code for _ in range(2)] == [410, 410]
    library.list_open("pods", version="5", labels="a=b")
    assert library.list_next() == {"apiVersion": "v1", "kind": "Pod"}
    assert library.fails("list_next").code == 410
    query = parse_qs(urlsplit(mock.calls[2].path).query)
    assert query == {"continue": ["a&b="], "labelSelector": ["a=b"], "limit": ["500"]}


# Broken connections, and what may be sent again.


@both_protocols
def test_a_cut_read_is_retried_but_a_cut_write_is_not(mock, connect):
    def cut_in_body(call):
        stream(b'{"ok"')(call)
        cut(call)

    library = connect()
    mock.script = [cut, cut_in_body]
    assert library.get(**GET) == OK
    for step in cut, cut_in_body:
        mock.script, mock.calls = [step], []
        error = library.fails("create", **WRITE)
        assert (error.reason, error.is_unknown, len(mock.calls)) == ("Connection", True, 1)
        [write] = library.last["writes"]
        assert (write["outcome"], write["key"]) == ("unknown", "default/a")


def test_a_write_that_the_server_never_saw_is_retried(mock, connect):
    library = connect()
    mock.script = [
        stream(event("a")),
        lambda call: call.link.reset(call, REFUSED_STREAM),
        lambda call: call.link.go_away(last_stream=1),
    ]
    library.watch_open("pods")
    assert [library.create(**WRITE), len(mock.calls), mock.connections] == [OK, 4, 2]
    mock.calls[0].pieces.append(event("b"))
    assert [library.watch_next()["object"]["name"] for _ in range(2)] == ["a", "b"]

    mock.script = [lambda call: call.link.reset(call, INTERNAL_ERROR)]
    assert library.fails("create", **WRITE).is_unknown


@both_protocols
def test_under_cuts_and_deadlines_no_write_is_doubled_or_misreported(mock, connect):
    chance = random.Random(1)

    def echo(call):
        call.reply(bytes(call.body))

    mock.otherwise = lambda call: chance.choice([echo] * 12 + [hang, cut])(call)
    library = connect()
    for batch in range(15):
        names = [f"n{batch}-{i}" for i in range(12)]
        commands = [
            {"verb": "create", "resource": "pods", "object": {"metadata": {"name": name}}}
            | {"timeout_ms": chance.choice([1, 3, 10, 60])}
            for name in names
        ]
        answers = library.together(commands)
        seen = [json.loads(call.body)["metadata"]["name"] for call in list(mock.calls)]
        assert len(seen) == len(set(seen))
        for name, answer in zip(names, answers, strict=True):
            if "result" in answer:
                assert answer["result"]["metadata"]["name"] == name
            else:
                assert answer["error"]["is_unknown"] or name not in seen
    mock.otherwise = echo
    assert wait_until(lambda: library.together([{"verb": "create"} | WRITE])[0].get("result"))


def test_pings_keep_a_quiet_connection_and_end_a_dead_one(mock, connect):
    library = connect(health_check_ms=400)
    mock.script = [stream()]
    library.watch_open("pods")
    wait_until(lambda: mock.calls[0].link.pings >= 2)
    assert library.fails("watch_next", timeout_ms=1).reason == "DeadlineExceeded"
    mock.calls[0].link.is_silent = True
    assert "silent" in library.fails("watch_next").message
    assert [library.get(**GET), mock.connections] == [OK, 2]


@pytest.mark.parametrize("mock", ["http/1.1"], indirect=True)
def test_a_watch_that_outlives_its_timeout_is_given_up(mock, connect):
    library = connect(health_check_ms=50)
    mock.script = [stream()]
    library.watch_open("pods", timeout_seconds=1)
    assert library.fails("watch_next").reason == "Connection"


@both_protocols
def test_a_deadline_cancels_the_request(mock, connect):
    library = connect()
    library.get(**GET)
    mock.script = [hang]
    error = library.fails("create", **WRITE, timeout_ms=300)
    assert (error.reason, error.is_unknown) == ("DeadlineExceeded", True)
    wait_until(lambda: mock.calls[1:] and mock.calls[1].is_canceled)
    assert not library.fails("create", **WRITE, timeout_ms=0).is_unknown
    assert [library.get(**GET), len(mock.calls)] == [OK, 3]


def test_a_write_without_a_connection_has_not_happened(connect):
    error = connect({"server": f"https://127.0.0.1:{free_port()}"}).fails("create", **WRITE)
    assert (error.reason, error.is_unknown) == ("Connection", False)
    assert "cannot connect to https://127.0.0.1" in error.message and "refused" in error.message
    with socket.create_server(("127.0.0.1", 0)) as mute:
        library = connect({"server": f"https://127.0.0.1:{mute.getsockname()[1]}"})
        error = library.fails("create", **WRITE, timeout_ms=100)
        assert (error.reason, error.is_unknown) == ("DeadlineExceeded", False)


def test_retry_after_is_obeyed_where_that_is_safe(mock, connect):
    at_once = {"retry-after": "0"}
    too_large = {"causes": [{"reason": "ResourceVersionTooLarge"}]}
    library = connect(retries=2)
    mock.script = [refuse(429, at_once), refuse(503, at_once)]
    assert library.get(**GET) == OK
    mock.script = [refuse(429, at_once)]
    assert library.create(**WRITE) == OK
    mock.script = [refuse(503, at_once)]
    assert library.fails("create", **WRITE).is_unknown
    mock.script = [refuse(429, at_once)] * 3
    assert library.fails("get", **GET).reason == "TooManyRequests"
    mock.script = [refuse(504, at_once, details=too_large)]
    assert library.fails("get", **GET).is_too_large
    mock.script = [refuse(429, {"retry-after": "30"})]
    assert library.fails("get", **GET, timeout_ms=20_000).retry_after_ms == 30_000
    mock.script = [lambda call: call.reply(b"<h1>Bad\x1b[0m gateway</h1>\n", 502)]
    assert library.fails("get", **GET).message.endswith("502: <h1>Bad [0m gateway</h1>")
    assert len(mock.calls) == 12


def test_the_rate_limit_spares_watches(mock, connect):
    library = connect(requests_per_second=0.001, burst=2)
    library.get(**GET)
    library.get(**GET)
    assert "rate limit" in library.fails("get", **GET, timeout_ms=200).message
    library.watch_open("pods")


def test_headers_and_paths_cannot_be_smuggled(mock, connect):
    library = connect({"server": f"{mock.url}/prefix/"})
    for bad in [
        {"path": "/a b"},
        {"path": "a"},
        {"method": "GET /x"},
        {"headers": {"a": "b\r\nc: d"}},
        {"headers": {"a b": "c"}},
        {"headers": {"Transfer-Encoding": "chunked"}},
    ]:
        assert library.fails("rest", **{"method": "GET", "path": "/"} | bad).reason == "BadInput"
    warning = '299 - "a \\"b\\", c", 199 x "no", 299 - "d" "Wed, 21 Oct 2015 07:28:00 GMT"'
    mock.script = [lambda call: call.reply(OK, headers={"warning": warning})]
    library.rest(method="GET", path="/x?a=1", query={"b&": "= #"}, headers={"A": " b "})
    assert mock.calls[0].header("a") == "b"
    assert [call.path for call in mock.calls] == ["/prefix/x?a=1&b%26=%3D%20%23"]
    assert library.last["warnings"] == ['a "b", c', "d"]


def test_legacy_discovery_survives_a_broken_group(mock, connect):
    def group(name):
        return {"name": name, "versions": [{"groupVersion": f"{name}/v1"}]}

    widget = {"name": "widgets", "kind": "Widget", "shortNames": ["w"]}
    documents = {
        "/api": {"versions": ["v1"]},
        "/api/v1": {"resources": []},
        "/apis": {"groups": [group("broken.test"), group("good.test")]},
        "/apis/good.test/v1": {"resources": [widget | {"name": "widgets/status"}, widget]},
        "/apis/good.test/v1/widgets/a": OK,
    }
    mock.otherwise = lambda call: call.reply(
        documents.get(call.path), 200 if call.path in documents else 503
    )
    library = connect()
    assert library.fail_each_allocation("discover", resource="w")["name"] == "widgets"
    assert library.get("w", key="a") == OK
    assert "about broken.test now" in library.fails("get", "gadgets", key="a").message


# Trust and credentials.


def test_the_servers_certificate_and_name_are_verified(mock, connect, authority, stranger):
    for cluster, words in [
        ({"tls-server-name": "other.test"}, "not for the name other.test"),
        ({"server": f"https://localhost:{mock.port}"}, "not for the name localhost"),
        ({"certificate-authority": str(stranger.certificate)}, "not trusted"),
        ({"certificate-authority": None}, "not trusted"),
    ]:
        assert words in connect(cluster).fails("get", **GET).message
    assert mock.calls == []
    by_name = {"server": f"https://localhost:{mock.port}", "tls-server-name": "cluster.test"}
    assert connect(by_name).get(**GET) == OK

    mock.present(authority, authority.issue("elsewhere", "DNS:elsewhere.test"))
    assert "not for the name 127.0.0.1" in connect().fails("get", **GET).message
    assert connect({"certificate-authority": None, "insecure-skip-tls-verify": True}).get(**GET)


def admit(is_known):
    return lambda call: call.reply(OK) if is_known(call) else refuse(401)(call)


def test_a_rotated_token_is_picked_up(mock, connect, tmp_path):
    (tmp_path / "token").write_text("one\n")
    library = connect(user={"tokenFile": "token"})
    library.get(**GET)
    mock.otherwise = admit(lambda call: call.header("authorization") == "Bearer two")
    assert library.fails("create", **WRITE).reason == "Unauthorized"
    (tmp_path / "token").write_text("two\n")
    assert library.create(**WRITE) == OK
    tokens = [call.header("authorization").split()[1] for call in mock.calls]
    assert tokens == ["one", "one", "one", "two"]


def test_rotated_certificates_are_picked_up(mock, connect, tmp_path, authority, stranger):
    old, new = authority.issue("old"), authority.issue("new")
    for source, name in [(old[0], "crt"), (old[1], "key"), (authority.certificate, "ca")]:
        shutil.copy(source, tmp_path / name)
    library = connect(
        {"certificate-authority": "ca"}, {"client-certificate": "crt", "client-key": "key"}
    )
    mock.script = [stream()]
    library.watch_open("pods")
    mock.otherwise = admit(lambda call: call.link.user == "new")
    shutil.copy(new[0], tmp_path / "crt")
    assert library.fails("get", **GET).code == 401
    shutil.copy(new[1], tmp_path / "key")
    assert library.get(**GET) == OK
    mock.calls[0].pieces.append(event("still here"))
    assert library.watch_next()["object"]["name"] == "still here"

    mock.present(authority, stranger.server)
    shutil.copy(stranger.certificate, tmp_path / "ca")
    mock.script = [cut]
    assert library.get(**GET) == OK


def test_no_secret_travels_without_tls(tmp_path):
    with contextlib.closing(Scripted(None)) as mock, Library() as library:
        user = {"token": "secret", "as": "a", "as-groups": ["g"], "as-user-extra": {"x/y": ["z"]}}
        library.connect(kubeconfig=mock.kubeconfig(tmp_path, user=user))
        assert library.get(**GET) == OK
        [call] = mock.calls
        assert call.header("authorization") is None
        assert {name: value for name, value in call.headers if "impersonate" in name} == {
            "impersonate-user": "a",
            "impersonate-group": "g",
            "impersonate-extra-x%2fy": "z",
        }


def plugin(folder, script, **fields):
    (folder / "plugin").write_text(f"#!/bin/sh\ncd {folder}\n{script}\n")
    (folder / "plugin").chmod(0o755)
    exec = {"apiVersion": EXEC_VERSION, "command": "./plugin", "interactiveMode": "Never"}
    return {"exec": exec | fields}


def credential(**status):
    return json.dumps({"apiVersion": EXEC_VERSION, "kind": "ExecCredential", "status": status})


def test_a_plugin_runs_once_until_its_token_is_refused_or_expires(mock, connect, tmp_path):
    script = 'echo "$1 $GREETING" >>runs; echo "$KUBERNETES_EXEC_INFO" >info; cat answer'
    env = [{"name": "GREETING", "value": "hello"}]
    user = plugin(tmp_path, script, args=["a b"], env=env, provideClusterInfo=True)
    answer, runs = tmp_path / "answer", tmp_path / "runs"
    answer.write_text(credential(token="one"))
    library = connect(user=user, env={"GREETING": "inherited"})
    library.together([{"verb": "get"} | GET] * 8)
    assert {call.header("authorization") for call in mock.calls} == {"Bearer one"}
    assert runs.read_text() == "a b hello\n"
    cluster = json.loads((tmp_path / "info").read_text())["spec"]["cluster"]
    assert cluster["server"] == mock.url
    assert b"BEGIN CERTIFICATE" in base64.b64decode(cluster["certificate-authority-data"])

    mock.otherwise = admit(lambda call: call.header("authorization") == "Bearer two")
    answer.write_text(credential(token="two", expirationTimestamp="2001-01-01T00:00:00Z"))
    assert library.get(**GET) == OK
    before = runs.read_text()
    library.get(**GET)
    assert runs.read_text() == before + "a b hello\n"
    assert library.fail_each_allocation("get", **GET) == OK


def test_a_plugin_may_give_a_certificate(mock, connect, tmp_path, authority):
    certificate, key = (file.read_text() for file in authority.issue("plugged"))
    answer = credential(clientCertificateData=certificate, clientKeyData=key)
    (tmp_path / "answer").write_text(answer)
    connect(user=plugin(tmp_path, "cat answer")).get(**GET)
    assert mock.calls[0].link.user == "plugged"


@pytest.mark.parametrize(
    "script, fields, words",
    [
        ("exit 3", {}, "status 3"),
        ("echo hello", {}, "must print an ExecCredential"),
        (f"echo '{credential()}'", {}, "neither a token"),
        ("exec yes", {}, "more than 1 MiB"),
        ("", {"command": "./absent", "installHint": "Ask Ops."}, "not installed. Ask Ops."),
        ("", {"interactiveMode": "Always"}, "needs a terminal"),
    ],
)
def test_a_plugins_fault_is_named(connect, tmp_path, script, fields, words):
    assert words in connect(user=plugin(tmp_path, script, **fields)).fails("get", **GET).message


def test_a_hung_plugin_is_ended_with_the_context(connect, tmp_path):
    library = connect(user=plugin(tmp_path, "exec tail -f /dev/null"))
    answers = library.together([{"verb": "get", "timeout_ms": 100} | GET] * 3)
    assert {answer["error"]["reason"] for answer in answers} == {"DeadlineExceeded"}


# Proxies.


@pytest.mark.parametrize("scheme", ["http", "socks5"])
def test_a_proxy_tunnels_to_the_server(mock, connect, scheme):
    with contextlib.closing(Proxy(mock.port, login="me:p@ss")) as proxy:
        cluster = {"server": "https://cluster.test"}
        url = f"{scheme}://me:p%40ss@127.0.0.1:{proxy.port}"
        assert connect(cluster, env={"https_proxy": url}).get(**GET) == OK
        assert proxy.asked_for == ["cluster.test:443"]

        error = connect(cluster | {"proxy-url": url.replace("p%40ss", "wrong")}).fails("get", **GET)
        assert f"through the proxy 127.0.0.1:{proxy.port}" in error.message
        assert "wrong" not in error.message


def test_an_http_proxy_forwards_plain_requests(tmp_path):
    with contextlib.closing(Scripted(None)) as proxy, Library() as library:
        cluster = {"server": "http://cluster.test:8080", "proxy-url": proxy.url}
        library.connect(kubeconfig=proxy.kubeconfig(tmp_path, cluster))
        library.rest(method="GET", path="/version")
        assert proxy.calls[0].path == "http://cluster.test:8080/version"
