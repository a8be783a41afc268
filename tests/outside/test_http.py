"""The HTTP server's promises, over both protocols. drivers/http_driver.c has the handlers."""

import contextlib
import datetime
import gzip
import json
import os
import random
import resource
import signal
import socket
import ssl
import struct
import sys

import pytest
from h2.settings import SettingCodes

from harness import Process, peer, program, run, wait_until
from harness.wire import BrokenOff, Http1, Http2, dial, read_to_end

MEBIBYTE = 1 << 20
ENDLESS = f"/stream?size={1 << 50}"


class Driver:
    def __init__(self, folder, process):
        self.folder = folder
        self.process = process
        process.wait_for("\n")
        self.port = int(process.stdout)

    def tls(self, name=None):
        context = ssl.create_default_context(cafile=self.folder / "ca.crt")
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        if name:
            context.load_cert_chain(self.folder / f"{name}.crt", self.folder / f"{name}.key")
        return context

    def connect(self, protocol=Http1, name=None):
        return protocol(self.port, self.tls(name))

    def ask(self, path="/"):
        with contextlib.closing(self.connect()) as client:
            return describe(client, path)

    def await_counts(self, **counts):
        wait_until(lambda: counts.items() <= self.ask().items(), str(counts))

    def raw(self, request):
        with dial(self.port, self.tls()) as connection:
            connection.sendall(request)
            return read_to_end(connection)


def fetch(client, method, path, body=None, **headers):
    client.begin(method, path, headers | ({"content-length": len(body)} if body else {}))
    if body:
        client.send(body)
    return *client.head(), client.body()


def describe(client, path="/", **headers):
    return json.loads(fetch(client, "GET", path, **headers)[2])


@pytest.fixture
def start(tmp_path):
    """The driver must end cleanly, which it does only if every handler and source has ended."""
    with contextlib.ExitStack() as processes:
        started = []

        def start(timeout_ms=0, connections=0, handlers=0):
            folder = tmp_path / f"pki{len(started)}"
            command = program("tests/unit/http_driver"), folder, timeout_ms, connections, handlers
            started.append(processes.enter_context(Process(*command)))
            return Driver(folder, started[-1])

        yield start
        for process in started:
            assert process.stop() == 0, str(process)


@pytest.fixture
def driver(start):
    return start()


@pytest.fixture(params=[Http1, Http2])
def protocol(request):
    return request.param


@pytest.fixture
def client(driver, protocol):
    with contextlib.closing(driver.connect(protocol)) as client:
        yield client


def test_one_connection_serves_every_shape_of_exchange(client):
    seen = describe(client, "/a%2Fb?c=d%20e", probe="value")
    assert (seen["path"], seen["query"], seen["probe"]) == ("/a%2Fb", "c=d%20e", "value")
    for path in "/echo", "/pieces":
        for size in 1, 3 * MEBIBYTE:
            body = random.Random(size).randbytes(size)
            assert fetch(client, "POST", path, body)[2] == body
    for size, step in (0, 0), (1, 0), (5000, 7), (65536, 0), (5 * MEBIBYTE + 1, 0):
        assert fetch(client, "GET", f"/stream?size={size}&step={step}")[2] == b"x" * size
    for path in "/", ENDLESS:
        assert fetch(client, "HEAD", path)[::2] == (200, b"")
    _, headers, _ = fetch(client, "GET", "/")
    assert headers["hostile"] == "a  injected: b"
    assert headers["date"].endswith(" GMT")


def test_a_failed_stream_is_not_taken_for_whole(client):
    with pytest.raises(BrokenOff):
        fetch(client, "GET", "/stream?size=10&fail")


def test_a_body_is_invited_only_if_it_is_wanted(client):
    client.begin("POST", "/echo", {"content-length": 2, "expect": "100-continue"})
    client.await_invitation()
    client.send(b"hi")
    assert (client.head()[0], client.body()) == (200, b"hi")
    client.begin("POST", "/echo", {"content-length": 4 * MEBIBYTE, "expect": "100-continue"})
    assert client.head()[0] == 413


