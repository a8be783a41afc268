"""`listwatch serve` as a program: flags, exit statuses, signals, files, logs and metrics."""

import json
import re
import signal
import socket
import ssl
import stat
import urllib.parse

import pytest
import yaml

from harness import ROOT, TOKENS, Api, Process, peer, program, run, wait_until

CONFIGMAPS = "/api/v1/namespaces/default/configmaps"
ANY_PORT = ("--listen", "127.0.0.1:0")


def serve(*arguments, **options):
    return run(program(), "serve", *arguments, check=False, **options)


def named(name):
    return {"metadata": {"name": name}}


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_help_names_every_flag():
    answer = serve("--help")
    assert answer.returncode == 0
    flags = """data-dir in-memory listen write-kubeconfig token-file history-age history-size
        ring-size bookmark-interval log-level log-format"""
    assert [flag for flag in flags.split() if f"--{flag}" not in answer.stdout] == []


@pytest.mark.parametrize(
    ("arguments", "culprit"),
    [
        ("--absent", "--absent"),
        ("stray", "stray"),
        ("--listen", "--listen"),
        ("--listen 127.0.0.1", "127.0.0.1"),
        ("--listen 127.0.0.1:65536", "65536"),
        ("--history-age soon", "soon"),
        ("--history-size much", "much"),
        ("--ring-size -1", "-1"),
        ("--log-level loud", "loud"),
        ("--log-format xml", "xml"),
        ("--in-memory --data-dir data --etcd http://127.0.0.1:1", "--etcd"),
        ("--controllers all,-absent", "absent"),
        ("--nodes 10001", "--nodes"),
        ("--", "--"),
    ],
)
def test_wrong_usage_is_status_2_and_leaves_nothing(arguments, culprit, tmp_path):
    answer = serve(*ANY_PORT, *arguments.split(), cwd=tmp_path)
    assert (answer.returncode, answer.stdout) == (2, "")
    assert culprit in answer.stderr
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("flag", ["--data-dir", "--token-file", "--write-kubeconfig"])
def test_an_unusable_path_is_status_1(flag, tmp_path):
    (tmp_path / "file").touch()
    store = [] if flag == "--data-dir" else ["--in-memory"]
    answer = serve(*ANY_PORT, *store, flag, tmp_path / "file/below")
    assert answer.returncode == 1
    assert str(tmp_path / "file") in answer.stderr


def test_a_malformed_token_file_is_status_1_and_shows_no_token(tmp_path):
    file = tmp_path / "tokens.csv"
    file.write_text("a-secret-and-no-user\n")
    answer = serve(*ANY_PORT, "--in-memory", "--token-file", file)
    assert answer.returncode == 1
    assert str(file) in answer.stderr
    assert "a-secret" not in answer.stderr


def test_a_folder_that_users_share_is_not_taken_from_them(tmp_path):
    tmp_path.chmod(0o1777)
    answer = serve("--data-dir", tmp_path, *ANY_PORT)
    assert answer.returncode == 1
    assert "shared" in answer.stderr
    assert mode(tmp_path) == 0o1777


def test_a_port_in_use_is_status_1(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as held:
        address = f"127.0.0.1:{held.getsockname()[1]}"
        answer = serve("--in-memory", "--listen", address, "--write-kubeconfig", tmp_path / "k")
    assert answer.returncode == 1
    assert address in answer.stderr
    assert not (tmp_path / "k").exists()


def test_a_second_process_on_the_folder_is_refused(server):
    kubeconfig = (server.data_dir / "admin.kubeconfig").read_text()
    second = serve(*ANY_PORT, "--data-dir", server.data_dir)
    assert second.returncode == 1
    assert str(server.data_dir) in second.stderr

    assert (server.data_dir / "admin.kubeconfig").read_text() == kubeconfig
    server.api.create(CONFIGMAPS, named("still-serving"))


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM], ids=lambda how: how.name)
def test_a_signal_stops_it_cleanly_with_clients_connected(server, how):
    with (
        server.api.watch(CONFIGMAPS) as watch,
        socket.create_connection(("127.0.0.1", server.port)),
    ):
        server.api.create(CONFIGMAPS, named("a"))
        assert next(watch)["type"] == "ADDED"
        assert server.process.stop(how) == 0
    assert not (server.data_dir / "admin.kubeconfig").exists()


def test_it_says_how_to_connect(tmp_path):
    with Process(program(), "serve", *ANY_PORT, "--data-dir", "data", cwd=tmp_path) as process:
        process.wait_for("kubectl")
        line = re.search(r"export KUBECONFIG=.*", process.stdout + process.stderr)[0]
        script = f'{line}; "$0" --cache-dir="$1" get namespace default -o name'
        answer = run("sh", "-c", script, peer("kubectl"), tmp_path / "cache")
        assert answer.stdout == "namespace/default\n"
        assert process.stop() == 0


