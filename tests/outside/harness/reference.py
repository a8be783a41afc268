"""The reference: a real kube-apiserver on a real etcd."""

import base64
import contextlib
import json
from pathlib import Path

from .cluster import Cluster, unique_name
from .etcd import Etcd
from .peers import peer
from .process import Process, free_port, run
from .wait import wait_until

STARTUP_PATIENCE = 180.0


class Reference(Cluster):
    """`flags` go to kube-apiserver. `with` starts and stops both processes.

    With `etcd_url` it is one more replica of a cluster, and has no etcd of its own.
    """

    def __init__(self, folder: Path, *flags: object, etcd_url: str = "") -> None:
        super().__init__(folder)
        self.etcd_url = etcd_url
        self.flags = list(flags)

    def __enter__(self) -> "Reference":
        apiserver = peer("kube-apiserver")
        with contextlib.ExitStack() as stack:
            self._make_keys()
            if not self.etcd_url:
                self.etcd = stack.enter_context(Etcd(self.folder / "etcd"))
            port = free_port()
            self.process = stack.enter_context(Process(apiserver, *self._arguments(port)))
            self._write_kubeconfig(port)
            self._read_kubeconfig()
            wait_until(self._is_ready, "kube-apiserver to start", STARTUP_PATIENCE)
            self._processes = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._processes.close()

    def compact(self) -> None:
        """Compacts etcd. Only Events show it at once: all other kinds are served from a cache."""
        self.etcd.compact()

    def settle_roles(self) -> None:
        """Waits until its authorizer, which lags, has seen a new object of each RBAC kind."""
        name = unique_name("marker")
        named = {"metadata": {"name": name}}
        for kind, scope in [("Role", "/namespaces/default"), ("ClusterRole", "")]:
            path = f"/apis/rbac.authorization.k8s.io/v1{scope}/{kind.lower()}"
            rules = [{"verbs": [kind], "apiGroups": [""], "resources": ["markers"]}]
            subjects = [{"kind": "User", "name": name}]
            self.api.create(f"{path}s", named | {"rules": rules})
            role = {"kind": kind, "name": name}
            self.api.create(f"{path}bindings", named | {"roleRef": role, "subjects": subjects})

        def is_allowed(verb: str) -> bool:
            question = {"verb": verb, "resource": "markers", "namespace": "default"}
            review = {"spec": {"user": name, "resourceAttributes": question}}
            answer = self.api.create("/apis/authorization.k8s.io/v1/subjectaccessreviews", review)
            return bool(answer["status"]["allowed"])

        wait_until(lambda: is_allowed("Role") and is_allowed("ClusterRole"), "roles to settle")

    def _arguments(self, port: int) -> list[object]:
        return [
            f"--etcd-servers={self.etcd_url or self.etcd.url}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            f"--secure-port={port}",
            "--endpoint-reconciler-type=none",
            "--service-cluster-ip-range=10.0.0.0/16",
            f"--tls-cert-file={self.folder / 'server.crt'}",
            f"--tls-private-key-file={self.folder / 'server.key'}",
            f"--client-ca-file={self.ca_file}",
            f"--token-auth-file={self.token_file}",
            "--service-account-issuer=https://localhost",
            f"--service-account-key-file={self.folder / 'accounts.key'}",
            f"--service-account-signing-key-file={self.folder / 'accounts.key'}",
            "--authorization-mode=RBAC",
            # It would refuse every pod, since no controller makes the default accounts.
            "--disable-admission-plugins=ServiceAccount",
            *self.flags,
        ]

    def _make_keys(self) -> None:
        def certify(name: str, subject: str, *extra: str) -> None:
            key = "-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes"
            request = f"req -x509 {key} -subj {subject} -keyout {name}.key -out {name}.crt"
            run(peer("openssl"), *request.split(), *extra, cwd=self.folder)

        signed = "-CA ca.crt -CAkey ca.key -addext basicConstraints=CA:FALSE".split()
        certify("ca", "/CN=reference-ca", "-addext", "keyUsage=critical,keyCertSign")
        certify("server", "/CN=localhost", *signed, "-addext", "subjectAltName=IP:127.0.0.1")
        certify("admin", "/O=system:masters/CN=admin", *signed)
        run(peer("openssl"), "genrsa", "-out", "accounts.key", "2048", cwd=self.folder)

    def _write_kubeconfig(self, port: int) -> None:
        def inline(file: Path) -> str:
            return base64.b64encode(file.read_bytes()).decode()

        cluster = {
            "server": f"https://127.0.0.1:{port}",
            "certificate-authority-data": inline(self.ca_file),
        }
        user = {
            "client-certificate-data": inline(self.certificate_file),
            "client-key-data": inline(self.key_file),
        }
        context = {"cluster": "reference", "user": "admin"}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "reference",
            "clusters": [{"name": "reference", "cluster": cluster}],
            "users": [{"name": "admin", "user": user}],
            "contexts": [{"name": "reference", "context": context}],
        }
        self.kubeconfig.write_text(json.dumps(config))

    def _is_ready(self) -> bool:
        assert self.process.returncode is None, f"unexpected end of {self.process}"
        try:
            paths = ("/readyz", "/api/v1/namespaces/default")
            return all(self.api.request("GET", path).status == 200 for path in paths)
        except OSError:
            return False
