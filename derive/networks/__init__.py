"""The bundled network files."""

import os

from derive.errors import unknown

_FOLDER = os.path.dirname(__file__)


def names() -> list[str]:
    return sorted(file.removesuffix(".toml") for file in os.listdir(_FOLDER) if file.endswith(".toml"))


def text(name: str) -> str:
    if name not in names():
        raise unknown("network", name, names())
    with open(os.path.join(_FOLDER, f"{name}.toml"), encoding="utf-8") as file:
        return file.read()


def summary(name: str) -> str:
    """The comment that opens the file."""
    return text(name).partition("\n")[0].removeprefix("# ")
