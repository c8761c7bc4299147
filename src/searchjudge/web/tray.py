"""Files that were dropped or named, and wait in a temporary folder until they are added to the study."""

import re
import shutil
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from searchjudge.errors import InputError, quoted
from searchjudge.web.jobs import Ask, Reply
from searchjudge.workbench.reading import Dropped

LARGEST_FILE = 256 << 20
MOST_FILES, MOST_BYTES = 200, 2 << 30


@dataclass
class Waiting:
    file: Dropped
    size: int
    card: dict[str, Any] | None = None  # how it was read


class Tray:
    """Collections of documents stay after they are added, so that later runs get their text too."""

    def __init__(self) -> None:
        self._temporary = TemporaryDirectory(prefix="searchjudge-", ignore_cleanup_errors=True)
        self.folder, self.downloads = Path(self._temporary.name, "files"), Path(self._temporary.name, "downloads")
        self.folder.mkdir()
        self.downloads.mkdir()
        self.waiting: dict[str, Waiting] = {}
        self.doubt: dict[str, Any] | None = None  # about all of them together
        self._collections: dict[str, Dropped] = {}

    def close(self) -> None:
        self._temporary.cleanup()

    def state(self) -> dict[str, Any]:
        files = [
            {"name": name, "options": each.file.options, "card": each.card} for name, each in list(self.waiting.items())
        ]
        return {"files": files, "doubt": self.doubt, "largest": LARGEST_FILE}

    def expect(self, name: str, size: int, made: float | None) -> str:
        """Make room for an upload. Returns the name that it goes by."""
        name = re.sub(r"[\x00-\x1f/\\:*?\"<>|=,]|^[-.\s]", "_", name[-100:]) or "file"
        if not 0 <= size <= LARGEST_FILE:
            limit = f"{name} is larger than the limit of {LARGEST_FILE >> 20} MiB for a file."
            raise InputError(f"{limit} Pack it with gzip, or name it when you open the workbench.", kind="limit")
        self.discard(name)
        if len(self.waiting) >= MOST_FILES or size + sum(each.size for each in self.waiting.values()) > MOST_BYTES:
            raise InputError(
                f"Up to {MOST_FILES} files, and {MOST_BYTES >> 30} GiB, can wait here. Add those first.", kind="limit"
            )
        (self.folder / name).touch()
        self.waiting[name] = Waiting(Dropped(name, made=made), size)
        return name

    def append(self, name: str, offset: int, data: bytes) -> None:
        waiting, path = self._get(name), self.folder / name
        if waiting.card or offset != path.stat().st_size or offset + len(data) > waiting.size:
            raise InputError(f"{name} arrived out of order. Drop it again.")
        try:
            with path.open("ab") as file:
                file.write(data)
        except OSError as error:
            raise InputError(f"Cannot keep {name}: {error.strerror}.", kind="storage") from None

    def take(self, path: Path) -> str:
        """A file that was named at the start, of any size. It is copied, so that it cannot change under us."""
        name = path.name if path.name not in self.waiting else f"{path.resolve().parent.name}-{path.name}"
        name = self.expect(name, 0, path.stat().st_mtime)
        shutil.copyfile(path, self.folder / name)
        return name

    def discard(self, name: str) -> None:
        self.doubt = None
        if self.waiting.pop(name, None) or self._collections.pop(name, None):
            (self.folder / name).unlink(missing_ok=True)

    def _get(self, name: str) -> Waiting:
        if name not in self.waiting:
            raise InputError(f"{quoted(name)} is no longer waiting. Drop it again.", kind="missing")
        return self.waiting[name]

    def settle(self, name: str, kind: str | None, options: dict[str, Any]) -> None:
        """What the user has said about a file."""
        waiting = self._get(name)
        if (self.folder / name).stat().st_size < waiting.size:
            raise InputError(f"{name} did not arrive whole. Drop it again.")
        waiting.file, waiting.card, self.doubt = replace(waiting.file, kind=kind, options=options), None, None

    def read(self, ask: Ask, names: Iterable[str]) -> Reply:
        reply = ask("read", files=[asdict(self.waiting[name].file) for name in names if name in self.waiting])
        for name, card in reply.pop("cards", {}).items():
            if name in self.waiting:
                self.waiting[name].card = card
        return reply

    def add(self, ask: Ask) -> Reply:
        """Those that are ready. The reply names them as `added`."""
        ready = [
            replace(each.file, kind=each.card["kind"])
            for each in list(self.waiting.values())
            if each.card and each.card["isReady"]
        ]
        if not ready:
            return {"added": [], "notes": []}
        reply = ask("add", files=list(map(asdict, [*ready, *self._collections.values()])))
        if "error" in reply:
            self.doubt = reply.get("doubt")
            return reply
        for file in ready:
            if file.kind == "documents" and file.name in self.waiting:
                del self.waiting[file.name]
                self._collections[file.name] = file
            else:
                self.discard(file.name)
        return reply | {"added": [file.name for file in ready]}