def test_an_early_answer_reaches_a_client_that_is_still_sending(client):
    assert fetch(client, "POST", "/", bytes(8 * MEBIBYTE))[0] == 200


def test_oversized_headers_get_a_431(client):
    client.begin("GET", "/", {f"h{i}": "v" for i in range(5000)})
    assert client.head()[0] == 431


def test_a_hang_up_closes_the_source_at_once(driver, client):
    client.begin("GET", "/stream?wait", {})
    assert client.head()[0] == 200
    driver.await_counts(sources=1)
    client.close()
    driver.await_counts(sources=0)


def test_handlers_outlive_their_clients(driver, protocol):
    for path in "/?gated", "/stream?gated&wait", "/echo?gated":
        with contextlib.closing(driver.connect(protocol)) as client:
            running = driver.ask()["handlers"]
            client.begin("POST", path, {"content-length": 10})
            client.send(b"half", end=False)
            driver.await_counts(handlers=running + 1)
    driver.ask("/open")
    driver.await_counts(handlers=0, sources=0)


def test_clients_may_vanish_at_any_moment(driver, protocol):
    chance = random.Random(1)
    paths = ["/", "/echo", "/pieces", ENDLESS, "/stream?wait", "/stream?size=99999&step=9"]
    for _ in range(60):
        with contextlib.closing(driver.connect(protocol)) as client:
            client.begin("POST", chance.choice(paths), {"content-length": 20000})
            client.send(bytes(chance.choice([1, 20000])), end=False)
            if chance.random() < 0.5:
                client.socket.setsockopt(
                    socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0)
                )
    driver.await_counts(handlers=0, sources=0)


def test_a_stalled_reader_stops_its_source_and_nobody_else(driver, client):
    client.begin("GET", ENDLESS, {})
    counts = [0]

    def has_stopped():
        counts.append(driver.ask()["generated"])
        return counts[-1] > 0 and counts[-5:] == counts[-1:] * 5

    wait_until(has_stopped)


def test_stopping_ends_open_streams_in_good_order(driver, client):
    client.begin("GET", "/stream?size=3&wait", {})
    client.head()
    os.kill(driver.process.pid, signal.SIGTERM)
    if isinstance(client, Http2):  # The library takes no frame after GOAWAY.
        last_frame = b"\0\0\0\0\1" + client.id.to_bytes(4, "big")
        assert last_frame in read_to_end(client.socket)
    else:
        assert client.body() == b"xxx"
    assert driver.process.wait() == 0


def test_stopping_does_not_wait_for_ever(driver):
    stalled, uploading = driver.connect(), driver.connect(Http2)
    stalled.begin("GET", ENDLESS, {})
    uploading.begin("POST", "/echo", {})
    driver.await_counts(handlers=1, sources=1)
    assert driver.process.stop() == 0


def test_silence_times_out_except_in_a_stream(start, protocol):
    driver = start(timeout_ms=1500)
    watcher = driver.connect(protocol)
    watcher.begin("GET", "/stream?wait", {})
    uploader = driver.connect(protocol)
    uploader.begin("POST", "/echo", {"content-length": 10})
    halfway = driver.connect(protocol)
    halfway.socket.sendall(b"GET /" if protocol is Http1 else b"\0\0\1\1\0\0\0\0\1\x82")
    silent = [halfway.socket, driver.connect(protocol).socket]
    silent.append(socket.create_connection(("127.0.0.1", driver.port)))

    assert uploader.head()[0] == 408
    for connection in silent:
        read_to_end(connection)
    assert driver.ask()["sources"] == 1


def test_too_many_handlers_is_a_429(start, protocol):
    driver = start(handlers=1)
    first, second = driver.connect(protocol), driver.connect(protocol)
    first.begin("POST", "/echo", {"content-length": 1, "expect": "100-continue"})
    first.await_invitation()
    status, headers, _ = fetch(second, "GET", "/")
    assert (status, headers["retry-after"]) == (429, "1")
    first.close()
    wait_until(lambda: fetch(second, "GET", "/")[0] == 200)


