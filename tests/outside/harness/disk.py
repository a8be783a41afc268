"""A disk that can fail, fill up and lose power, under the real program (drivers/disk_shim.c).

disk = Disk(tmp_path / "disk")
with disk.server(tmp_path / "server") as server:
    ...
    server.kill()
    disk.cut_power(Luck(0.5, seed=1))
    server.start()
"""

import os
import shutil
import signal
import struct
from enum import IntEnum
from pathlib import Path

from .disk_model import Folder, Luck, Step
from .peers import program
from .server import Listwatch

PLAN = struct.Struct("qq")


class Fault(IntEnum):
    NONE = 0
    CRASH = 1  # kill -9, before any change or sync
    FOLDER_CRASH = 2  # kill -9, before a folder's sync
    FAILED_SYNC = 3  # once
    FULL = 4  # from a write on, until the next plan


class Disk:
    _position: int  # how much of the journal is in `_steps`

    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self.files = self.folder / "files"
        self.files.mkdir(parents=True)
        (self.folder / "plan").write_bytes(PLAN.pack(Fault.NONE, 0))
        self.env = {
            "LISTWATCH_DISK": self.folder,
            "LD_PRELOAD": program("tests/unit/disk_shim.so"),
            "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
        }
        self._begin_journal()

    def server(self, folder: Path, *flags: object, command: str = "serve") -> Listwatch:
        """A server, yet to be started, whose data is on this disk."""
        server = Listwatch(folder, *flags, command=command)
        server.data_dir = self.files / "data"
        server.process_env = self.env
        return server

    def plan(self, fault: Fault, after: int = 0) -> None:
        """Lets `after` of the calls that the fault applies to through, and strikes the next."""
        with open(self.folder / "plan", "r+b") as plan:
            plan.write(PLAN.pack(fault, after))

    def has_struck(self) -> bool:
        return bool(PLAN.unpack((self.folder / "plan").read_bytes())[1] < 0)

    def await_crash(self, server: Listwatch) -> None:
        server.running = False
        assert server.process.wait() == -signal.SIGKILL, server.process
        self.plan(Fault.NONE)

    def steps(self) -> list[Step]:
        """Every change and sync since the power came on."""
        with open(self.folder / "journal", "rb") as journal:
            journal.seek(self._position)
            while (line := journal.readline()).endswith(b"\n"):
                kind, path, number, length = line.decode().split("\t")
                if len(data := journal.read(int(length))) < int(length):
                    break
                self._steps.append(
                    Step(kind, Path(path).relative_to(self.files), int(number), data)
                )
                self._position = journal.tell()
        return list(self._steps)

    def cut_power(self, luck: Luck) -> None:
        """Of what was not synced, only what `luck` keeps is left. Nothing may be running."""
        for step in self.steps():
            self._model.take(step)
        shutil.rmtree(self.files)
        self._model.leave(self.files, luck)
        self._begin_journal()

    def _begin_journal(self) -> None:
        (self.folder / "journal").write_bytes(b"")
        self._model = Folder(self.files)
        self._steps: list[Step] = []
        self._position = 0
