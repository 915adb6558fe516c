"""A network as the text of a network file."""

import re
from collections.abc import Mapping
from typing import Any

from derive.model.network import Network
from derive.spec.settings import KEYS

WIDTH = 100


def network_file(network: Network) -> str:
    """In the form that the network was given in, with its current values, sizes and learning rate."""
    settings = {
        **network.settings,
        "learning_rate": network.learning_rate and float(network.learning_rate.value),
        "sizes": {name: size for name, size in network.sizes.items() if name not in network.unnamed_sizes},
        "values": network.values,
    }
    if stack := network.stack:
        inputs, *sizes = (width.substitute(network.printed_sizes) for width in stack.widths)
        settings["inputs"] = inputs.bare or inputs.constant
        settings["layers"] = [
            {key: it for key, it in (layer | {"size": size.bare or size.constant}).items() if it is not True}
            for layer, size in zip(settings["layers"], sizes, strict=True)
        ]
        if stack.samples in settings["sizes"] and not isinstance(settings.get("samples"), str):
            settings["samples"] = settings["sizes"].pop(stack.samples)
    present = {key: settings[key] for key in KEYS if settings.get(key) not in (None, {})}
    lines = [f"{key} = {_value(value)}" for key, value in present.items() if not isinstance(value, Mapping)]
    for key, table in present.items():
        if isinstance(table, Mapping):
            lines += ["", f"[{key}]", *(f"{_key(name)} = {_value(value)}" for name, value in table.items())]
    return "\n".join(lines) + "\n"


def _key(name: str) -> str:
    return name if re.fullmatch("[A-Za-z0-9_]+", name) else _value(name)


def _value(value: Any) -> str:
    match value:
        case bool():
            return str(value).lower()
        case str():
            escaped = re.sub(r'["\\]', r"\\\g<0>", value)
            escaped = re.sub(r"[\x00-\x08\x0b-\x1f\x7f]", lambda it: f"\\u{ord(it[0]):04x}", escaped)
            return f'"""\n{escaped}"""' if "\n" in value else f'"{escaped}"'
        case Mapping():
            return "{ " + ", ".join(f"{key} = {_value(entry)}" for key, entry in value.items()) + " }"
        case list() | tuple():
            entries = list(map(_value, value))
            line = f"[{', '.join(entries)}]"
            if value and (isinstance(value[0], Mapping) or (isinstance(value[0], list) and len(line) > WIDTH)):
                return "[\n" + "".join(f"  {entry},\n" for entry in entries) + "]"
            return line
    return repr(float(value)).removesuffix(".0")
