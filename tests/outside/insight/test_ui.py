"""`listwatch ui`: its server, and the page in headless Chromium."""

import base64
import contextlib
import http.client
import itertools
import json
import signal
import socket
from urllib.parse import urlsplit

import pytest

from harness import Listwatch, program, unique_name, wait_until
from harness.browser import BACKSPACE, DOWN, ESCAPE, RIGHT, Browser
from harness.wait import PATIENCE
from harness.workloads import pod_template

from .words import as_user, change, configmaps, create, revision

MARKUP = "<img src=x onerror=alert(1)>"
ROW = "#rows .row"


class Ui:
    def __init__(self, process):
        self.process = process
        process.wait_for("/\n")
        [self.url] = process.lines()
        self.port, self.root = urlsplit(self.url).port, urlsplit(self.url).path

    def connect(self):
        return socket.create_connection(("127.0.0.1", self.port), PATIENCE)

    def request(self, path, method="GET", **headers):
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.request(method, path, headers=headers)
            response = connection.getresponse()
            response.body = response.read()
            return response

    def batch(self, line=0, edition=0):
        return json.loads(self.request(f"{self.root}feed/{line}/{edition}").body)

    def lines_until(self, written):
        """All that a new tab would be sent, up to that write."""
        lines, cursor = [], {"line": 0}

        def has_come():
            cursor.update(self.batch(cursor["line"]))
            lines.extend(cursor["lines"])
            return any(
                "changes" in line and line["revision"] == revision(written) for line in lines
            )

        wait_until(has_come)
        return lines


@contextlib.contextmanager
def running(server, *flags):
    with server.spawn(program(), "ui", *flags) as process:
        yield Ui(process)
        assert process.stop(signal.SIGINT) == 0, process


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with Browser(tmp_path_factory.mktemp("chromium")) as browser:
        browser.emulate(prefers_reduced_motion="reduce")  # which also spares the processor
        yield browser


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    with Listwatch(tmp_path_factory.mktemp("ui"), "--in-memory", "--allow-faults") as server:
        yield server


@pytest.fixture(scope="module")
def ui(home):
    with running(home) as ui:
        yield ui


@pytest.fixture
def own(home):
    """A new namespace in `home`."""
    return home.new_namespace()


@pytest.fixture
def page(browser, ui, own):
    """The page, showing only `own`. It must not break its policy, or throw."""
    browser.open(ui.url)
    browser.type("#filter-namespace", own)
    yield browser
    assert browser.errors() == []


def expect_names(page, *names):
    wait_until(lambda: page.texts(f"{ROW} .name") == list(names), f"the rows {names}")


def pod(name, node=None):
    return {"metadata": {"name": name}, "spec": pod_template(name)["spec"] | {"nodeName": node}}


# The command


def test_nothing_is_served_without_the_token(ui):
    token = ui.root.strip("/")
    last_wrong = token[:-1] + ("A" if token[-1] != "A" else "B")
    for root in "/", f"/{last_wrong}/", f"/{token[:-1]}/", f"/{token}x/", f"/x/{token}/":
        for file in "", "main.js", "feed/0/0":
            refused = ui.request(root + file)
            assert (refused.status, b"token" in refused.body) == (403, True)
            assert ui.request(ui.root + file).status == 200
    assert token not in ui.process.stderr


def test_only_its_own_host_is_served(ui):
    assert ui.request(ui.root, Host=f"localhost:{ui.port}").status == 200
    for host in f"example.com:{ui.port}", f"localhost.example.com:{ui.port}", "127.0.0.1:1", "":
        assert ui.request(ui.root, Host=host).status in (400, 403)


def test_it_only_reads_and_keeps_the_page_to_itself(ui):
    assert ui.request(f"{ui.root}feed/0/0", "POST").status == 405
    assert ui.request(f"{ui.root}api/v1/secrets").status == 404
    for cursor in "", "1", "-1/0", "0/x", "9" * 30 + "/0":
        assert ui.request(f"{ui.root}feed/{cursor}").status == 400
    headers = ui.request(ui.root, "HEAD").headers
    assert "default-src 'none'" in headers["Content-Security-Policy"]
    assert "unsafe" not in headers["Content-Security-Policy"]
    assert (headers["Referrer-Policy"], headers["Set-Cookie"]) == ("no-referrer", None)