def test_the_kubeconfig_stands_alone(server):
    config = yaml.safe_load(server.kubeconfig.read_text())
    [cluster], [user], [context] = config["clusters"], config["users"], config["contexts"]
    assert set(cluster["cluster"]) == {"server", "certificate-authority-data"}
    assert set(user["user"]) == {"client-certificate-data", "client-key-data"}
    assert config["current-context"] == context["name"]
    assert server.api.request("GET", "/readyz").status == 200


def test_secrets_are_for_the_owner_alone(server):
    assert mode(server.data_dir) == 0o700
    assert mode(server.kubeconfig) == mode(server.data_dir / "admin.kubeconfig") == 0o600
    files = [path for path in server.data_dir.rglob("*") if path.is_file()]
    keys = [path for path in files if b"PRIVATE KEY" in path.read_bytes()]
    assert {mode(path) for path in keys} == {0o600}


def test_credentials_outlive_a_restart(server):
    first = server.api
    server.restart()
    assert first.request("GET", CONFIGMAPS).status == 200


def test_another_server_s_certificate_is_worth_nothing(start_server):
    one, other = start_server("--in-memory"), start_server("--in-memory")
    tls = ssl.create_default_context(cafile=one.ca_file)
    tls.load_cert_chain(other.certificate_file, other.key_file)
    assert Api(one.url, tls).request("GET", CONFIGMAPS).status == 401


@pytest.mark.parametrize(("offered", "chosen"), [("h2 http/1.1", "h2"), ("http/1.1", "http/1.1")])
def test_tls_offers_both_protocols(shared_server, offered, chosen):
    tls = ssl.create_default_context(cafile=shared_server.ca_file)
    tls.set_alpn_protocols(offered.split())
    plain = socket.create_connection(("127.0.0.1", shared_server.port))
    with tls.wrap_socket(plain, server_hostname="localhost") as connection:
        assert connection.selected_alpn_protocol() == chosen


def test_in_memory_keeps_nothing(start_server):
    server = start_server("--in-memory")
    server.api.create(CONFIGMAPS, named("a"))
    server.restart()
    assert server.api.get(CONFIGMAPS)["items"] == []


def test_a_watch_from_an_earlier_run_in_memory_expires(start_server, tmp_path):
    server = start_server("--in-memory", "--data-dir", tmp_path / "certificates")
    version = server.api.create(CONFIGMAPS, named("a"))["metadata"]["resourceVersion"]
    server.restart()
    with server.api.watch(CONFIGMAPS, resourceVersion=version) as watch:
        assert next(watch)["object"]["code"] == 410


def test_a_command_runs_against_a_cluster_that_leaves_nothing(tmp_path):
    work = tmp_path / "work"
    work.mkdir()
    get = (peer("kubectl"), f"--cache-dir={tmp_path}", "get", "namespace/default", "-o", "name")
    answer = serve("--", *get, cwd=work, env={"TMPDIR": work, "HOME": work})
    assert (answer.returncode, answer.stdout) == (0, "namespace/default\n")
    assert list(work.iterdir()) == []


def test_commands_get_a_free_port_each():
    show = 'cat "$KUBECONFIG"'
    answer = serve("--", "sh", "-c", f'{show}; "$0" serve -- sh -c "$1"', program(), show)
    ports = [
        urllib.parse.urlsplit(url).port for url in re.findall(r"https://[\w.:]+", answer.stdout)
    ]
    assert len(set(ports) - {6443}) == 2


@pytest.mark.parametrize(
    ("script", "status"), [("exit 0", 0), ("exit 7", 7), ("kill -KILL $$", 128 + signal.SIGKILL)]
)
def test_a_command_s_status_is_ours(script, status):
    assert serve("--", "sh", "-c", script).returncode == status


def test_a_command_has_our_input_and_output():
    assert serve("--", "cat", input="hello\n").stdout == "hello\n"


def test_a_missing_command_is_named(tmp_path):
    answer = serve("--", tmp_path / "absent")
    assert answer.returncode == 127
    assert str(tmp_path / "absent") in answer.stderr
    assert serve("--", tmp_path).returncode == 126


def test_a_signal_reaches_the_command():
    script = "trap 'exit 9' TERM; echo waiting; while :; do sleep 0.05; done"
    with Process(program(), "serve", "--", "sh", "-c", script) as process:
        wait_until(lambda: process.stdout == "waiting\n")
        assert process.stop() == 9


