"""Whatever NETWORK may be: a file, standard input, a bundled name or a shape."""

import os
import re
import sys
import tomllib
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from derive import networks
from derive.errors import DeriveError, located, unknown
from derive.expr.pasted import tidy
from derive.model.network import Network
from derive.spec.equations import from_equations
from derive.spec.layers import from_layers
from derive.spec.places import Places
from derive.spec.settings import validate

MAX_BYTES = 20_000_000
_SHAPE = re.compile(r"([0-9]+|[^\W\d_][0-9]*)( ?- ?([0-9]+|[^\W\d_][0-9]*))+")


def load(
    network: str | os.PathLike[str] | Network,
    *,
    activations: str | Sequence[str] | None = None,
    loss: str | None = None,
    samples: int | str | None = None,
) -> Network:
    """A network from a file, `-` for standard input, a bundled name, or a shape such as 5-3-1.

    The options apply to a shape. `activations` has one name for each layer, or one for them all.
    """
    if not isinstance(network, str | os.PathLike | Network):
        raise DeriveError(f"a network is a file, a bundled name or a shape, not {type(network).__name__}.")
    if isinstance(network, str) and _SHAPE.fullmatch(shape := tidy(network)) and not os.path.isfile(network):
        return _from_shape(shape.replace(" ", "").split("-"), activations, loss, samples)
    for option, value in {"activations": activations, "loss": loss, "samples": samples}.items():
        if value is not None:
            raise DeriveError(f"--{option} applies only to a shape such as 5-3-1; any other network states its own.")
    if isinstance(network, Network):
        return network
    if isinstance(network, str) and network in networks.names() and not os.path.isfile(network):
        return from_text(networks.text(network), network)
    path = os.fspath(network)
    return from_text(read_text(path), "standard input" if path == "-" else path)


def read_text(path: str) -> str:
    """The text of a file, or of standard input for `-`."""
    if path != "-" and not os.path.exists(path) and not re.search(r"[./\\]", path):
        raise unknown("network", path, networks.names(), "Give a file, a shape such as 5-3-1, or see `derive new`.")
    with located(file="standard input" if path == "-" else path):
        if os.path.isdir(path):
            raise DeriveError("this is a folder, not a file.")
        try:
            if path == "-":
                data = sys.stdin.buffer.read(MAX_BYTES + 1)
            else:
                with open(path, "rb") as file:
                    data = file.read(MAX_BYTES + 1)
            _check_length(len(data))
            return data.decode("utf-8-sig")
        except FileNotFoundError:
            raise DeriveError("there is no such file.") from None
        except UnicodeDecodeError as error:
            line = data.count(b"\n", 0, error.start) + 1
            raise DeriveError("this is not UTF-8 text; save the file as UTF-8.", line=line) from None
        except (OSError, ValueError) as error:
            raise DeriveError(f"this cannot be read: {str(getattr(error, 'strerror', error)).lower()}.") from None


def _check_length(length: int) -> None:
    if length > MAX_BYTES:
        raise DeriveError(f"a network file may have at most {MAX_BYTES // 10**6} MB.")


def from_text(text: str, file: str | None = None) -> Network:
    """The network that the text of a network file describes. `file` names it in messages."""
    with located(file=file):
        _check_length(len(text))
        text = re.sub("\r\n?", "\n", text.removeprefix("\ufeff"))
        places = Places(text)
        settings = validate(parse_toml(text), places)
        return replace((from_layers if "layers" in settings else from_equations)(settings, places), file=file)


def parse_toml(text: str) -> dict[str, Any]:
    try:
        # A no-break space that was pasted between a key and its value is no space to TOML.
        table = tomllib.loads(re.sub(r"(?m)^[^\n\"']*\u00a0[^\n\"']*", lambda it: it[0].replace("\u00a0", " "), text))
    except tomllib.TOMLDecodeError as error:
        raise _not_toml(text, str(error)) from None
    except (RecursionError, ValueError):
        raise DeriveError("this holds a number that is too long, or lists that are nested too deep.") from None
    if not table:
        raise DeriveError("the file is empty; `derive new` has examples to start from.")
    return table


_SLIPS = {
    r"^\s*```": "Remove the lines of backticks around it.",
    r"=\s*-?[0-9]+,[0-9]|[\[,]\s*-?[0-9]+,0[0-9]": "Decimals take a point, as in 0.5.",
    r"[=\[,]\s*-?\.[0-9]|[0-9]\.\s*(,|\]|$)": "A number needs a digit on each side of its point, as in 0.5.",
    r"[“”„‘’]": 'Quotes must be straight ones: ".',
    r"[−–]": "A minus must be the plain one: -.",
    r'"[^"]*\\': "LaTeX goes in single quotes, as in '\\alpha'.",
    r"=\s*(True|False)\b": "Write true and false in lower case.",
    r"=\s*[^\W\d]": 'Text goes in quotes, and equations between equations = """ and """.',
}


def _not_toml(text: str, message: str) -> DeriveError:
    cause, _, place = message.partition(" (at ")
    line = int(found[1]) if (found := re.match(r"line (\d+)", place)) else text.rstrip().count("\n") + 1
    typed = text.split("\n", line)[line - 1][:1000]
    hint = next((" " + hint for slip, hint in _SLIPS.items() if re.search(slip, typed)), "")
    if cause.startswith(("Cannot overwrite", "Cannot declare")):
        cause, hint = "this name is given twice", ""
    return DeriveError(f"this is not valid TOML: {cause[0].lower()}{cause[1:120]}.{hint}", line=line)


def _from_shape(
    widths: Sequence[str], activations: str | Sequence[str] | None, loss: str | None, samples: int | str | None
) -> Network:
    inputs, *sizes = widths
    names = activations.split(",") if isinstance(activations, str) else list(activations or ["sigmoid"])
    if len(names) not in (1, len(sizes)):
        raise DeriveError(
            f"this shape has {len(sizes)} layer{'s' * (len(sizes) > 1)} after its inputs, but there are "
            f"{len(names)} activations; give one for each layer, or one for them all."
        )
    layers = [{"size": size, "activation": name} for size, name in zip(sizes, names * len(sizes), strict=False)]
    # One letter, as in --activations h,g, is a function that is left unspecified.
    functions = [name for name in dict.fromkeys(str(it).strip() for it in names) if re.fullmatch("[A-Za-z]", name)]
    given = {"inputs": inputs, "layers": layers, "functions": functions or None, "loss": loss, "samples": samples}
    return from_layers(validate(given, Places()), Places())