def test_idle_stalled_and_garbled_connections_hold_nobody_up(ui):
    with contextlib.ExitStack() as sockets:
        for _ in range(80):
            sockets.enter_context(ui.connect())
        request = f"GET {ui.root}timeline.js HTTP/1.1\r\nHost: 127.0.0.1:{ui.port}\r\n\r\n"
        sockets.enter_context(ui.connect()).sendall(request.encode() * 200)
        garbled = sockets.enter_context(ui.connect())
        garbled.sendall(b"no request\r\n\r\n")
        assert garbled.recv(100).startswith(b"HTTP/1.1 400")
        assert ui.request(ui.root).status == 200


def test_a_secrets_values_are_sent_only_if_asked_for(home, ui, own):
    path, value = f"/api/v1/namespaces/{own}/secrets", base64.b64encode(b"hunter2").decode()
    applied = {"kubectl.kubernetes.io/last-applied-configuration": "hunter2, as applied"}
    with running(home, "--show-secrets") as telling:
        assert telling.root != ui.root
        home.api.create(path, {"metadata": {"name": "s", "annotations": applied}})
        home.api.patch(f"{path}/s", {"data": {"password": value}})
        home.api.delete(f"{path}/s")
        last = create(home, own, "last")
        masked, told = (json.dumps(each.lines_until(last)) for each in (ui, telling))
    assert "data.password" in masked
    for secret in "hunter2", value:
        assert (secret in masked, secret in told) == (False, True)


def test_a_large_diff_is_cut_down_to_what_differs(home, ui, own):
    create(home, own, "large", **{f"key{i}": "é" * 2000 for i in range(40)})
    last = change(home, own, "large", key0="é" * 1999 + "!")
    added, modified = [
        line for line in ui.lines_until(last) if "changes" in line and line["name"] == "large"
    ]
    assert added["omitted"] > 0
    assert modified["changes"][0]["after"] == "…" + "é" * 30 + "!"


def test_it_says_what_it_needs(home, ui, reference):
    for cluster, flags, status, words in [
        (reference, [], 1, "needs a listwatch server"),
        (home, as_user(home, "alice"), 1, "administrator"),
        (home, ["--port", ui.port], 1, "cannot listen"),
        (home, ["--port", 65536], 2, "--port"),
    ]:
        refused = cluster.listwatch("ui", *flags, check=False)
        assert (refused.returncode, refused.stdout) == (status, "")
        assert words in refused.stderr


# The page


def test_an_event_is_shown_with_its_diff_and_every_hop(browser, either, space):
    path = f"/api/v1/namespaces/{space}/pods"
    with running(either) as ui:
        browser.open(ui.url)
        either.api.create(path, pod("web"))
        either.api.patch(f"{path}/web", {"metadata": {"labels": {"a": "b"}}}, fieldManager="tagger")
        browser.type("#filter-namespace", space)
        browser.wait_for(ROW, "pods", "web", "labels.a: b", "tagger")
        browser.type("#scroller", DOWN)
        browser.wait_for("#diff", "metadata.labels.a")
        browser.wait_for(
            "#hops", "registry", "store", "watch cache", "reflector", "FIFO", "handler"
        )
        wait_until(lambda: sum("p99" in stage for stage in browser.texts(".stage")) == 7)
        browser.type("#scroller", ESCAPE)
        assert browser.texts("#detail") == []
        assert browser.errors() == []


def test_markup_stays_text(home, page, own):
    root, agent = home.as_user("root"), {"User-Agent": f"agent{MARKUP}"}
    role = {"metadata": {"name": f"name{MARKUP}", "annotations": {"note": f"note{MARKUP}"}}}
    path = f"/apis/rbac.authorization.k8s.io/v1/namespaces/{own}/roles"
    with root.watch(path, agent):
        root.request("POST", f"{path}?fieldManager=%3Cimg+src%3Dm%3E", role, agent).ok()
        page.wait_for(ROW, f"name{MARKUP}", "<img src=m>")
        page.click(ROW)
        page.wait_for("#diff", f"note{MARKUP}")
        for place in "#detail-title", "#hops", ".watcher":
            page.wait_for(place, f"agent{MARKUP}")
    assert page.script("return document.querySelectorAll('main img').length") == 0


def test_filters_noise_and_pause(home, page, own):
    leases = f"/apis/coordination.k8s.io/v1/namespaces/{own}/leases"
    create(home, own, "apple")
    home.api.create(leases, {"metadata": {"name": "beat"}})
    home.api.create(configmaps(own), {"metadata": {"name": "pear"}}, fieldManager="grocer")
    home.api.delete(f"{configmaps(own)}/apple")
    create(home, "default", own)
    expect_names(page, "apple", "pear", "apple")
    page.wait_for("#noise-note", "Leases", "hidden")
    page.click("#noise")
    page.click(".chip.DELETED")
    expect_names(page, "pear", "beat", "apple")
    for field, text, name in [
        ("resource", "lease", "beat"),
        ("name", "APP", "apple"),
        ("writer", "grocer", "pear"),
    ]:
        page.type(f"#filter-{field}", text)
        expect_names(page, name)
        page.type(f"#filter-{field}", BACKSPACE * len(text))

    page.type("#scroller", "p")
    create(home, own, "plum")
    page.wait_for("#tally", "paused; 1 new")
    expect_names(page, "pear", "beat", "apple")
    page.click("#pause")
    expect_names(page, "plum", "pear", "beat", "apple")