def test_a_command_is_told_to_end_when_the_server_is_killed(tmp_path):
    script = (
        "trap 'touch \"$TMPDIR/told\"; exit' TERM; kill -KILL $PPID; while :; do sleep 0.05; done"
    )
    assert serve("--", "sh", "-c", script, env={"TMPDIR": tmp_path}).returncode == -signal.SIGKILL
    wait_until((tmp_path / "told").exists)


def test_history_ages_out(start_server):
    server = start_server("--history-age", "1s")
    first = server.api.create(CONFIGMAPS, named("a"))["metadata"]["resourceVersion"]
    server.api.create(CONFIGMAPS, named("b"))
    server.api.create(CONFIGMAPS, named("c"))
    exact = {"resourceVersion": first, "resourceVersionMatch": "Exact"}
    wait_until(lambda: server.api.request("GET", CONFIGMAPS, **exact).status == 410, "compaction")
    assert len(server.api.get(CONFIGMAPS)["items"]) == 3


def test_bookmarks_follow_writes_to_other_kinds(start_server):
    server = start_server("--in-memory", "--bookmark-interval", "50ms")
    with server.api.watch(CONFIGMAPS, allowWatchBookmarks=True) as watch:
        written = server.api.create("/api/v1/namespaces", named("other"))
        version = written["metadata"]["resourceVersion"]
        events = watch.until(
            lambda event: event["object"]["metadata"]["resourceVersion"] == version
        )
    assert {event["type"] for event in events} == {"BOOKMARK"}


def test_json_logs_are_one_object_a_line_and_hold_no_token(start_server):
    server = start_server("--log-format", "json", "--log-level", "debug")
    server.as_user("root").request("GET", f"{CONFIGMAPS}/odd%0A%22name")
    server.stop()

    entries = [json.loads(line) for line in server.log.splitlines()]
    assert all({"time", "level"} <= set(entry) for entry in entries)
    assert any(CONFIGMAPS in str(entry) for entry in entries)
    assert TOKENS["root"] not in server.log


def test_text_logs_hold_no_control_characters(start_server):
    server = start_server("--log-level", "debug")
    server.api.request("GET", f"{CONFIGMAPS}/odd%1B%5B2J%0Aforged")
    server.stop()
    assert "forged" in server.log
    assert not re.search(r"\x1b|^forged", server.log, re.MULTILINE)


def test_the_log_level_quietens_it(start_server):
    usual, quiet = start_server(), start_server("--log-level", "error")
    usual.stop()
    quiet.stop()
    assert str(usual.port) in usual.log
    assert quiet.log == ""


SAMPLE = re.compile(r'([a-zA-Z_:][\w:]*)(\{(?:\w+="(?:[^"\\]|\\.)*",?)*\})? (\S+)')


def metrics(server):
    """{(name, labels): value}, checking Prometheus' text format on the way."""
    answer = server.api.request("GET", "/metrics")
    assert answer.headers["Content-Type"].startswith("text/plain")
    declared = re.findall(r"^# TYPE (\S+) (?:counter|gauge|histogram)$", answer.text, re.MULTILINE)
    assert len(declared) == len(set(declared))

    samples = {}
    for line in answer.text.splitlines():
        if not line.startswith("#"):
            name, labels, value = SAMPLE.fullmatch(line).groups("")
            assert name in declared or re.sub("_(bucket|sum|count)$", "", name) in declared
            assert (name, labels) not in samples
            samples[name, labels] = float(value)
    return samples


def test_every_metric_is_documented(any_store_server):
    manual = (ROOT / "docs/server.md").read_text()
    page = any_store_server.api.request("GET", "/metrics").text
    assert [name for name in re.findall(r"# TYPE (\S+)", page) if f"`{name}`" not in manual] == []


def test_metrics_count_requests_and_do_not_grow_with_what_clients_send(server):
    def visit(name):
        server.api.create(CONFIGMAPS, named(name))
        server.api.request("GET", f"/api/v1/{name}")
        server.api.request(name.upper(), f"/{name}")

    def creations(samples):
        return sum(
            v
            for (name, labels), v in samples.items()
            if name.endswith("_total") and '"201"' in labels
        )

    metrics(server)
    visit("first")
    before = metrics(server)
    visit("second")
    after = metrics(server)
    assert set(after) == set(before)
    assert creations(after) == creations(before) + 1


def test_managed_fields_that_do_not_fit_are_dropped_unless_applied(server):
    path = "/api/v1/namespaces/default/configmaps"
    data = {f"{number:0200}": "" for number in range(12000)}
    large = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "data": data}
    apply = {"Content-Type": "application/apply-patch+yaml"}
    assert server.api.request("PATCH", f"{path}/a", large, apply, fieldManager="m").status == 413
    assert "managedFields" not in server.api.create(path, large)["metadata"]