def test_connections_beyond_the_limit_wait_their_turn(start):
    driver = start(connections=1)
    first = driver.connect()
    second = socket.create_connection(("127.0.0.1", driver.port), timeout=0.3)
    second.sendall(b"GET / HTTP/1.0\r\n\r\n")
    with pytest.raises(TimeoutError):
        second.recv(1)
    first.close()
    second.settimeout(None)
    assert read_to_end(second).startswith(b"HTTP/1.1 400")


@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
def test_running_out_of_descriptors_is_survived(driver):
    driver.ask()
    pid = driver.process.pid
    former = resource.prlimit(pid, resource.RLIMIT_NOFILE)
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (32, former[1]))
    crowd = [socket.create_connection(("127.0.0.1", driver.port)) for _ in range(40)]
    wait_until(lambda: len(os.listdir(f"/proc/{pid}/fd")) >= 32)
    for connection in crowd:
        connection.close()
    assert driver.ask()["path"] == "/"
    resource.prlimit(pid, resource.RLIMIT_NOFILE, former)


# HTTP/1.1


def test_pipelined_requests_are_answered_in_order(driver):
    chunked = b"POST /echo HTTP/1.1\r\nHost: h\r\nTransfer-Encoding: chunked\r\n\r\n"
    requests = [chunked + b"5\r\n<%03d>\r\n0\r\n\r\n" % i for i in range(1000)]
    answers = driver.raw(b"".join(requests) + b"GET https://h/last?q HTTP/1.0\r\n\r\n")
    assert [int(part[:3]) for part in answers.split(b"<")[1:]] == list(range(1000))
    assert b'"path":"/last"' in answers


def test_a_half_closed_client_gets_its_answers(driver):
    with dial(driver.port, driver.tls()) as connection:
        connection.sendall(b"GET /stream?size=300000&step=9000 HTTP/1.1\r\nHost: h\r\n\r\n" * 2)
        socket.socket.shutdown(connection, socket.SHUT_WR)
        assert read_to_end(connection).count(b"\r\n0\r\n\r\n") == 2


def test_http_1_0_is_streamed_to_until_the_end(driver):
    assert driver.raw(b"GET /stream?size=3 HTTP/1.0\r\n\r\n").endswith(b"close\r\n\r\nxxx")