def test_only_the_rows_in_view_exist(home, page, own):
    for i in range(100):
        create(home, own, f"map-{i}")
    page.wait_for("#tally", "100 events")
    assert len(page.texts(ROW)) < 50
    page.script("document.getElementById('scroller').scrollTop = 1e6")
    wait_until(lambda: page.texts(f"{ROW} .name")[-1] == "map-0")


def test_dots_move_unless_motion_is_to_be_reduced(home, page, own):
    page.script("window.dots = 0; CanvasRenderingContext2D.prototype.arc = () => window.dots++")
    create(home, own, "still")
    page.wait_for(ROW, "still")
    page.wait_for("#pipeline-note", "Times")
    assert "dot" not in page.texts("#pipeline-note")[0]
    assert page.script("return dots") == 0

    page.emulate(prefers_reduced_motion="no-preference")
    wait_until(lambda: create(home, own, unique_name()) and page.script("return dots"))
    page.emulate(prefers_reduced_motion="reduce")


def test_a_stalled_tab_skips_ahead_and_says_so(home, browser, own):
    with running(home) as ui:
        browser.open(ui.url)
        browser.wait_for("#state", "Live")
        browser.script("""const real = fetch, gate = new Promise((open) => window.resume = open);
            window.fetch = (path) => (window.isStalled = true, gate.then(() => real(path)))""")
        wait_until(lambda: browser.script("return window.isStalled"))

        create(home, own, "flood")
        fillers = itertools.cycle(["\x01" * 1400, "\x02" * 1400])  # six times as long in JSON

        def has_overflowed():
            for filler in itertools.islice(fillers, 20):
                change(home, own, "flood", **dict.fromkeys("abcdef", filler))
            return ui.batch(0, 1)["missed"] > 20

        wait_until(has_overflowed, timeout=4 * PATIENCE)
        browser.script("resume()")
        browser.wait_for("#gaps", "Events are missing", "dropped")
        create(home, own, "afterwards")
        browser.wait_for(ROW, "afterwards")


def test_a_late_watcher_and_a_poller_stand_out(home, page, own):
    root = home.as_user("root")
    with root.watch(configmaps(own), {"User-Agent": "laggard"}):
        home.listwatch("fault", "silence", "--user-agent", "laggard", "--for", "10m")
        create(home, own, "unseen")
        for _ in range(5):
            root.request("GET", configmaps(own), None, {"User-Agent": "poller"}).ok()
        page.wait_for(".watcher.bad", "laggard", own, "behind", "1 event")
        page.wait_for(".watcher.warn", "poller", "polls every")


def test_pods_are_on_their_nodes_in_cards_or_on_a_map(home, page, own):
    home.api.create("/api/v1/nodes", {"metadata": {"name": "node-0"}})
    for name, node in ("placed", "node-0"), ("waiting", None):
        home.api.create(f"/api/v1/namespaces/{own}/pods", pod(name, node))
    page.wait_for("#legend", "2 pending", "1 unscheduled", "1 node not ready")
    page.click(".place.unscheduled .pod.pending")
    expect_names(page, "waiting")

    for i in range(1, 20):
        home.api.create("/api/v1/nodes", {"metadata": {"name": f"node-{i}"}})
    page.wait_for("#placement-note", "20 nodes")
    page.script("document.getElementById('map').focus()")
    page.press(RIGHT)
    page.wait_for("#map-caption", "node-0 (not ready): 1 pending")


def test_it_says_when_the_server_or_the_command_is_away(browser, start_server):
    server = start_server("--in-memory")
    with running(server) as ui:
        browser.open(ui.url)
        browser.wait_for("#state", "Live")
        server.kill()
        browser.wait_for("#banner", "The server is away")
        server.start()
        browser.wait_for("#gaps", "missed while the server was away")
        create(server, "default", "afterwards")
        browser.wait_for(ROW, "afterwards")
        assert browser.texts("#banner") == []
    browser.wait_for("#banner", "listwatch ui does not answer")
