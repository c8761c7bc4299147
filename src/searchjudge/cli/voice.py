"""Options and commands as they are typed in a terminal."""

import shlex
from collections.abc import Mapping

import click

from searchjudge.errors import Remedy, Setting, Voice

_COMMANDS = {"evaluate": "eval", "settled": "status", "trec_eval": "trec-eval", "open_workbench": "open"}
_PARAMETERS = {"run": "runs"}  # where a call's keyword has another name here


class Terminal(Voice):
    """Advice is for the command that is running, and is left out if that has no such option."""

    def __init__(self, commands: Mapping[str, click.Command], running: str | None) -> None:
        self._commands, self._running = commands, commands.get(running or "")

    def _find(self, name: str) -> click.Parameter | None:
        found = [
            each
            for each in (self._running.params if self._running else [])
            if each.name in (name, _PARAMETERS.get(name))
        ]
        return next(iter(found), None)

    def name(self, option: str) -> str:
        parameter = self._find(option)
        if not isinstance(parameter, click.Option):
            return option
        return next((each for each in parameter.opts if each.startswith("--") and "_" not in each), parameter.opts[0])

    def setting(self, option: str, value: Setting = None) -> str:
        if isinstance(value, list):  # a further one of what is given as an argument
            return " ".join(f"--{option} {shlex.quote(each)}" for each in value if each is not None)
        parameter = self._find(option)
        if isinstance(value, Mapping):
            typed = shlex.quote(",".join(f"{key}={each}" for key, each in value.items()))
        elif value is None:
            typed = (getattr(parameter, "metavar", None) or option.upper()).replace("[RUN]", "RUN")
            typed = "FILE" if "FILE" in typed.split("|") else typed  # a bar would be a pipe, if it were pasted
        else:
            typed = shlex.quote(str(value))
        if isinstance(parameter, click.Argument):
            return typed
        return self.name(option) if value is True else f"{self.name(option)} {typed}"

    def call(self, command: str, settings: Mapping[str, Setting]) -> str:
        name = _COMMANDS.get(command, command)
        there = Terminal(self._commands, name)
        return f"`{' '.join(['searchjudge', name, *(there.setting(*each) for each in settings.items())])}`"

    def advice(self, remedy: Remedy) -> str:
        if not remedy.command:
            return super().advice(remedy) if all(map(self._find, remedy.settings)) else ""
        return super().advice(remedy) if _COMMANDS.get(remedy.command, remedy.command) in self._commands else ""