def test_a_malformed_request_is_the_last_on_its_connection(driver):
    post = b"POST /echo HTTP/1.1\r\nHost: h\r\n"
    for status, request in [
        (400, b"\x00\x01\r\n"),
        (400, post + b"Content-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n"),
        (400, post + b"Transfer-Encoding: chunked\r\n\r\nzz\r\n"),
        (501, post + b"Transfer-Encoding: gzip\r\n\r\n"),
        (431, post + b"Long: " + b"x" * 2 * MEBIBYTE),
        (505, b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"),
    ]:
        answer = driver.raw(request + b"GET / HTTP/1.1\r\nHost: h\r\n\r\n")
        assert answer.startswith(b"HTTP/1.1 %d " % status)
        assert answer.count(b"HTTP/1.1 ") == 1


def test_plain_http_is_told_to_use_https(driver):
    with socket.create_connection(("127.0.0.1", driver.port)) as connection:
        connection.sendall(b"DELETE / HTTP/1.1\r\nHost: h\r\nConnection: close\r\n\r\n")
        answer = read_to_end(connection)
    assert answer.startswith(b"HTTP/1.1 400 ")
    assert b"https://" in answer


# HTTP/2


def test_a_connection_carries_a_thousand_streams(driver):
    client = driver.connect(Http2)
    streams = [client.begin("GET", "/stream?size=5&wait", {}) for _ in range(1000)]
    client.pump(lambda: all(stream.body == b"xxxxx" for stream in streams))
    assert describe(client)["sources"] == 1000


def test_streams_take_turns_and_a_stalled_one_holds_up_no_other(driver):
    client = driver.connect(Http2)
    stalled = client.begin("GET", ENDLESS, {})
    stalled.is_stalled = True
    client.begin("GET", ENDLESS, {})
    client.frames.increment_flow_control_window(1 << 29, client.id)
    assert len(fetch(client, "GET", f"/stream?size={MEBIBYTE}")[2]) == MEBIBYTE
    assert len(stalled.body) == client.frames.local_settings.initial_window_size


def test_a_body_waits_for_its_handler(driver):
    client = driver.connect(Http2)
    client.begin("POST", "/echo?gated", {})
    size = client.frames.remote_settings.initial_window_size
    client.send(bytes(size), end=False)
    uploading = client.id, client.stream
    describe(client)
    client.id, client.stream = uploading
    assert client.window() == 0
    driver.ask("/open")
    client.send(b"!")
    assert len(client.body()) == size + 1


def test_unread_bodies_do_not_use_up_the_connection_s_window(driver):
    client = driver.connect(Http2)
    for _ in range(40):
        client.begin("POST", "/stream?wait", {})
        client.send(bytes(200_000), end=False)
        client.frames.reset_stream(client.id)
    assert fetch(client, "POST", "/echo", b"hi")[2] == b"hi"


def test_resetting_streams_does_not_buy_unlimited_handlers(driver):
    client = driver.connect(Http2)
    attempts = 3 * client.frames.remote_settings.max_concurrent_streams
    for _ in range(attempts):
        client.begin("GET", "/?gated", {})
        client.frames.reset_stream(client.id)
    client.flush()
    socket.socket.shutdown(client.socket, socket.SHUT_WR)
    read_to_end(client.socket)
    assert 0 < driver.ask()["handlers"] <= attempts * 2 // 3
    driver.ask("/open")


def test_a_forbidden_header_is_not_dropped_in_silence(driver):
    client = driver.connect(Http2)
    with pytest.raises(BrokenOff):
        fetch(client, "GET", "/", probe="a\0b")
    assert describe(client, probe=" padded ")["probe"] == "padded"


def test_a_protocol_error_ends_the_connection(driver):
    client = driver.connect(Http2)
    client.begin("GET", "/stream?wait", {})
    client.head()
    client.socket.sendall(b"\0\0\1\0\0\0\0\0\0x")  # DATA on stream 0
    read_to_end(client.socket)
    client.close()
    driver.await_counts(sources=0)


# The API server itself


def test_the_api_lists_and_watches_and_stops_with_watches_open(server, protocol):
    path = f"/api/v1/namespaces/{server.new_namespace()}/configmaps"
    stalled, reader, writer = (protocol(server.port, server.api.tls) for _ in range(3))
    stalled.begin("GET", f"{path}?watch=true", {})
    reader.begin("GET", f"{path}?watch=true", {})
    assert stalled.head()[0] == reader.head()[0] == 200

    json_body = {"content-type": "application/json"}
    for i in range(10):
        item = {"metadata": {"name": f"m{i}"}, "data": {"filler": "x" * 500_000}}
        assert fetch(writer, "POST", path, json.dumps(item).encode(), **json_body)[0] == 201
    assert len(describe(writer, path)["items"]) == 10
    assert fetch(writer, "POST", path, bytes(4 * MEBIBYTE), **json_body)[0] == 413

    reader.close()
    server.stop()


def test_lists_that_share_a_connection_arrive_as_they_do_alone(server):
    """Their parts are written side by side into one batch, whatever the windows and resets."""
    path = f"/api/v1/namespaces/{server.new_namespace()}/configmaps"
    for i, size in enumerate([10, 300, 5000, 10, 40_000] * 4):
        data = {"filler": random.Random(i).randbytes(size).hex()}
        created = server.api.create(path, {"metadata": {"name": f"m{i}"}, "data": data})
    path += f"?resourceVersionMatch=Exact&resourceVersion={created['metadata']['resourceVersion']}"
    forms = "application/json", "application/yaml", "application/vnd.kubernetes.protobuf"
    with contextlib.closing(Http1(server.port, server.api.tls)) as client:
        alone = {form: fetch(client, "GET", path, accept=form)[2] for form in forms}
    assert len(json.loads(alone["application/json"])["items"]) == 20

    for window, frame in (777, 1 << 14), (100_000, MEBIBYTE):
        with contextlib.closing(Http2(server.port, server.api.tls)) as client:
            client.frames.update_settings(
                {SettingCodes.INITIAL_WINDOW_SIZE: window, SettingCodes.MAX_FRAME_SIZE: frame}
            )
            fetch(client, "GET", "/version")
            streams = {
                (form, coding): client.begin(
                    "GET", path, {"accept": form, "accept-encoding": coding}
                )
                for form in forms
                for coding in ("identity", "gzip")
            }
            client.begin("GET", path, {}).is_stalled = True
            client.head()
            client.frames.reset_stream(client.id)
            client.flush()
            for (form, coding), stream in streams.items():
                client.stream = stream
                body = client.body()
                assert (gzip.decompress(body) if coding == "gzip" else body) == alone[form]


def test_a_write_that_goaway_calls_unseen_is_not_made(start_server):
    """Its client would send it again. A full socket keeps the GOAWAY waiting here."""
    server = start_server("--threads=1")
    path = "/api/v1/namespaces/default/secrets"
    server.api.create(path, {"metadata": {"name": "big"}, "stringData": {"a": "x" * 900_000}})
    client, idle = Http2(server.port, server.api.tls), Http2(server.port, server.api.tls)
    for _ in range(20):
        client.begin("GET", f"{path}?watch=true", {})
        client.frames.increment_flow_control_window(1 << 30, client.id)
    client.flush()
    client.head()

    os.kill(server.process.pid, signal.SIGTERM)
    with contextlib.suppress(ConnectionError):
        read_to_end(idle.socket)
    with contextlib.suppress(OSError):  # On a slow machine the grace may be over.
        client.begin("POST", path, {"content-type": "application/json"})
        client.send(b'{"metadata": {"name": "late"}}')
    assert server.process.wait() == 0
    server.start()
    assert server.api.request("GET", f"{path}/late").status == 404


# Certificates


def issue(driver, name, subject, usage="clientAuth", seconds=3600):
    """Has the driver's own authority sign a certificate that expires in `seconds`."""
    folder = driver.folder
    (folder / "index").write_text("")
    (folder / "ca.conf").write_text(
        "[ca]\ndefault_ca=c\n[c]\ndatabase=index\nnew_certs_dir=.\nrand_serial=yes\npolicy=p\n"
        f"default_md=sha256\nx509_extensions=e\n[p]\n[e]\nextendedKeyUsage={usage}\n"
    )
    request = f"req -new -newkey ec -pkeyopt group:P-256 -nodes -keyout {name}.key -out csr -subj"
    run(peer("openssl"), *request.split(), subject, cwd=folder)
    end = datetime.datetime.now(datetime.timezone.utc) + datetime.timedelta(seconds=seconds)
    signing = (
        "ca -batch -config ca.conf -preserveDN -cert ca.crt -keyfile ca.key -in csr "
        f"-out {name}.crt -startdate 200101000000Z -enddate {end:%y%m%d%H%M%SZ}"
    )
    run(peer("openssl"), *signing.split(), cwd=folder)


def identity(client):
    seen = describe(client)
    return seen.get("name"), seen["groups"], seen["bad"]


@pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3])
def test_a_certificate_names_the_client_and_no_session_is_resumed(driver, version):
    tls = driver.tls("admin")
    tls.maximum_version = version
    client = Http2(driver.port, tls)
    assert identity(client) == ("admin", ["system:masters"], False)
    assert "128" in client.socket.cipher()[0]
    assert not client.socket.session.has_ticket
    assert not client.socket.session.id
    assert identity(driver.connect()) == (None, [], False)


def test_a_bad_certificate_connects_and_names_nobody(start):
    driver, stranger = start(), start()
    issue(driver, "expired", "/CN=a", seconds=-10)
    issue(driver, "serving", "/CN=a", usage="serverAuth")
    for name in "expired", "serving", stranger.folder / "admin":
        assert identity(driver.connect(name=name)) == (None, [], True)


def test_a_certificate_expires_on_an_open_connection(driver):
    issue(driver, "brief", "/O=one/O=two/CN=ann", seconds=4)
    client = driver.connect(Http2, "brief")
    assert identity(client) == ("ann", ["one", "two"], False)
    wait_until(lambda: identity(client) == (None, [], True))
