"""The bundled network and lesson files."""

import os

from derive.errors import unknown

_FOLDER = os.path.dirname(__file__)
_LESSONS = os.path.join(_FOLDER, "lessons")


def _files(folder: str) -> list[str]:
    return sorted(file.removesuffix(".toml") for file in os.listdir(folder) if file.endswith(".toml"))


def names() -> list[str]:
    return _files(_FOLDER)


def lessons() -> list[str]:
    return _files(_LESSONS)


def text(name: str) -> str:
    if name not in (known := [*names(), *lessons()]):
        raise unknown("network", name, known)
    with open(os.path.join(_LESSONS if name in lessons() else _FOLDER, f"{name}.toml"), encoding="utf-8") as file:
        return file.read()


def summary(name: str) -> str:
    """The comment that opens the file."""
    return text(name).partition("\n")[0].removeprefix("# ")
