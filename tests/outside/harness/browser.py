"""Headless Chromium, driven over the W3C WebDriver protocol."""

import contextlib
import http.client
import json
import os
import re
import shutil
from pathlib import Path
from typing import Any

from .peers import MissingPeer
from .process import Process
from .wait import PATIENCE, wait_until

ELEMENT = "element-6066-11e4-a52e-4f735466cecf"
RIGHT, DOWN, ESCAPE, BACKSPACE = "\ue014", "\ue015", "\ue00c", "\ue003"
FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-dev-shm-usage",
    "--disable-sync",
    "--window-size=1440,1000",
]


def _installed(name: str) -> str:
    if not (path := shutil.which(name)):
        raise MissingPeer(f"{name} is not installed: run tools/setup outside")
    return path


class Browser:
    """`with` starts and stops it. Elements are named by CSS selectors."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._session = "/session"

    def __enter__(self) -> "Browser":
        flags = [*FLAGS, f"--user-data-dir={self._folder}"]
        if os.geteuid() == 0:
            flags.append("--no-sandbox")
        wanted = {
            "goog:chromeOptions": {"binary": _installed("chromium"), "args": flags},
            "goog:loggingPrefs": {"browser": "SEVERE"},
        }
        with contextlib.ExitStack() as parts:
            driver = parts.enter_context(Process(_installed("chromedriver"), "--port=0"))
            started = re.compile(r"successfully on port (\d+)\.")
            self._port = int(wait_until(lambda: started.search(driver.stdout), "chromedriver")[1])
            self._session += "/" + self.call("", capabilities={"alwaysMatch": wanted})["sessionId"]
            parts.callback(self.call, "", method="DELETE")
            self._parts = parts.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._parts.close()

    def call(self, path: str, method: str = "POST", **body: object) -> Any:
        connection = http.client.HTTPConnection("127.0.0.1", self._port, timeout=2 * PATIENCE)
        with contextlib.closing(connection):
            text = json.dumps(body) if method == "POST" else None
            connection.request(method, self._session + path, text)
            response = connection.getresponse()
            value = json.load(response)["value"]
        assert response.status == 200, value["message"]
        return value

    def open(self, url: str) -> None:
        """Also forgets the errors so far."""
        self.call("/url", url="about:blank")
        self.errors()
        self.call("/url", url=url)

    def errors(self) -> list[str]:
        """What the console has complained of since the last call."""
        return [entry["message"] for entry in self.call("/se/log", type="browser")]

    def script(self, source: str, *arguments: object) -> Any:
        return self.call("/execute/sync", script=source, args=arguments)

    def texts(self, selector: str) -> list[str]:
        """Of each such element that is not hidden."""
        source = """return [...document.querySelectorAll(arguments[0])]
            .filter((each) => each.checkVisibility()).map((each) => each.textContent)"""
        return list(self.script(source, selector))

    def wait_for(self, selector: str, *parts: str) -> str:
        """The text of an element that has all the parts."""

        def found() -> list[str]:
            return [text for text in self.texts(selector) if all(part in text for part in parts)]

        return wait_until(found, f"{parts} in {selector}")[0]

    def click(self, selector: str) -> None:
        self.call(f"{self._find(selector)}/click")

    def type(self, selector: str, keys: str) -> None:
        self.call(f"{self._find(selector)}/value", text=keys)

    def press(self, key: str) -> None:
        """Wherever the focus is."""
        strokes = [{"type": stroke, "value": key} for stroke in ("keyDown", "keyUp")]
        self.call("/actions", actions=[{"type": "key", "id": "keyboard", "actions": strokes}])

    def emulate(self, **features: str) -> None:
        """Media features, such as prefers_color_scheme="dark". With none, the defaults."""
        chosen = [{"name": name.replace("_", "-"), "value": features[name]} for name in features]
        self.call(
            "/goog/cdp/execute", cmd="Emulation.setEmulatedMedia", params={"features": chosen}
        )

    def _find(self, selector: str) -> str:
        return "/element/" + str(
            self.call("/element", using="css selector", value=selector)[ELEMENT]
        )
