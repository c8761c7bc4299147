"""All that a server holds for the workbench: the study in memory, the waiting files, the jobs and the engines."""

import hashlib
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from searchjudge.disk import open_plain
from searchjudge.errors import InputError
from searchjudge.study.store import Store
from searchjudge.web.jobs import Ask, Jobs, Reply
from searchjudge.web.tray import Tray
from searchjudge.workbench.bench import Bench


@dataclass(frozen=True)
class Opening:
    """What was named when the workbench was opened."""

    files: Sequence[Path] = ()
    engines: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # the keys of each file


class Workshop:
    """With no `opening`, the study is served for judging, and nothing is made ready until a lead asks."""

    def __init__(self, study: Store, opening: Opening | None) -> None:
        self._study, self.opening = study, opening
        self.bench, self.tray = Bench(Store(study.file)), Tray()
        self.jobs = Jobs(study.file, self.tray.folder)
        self._digests: dict[str, str] = {}  # of the named files that wait
        self._warming = threading.Thread(target=self._warm_up, daemon=True)

    @property
    def engines(self) -> Mapping[str, Mapping[str, Any]]:
        return self.opening.engines if self.opening else {}

    def start(self) -> None:
        if self.opening:
            self.jobs.warm_up()
            if self.opening.files:
                self.jobs.start("Adding your files", self._add_named)
            else:
                self._warming.start()

    def stop(self) -> None:
        self.jobs.stop()
        if self._warming.ident:
            self._warming.join()
        self.bench.study.close()
        self.tray.close()

    def _warm_up(self) -> None:
        with suppress(InputError):
            self.bench.scored()

    def _add_named(self, ask: Ask) -> Reply:
        """A file that was added at an earlier start is passed over, and so are the doubts about it."""
        assert self.opening is not None
        before, digests = self._study.setting("opened_files", []), self._digests
        for path in self.opening.files:
            with open_plain(path) as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest() + path.name  # type: ignore[call-overload]
            if digest not in before:
                digests[self.tray.take(path)] = digest
        reply = self.tray.read(ask, digests) if digests else {}
        is_clear = all(each.card and each.card["isReady"] for each in self.tray.waiting.values())
        return self.add(ask) if is_clear and "error" not in reply else reply

    def add(self, ask: Ask) -> Reply:
        reply = self.tray.add(ask)
        if digests := [self._digests.pop(name) for name in reply.get("added", []) if name in self._digests]:
            self._study.configure(opened_files=[*self._study.setting("opened_files", []), *digests])
        self._warm_up()
        return reply
