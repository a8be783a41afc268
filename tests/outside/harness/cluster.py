"""What listwatch and the reference have in common, so that one test can run on either."""

import base64
import secrets
import ssl
from pathlib import Path
from typing import Any

import yaml

from .api import Api
from .peers import peer, program
from .process import Process, run

# The users of every cluster's token file, and their groups. The uid of NAME is NAME-uid.
GROUPS = {"root": "system:masters", "alice": "developers", "bob": "developers,testers"}
TOKENS = {user: secrets.token_hex(16) for user in GROUPS}


def unique_name(prefix: str = "test") -> str:
    return f"{prefix}-{secrets.token_hex(5)}"


class Cluster:
    """An API server. `url` and `api`, the administrator's client, are set once it has started."""

    url: str
    api: Api

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.kubeconfig = folder / "kubeconfig"
        self.ca_file = folder / "ca.crt"
        self.certificate_file = folder / "admin.crt"
        self.key_file = folder / "admin.key"
        self.token_file = folder / "tokens.csv"
        self.token_file.write_text(
            "".join(f'{TOKENS[user]},{user},{user}-uid,"{GROUPS[user]}"\n' for user in GROUPS)
        )
        self.env = {"KUBECONFIG": self.kubeconfig, "KUBECACHEDIR": folder / "kubectl-cache"}

    def as_user(self, user: str | None) -> Api:
        """A client for one of GROUPS' users, or for nobody."""
        return self.with_token(TOKENS[user] if user else None)

    def with_token(self, token: str | None) -> Api:
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        return Api(self.url, ssl.create_default_context(cafile=self.ca_file), headers)

    def new_namespace(self) -> str:
        name = unique_name()
        self.api.create("/api/v1/namespaces", {"metadata": {"name": name}})
        return name

    def run(self, *command: object, **options: Any) -> Process:
        """Runs a command to its end with KUBECONFIG set. `options` are those of process.run."""
        return run(*command, env=self.env | options.pop("env", {}), **options)

    def spawn(self, *command: object, **options: Any) -> Process:
        """Starts a command in the background with KUBECONFIG set."""
        return Process(*command, env=self.env | options.pop("env", {}), **options)

    def kubectl(self, *arguments: object, **options: Any) -> Process:
        return self.run(peer("kubectl"), *arguments, **options)

    def listwatch(self, *arguments: object, **options: Any) -> Process:
        return self.run(program(), *arguments, **options)

    def _read_kubeconfig(self) -> None:
        config = yaml.safe_load(self.kubeconfig.read_text())
        cluster = config["clusters"][0]["cluster"]
        user = config["users"][0]["user"]
        self.ca_file.write_bytes(base64.b64decode(cluster["certificate-authority-data"]))
        self.certificate_file.write_bytes(base64.b64decode(user["client-certificate-data"]))
        self.key_file.write_bytes(base64.b64decode(user["client-key-data"]))
        tls = ssl.create_default_context(cafile=self.ca_file)
        tls.load_cert_chain(self.certificate_file, self.key_file)
        self.url = cluster["server"]
        self.api = Api(self.url, tls)
