"""`listwatch envtest`: an unchanged controller-runtime suite, and the folder that it runs from."""

import os
import subprocess
from pathlib import Path

import pytest

from harness import ROOT, Process, free_port, peer, program, run, wait_until

SUITE = ROOT / "tests/go/operator"


def make_assets(*arguments, **environment):
    return Path(run(program(), "envtest", *arguments, env=environment).stdout.removesuffix("\n"))


@pytest.fixture(scope="session")
def suite(tmp_path_factory):
    built = tmp_path_factory.mktemp("operator") / "suite"
    subprocess.run([peer("go"), "test", "-c", "-vet=off", "-o", built], cwd=SUITE, check=True)

    def run_on(assets, *flags):
        """Its output has the servers', so a sanitizer's report in one of them fails the test."""
        env = {"KUBEBUILDER_ASSETS": assets, "KUBEBUILDER_ATTACH_CONTROL_PLANE_OUTPUT": "true"}
        finished = run(built, *flags, env=env, cwd=SUITE, timeout=600, check=False)
        assert finished.returncode == 0, f"{finished.stdout}\n{finished}"
        return finished

    return run_on


@pytest.fixture
def with_kubectl():
    return {"PATH": f"{peer('kubectl').parent}:{os.environ['PATH']}"}


def test_the_suite_passes_on_the_real_programs(suite, tmp_path):
    for name in ("etcd", "kube-apiserver", "kubectl"):
        (tmp_path / name).symlink_to(peer(name))
    suite(tmp_path)


def test_the_suite_passes_on_listwatch_with_nothing_ignored(suite, tmp_path, with_kubectl):
    finished = suite(make_assets(tmp_path, **with_kubectl))
    assert " serving " in finished.stderr
    assert " warn " not in finished.stderr


def test_with_the_garbage_collector_owned_objects_vanish(suite, tmp_path, with_kubectl):
    assets = make_assets(tmp_path, "--controllers=garbage-collector", **with_kubectl)
    suite(assets, "-collects-garbage")


def test_the_operator_converges_under_chaos(suite, tmp_path, with_kubectl):
    assets = make_assets(tmp_path, "--chaos=1", "--chaos-agent=greeting-operator", **with_kubectl)
    assert " chaos: " in suite(assets).stderr


def test_the_suite_passes_on_listwatch_over_a_real_etcd(suite, tmp_path, with_kubectl):
    assets = make_assets(tmp_path, **with_kubectl)
    (assets / "etcd").unlink()
    (assets / "etcd").symlink_to(peer("etcd"))
    suite(assets)


def test_each_set_of_flags_has_a_folder_of_its_own(tmp_path):
    cache = {"XDG_CACHE_HOME": tmp_path / "a cache", "PATH": ""}
    plain = make_assets(**cache)
    assert plain == make_assets(**cache) != make_assets("--controllers=all", **cache)
    assert plain.is_relative_to(tmp_path / "a cache")
    assert (plain / "etcd").resolve() == (plain / "kube-apiserver").resolve() == program()
    assert not (plain / "kubectl").is_symlink()


def test_real_programs_are_not_replaced(tmp_path):
    (tmp_path / "kube-apiserver").write_text("real")
    refused = run(program(), "envtest", tmp_path, check=False)
    assert (refused.returncode, refused.stdout) == (1, "")
    assert "kube-apiserver" in refused.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["real"]


def test_an_unknown_controller_is_refused_at_once(tmp_path):
    refused = run(program(), "envtest", tmp_path, "--controllers=absent", check=False)
    assert refused.returncode == 2
    assert "absent" in refused.stderr


def test_flags_that_have_no_effect_are_named(tmp_path, shared_server):
    assets = make_assets(tmp_path / "assets")
    url = f"http://127.0.0.1:{free_port()}"
    flags = [f"--listen-client-urls={url}", f"--data-dir={tmp_path / 'data'}", "--max-txn-ops", "9"]
    with Process(assets / "etcd", *flags) as etcd:
        etcd.wait_for("flag=max-txn-ops value=9")
        wait_until((tmp_path / "data").exists)
        with Process(
            assets / "kube-apiserver",
            f"--etcd-servers={url}",
            "--secure-port=0",
            f"--tls-cert-file={shared_server.certificate_file}",
            f"--tls-private-key-file={shared_server.key_file}",
            "--authorization-mode=AlwaysAllow",
            "--feature-gates=Foo=true",
            "--service-cluster-ip-range=fd00::/108,10.96.0.0/12",
        ) as server:
            server.wait_for(" serving ")
            for ignored in ("authorization-mode", "feature-gates", "fd00::/108"):
                assert ignored in server.stderr
            assert server.stop() == 0
        assert etcd.stop() == 0
