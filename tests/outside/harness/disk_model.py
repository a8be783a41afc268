"""What a power cut can leave of a folder, given every change and sync that was made to it.

It assumes no more than POSIX promises. A file's sync covers its content and size but not its name,
and a folder's covers its entries. Of what is not synced, any part may last: any sectors of any
write, any earlier size, any creations, renames and removals. As on Linux, a failed sync gives up on
its pages, so that the next one succeeds without them.
"""

import random
from dataclasses import dataclass
from pathlib import Path, PurePath

PAGE = 4096
SECTOR = 512


@dataclass(frozen=True)
class Step:
    kind: str  # mkdir, write, resize, rename, unlink, [failed-]sync, [failed-]flush
    path: PurePath
    number: int  # an offset or a size
    data: bytes

    def __str__(self) -> str:
        return f"{self.kind} {self.path} at {self.number}, {len(self.data)} bytes"


class Luck:
    """Decides what lasts of what was not synced: nothing at 0, and everything at 1."""

    def __init__(self, chance: float, seed: int = 0) -> None:
        self.chance = chance
        self.seed = seed
        self._random = random.Random(seed)

    def __str__(self) -> str:
        return f"Luck({self.chance}, seed={self.seed})"

    def keeps(self) -> bool:
        return self._random.random() < self.chance


def _resize(content: bytearray, size: int) -> None:
    del content[size:]
    content.extend(bytes(size - len(content)))


def _overwrite(content: bytearray, offset: int, data: bytes) -> None:
    """Within its size."""
    data = data[: max(0, len(content) - offset)]
    content[offset : offset + len(data)] = data


def _pages(step: Step) -> range:
    return range(step.number // PAGE * PAGE, step.number + len(step.data), PAGE)


class File:
    def __init__(self, content: bytes = b"") -> None:
        self.cached = bytearray(content)
        self.synced = bytearray(content)
        self.sizes: list[int] = []  # since the last sync
        self.versions: dict[int, list[bytes]] = {}  # of each page that is not synced, by offset
        self.dirty: set[int] = set()  # the pages that a sync would write

    def resize(self, size: int) -> None:
        _resize(self.cached, size)
        self.sizes.append(size)

    def write(self, step: Step) -> None:
        if (end := step.number + len(step.data)) > len(self.cached):
            self.resize(end)
        _overwrite(self.cached, step.number, step.data)
        for page in _pages(step):
            self.versions.setdefault(page, []).append(bytes(self.cached[page : page + PAGE]))
            self.dirty.add(page)

    def sync(self, step: Step) -> None:
        pages = self.dirty & set(_pages(step)) if step.kind.endswith("flush") else set(self.dirty)
        self.dirty -= pages
        if step.kind == "sync":
            _resize(self.synced, len(self.cached))
            self.sizes.clear()
        if not step.kind.startswith("failed"):
            for page in pages:
                _overwrite(self.synced, page, self.versions.pop(page)[-1])

    def leave(self, path: Path, luck: Luck) -> None:
        content = self.synced.copy()
        _resize(content, next((s for s in reversed(self.sizes) if luck.keeps()), len(content)))
        for page, versions in self.versions.items():
            for version in filter(lambda _: luck.keeps(), versions):
                is_whole = luck.keeps()
                for at in range(0, PAGE, SECTOR):
                    if is_whole or luck.keeps():
                        _overwrite(content, page + at, version[at : at + SECTOR])
        path.write_bytes(content)


Entries = dict[str, "File | Folder | None"]


class Folder:
    def __init__(self, like: Path | None = None) -> None:
        self.cached: Entries = {
            entry.name: Folder(entry) if entry.is_dir() else File(entry.read_bytes())
            for entry in (like.iterdir() if like else [])
        }
        self.synced = dict(self.cached)
        self.changes: list[Entries] = []  # since the last sync; each is atomic

    def _change(self, entries: Entries) -> None:
        self.cached |= entries
        self.changes.append(entries)

    def _sync(self, step: Step) -> None:
        if step.kind == "sync":
            self.synced = dict(self.cached)
            self.changes.clear()

    def _file(self, name: str) -> File:
        """A file comes to be when it is first used."""
        if not self.cached.get(name):
            self._change({name: File()})
        file = self.cached[name]
        assert isinstance(file, File)
        return file

    def take(self, step: Step, depth: int = 0) -> None:
        if depth == len(step.path.parts):
            return self._sync(step)
        name = step.path.parts[depth]
        if isinstance(inner := self.cached.get(name), Folder):
            return inner.take(step, depth + 1)
        assert depth == len(step.path.parts) - 1, f"no folder for {step}"
        match step.kind:
            case "mkdir":
                self._change({name: Folder()})
            case "unlink":
                self._change({name: None})
            case "rename":  # always within one folder
                self._change({name: None, PurePath(step.data.decode()).name: self._file(name)})
            case "resize":
                self._file(name).resize(step.number)
            case "write":
                self._file(name).write(step)
            case _:
                self._file(name).sync(step)

    def leave(self, path: Path, luck: Luck) -> None:
        """Makes at `path` what a power cut would leave now."""
        entries = dict(self.synced)
        for change in self.changes:
            if luck.keeps():
                entries |= change
        path.mkdir()
        for name, entry in entries.items():
            if entry:
                entry.leave(path / name, luck)
