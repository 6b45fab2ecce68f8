"""Turns the flags in messages and help into keywords. The build uses this too, so it must not import NumPy."""

import keyword
import re
from collections.abc import Iterable, Mapping
from typing import Any

_FLAG = re.compile(
    r"(?<![\w/.-])--([a-z][a-z0-9]*(?:-[a-z0-9]+)*)(?![\w/-]|\.\w)(?: ([\w-]+(?:\.\d+)?)(?![\w/]|[,.]\w))?"
)
_OUTPUT = re.compile(r"\bgive -o (\S+), then run: tessera (\w+) \S+ -o (\S+)")


def identifier(name: str) -> str:
    name = name.lower().replace("-", "_")
    return f"{name}_" if keyword.iskeyword(name) else name


def with_keywords(text: str, options: Iterable[Mapping[str, Any]]) -> str:
    """ "give --band-axis first" becomes "give band_axis='first'". Other programs' flags stay."""
    known = {option["name"]: option for option in options}

    def replace(match: re.Match[str]) -> str:
        option, value = known.get(match[1].replace("-", "_")), match[2]
        if option is None:
            return match[0]
        name, rest = identifier(option["name"]), "" if value is None else f" {value}"
        if option["kind"] == "flag":
            return f"{name}=True{rest}"
        if value is not None and re.fullmatch(r"-?[\d.]+", value):
            return f"{name}={value}"
        if value is not None and (value in option["words"] or re.fullmatch(r"[\d.]+[KMGT]", value)):
            return f"{name}={value!r}"
        return f"{name}={rest}"

    return _OUTPUT.sub(r"give output='\1', then call tessera.\2('\1', '\3')", _FLAG.sub(replace, text))
