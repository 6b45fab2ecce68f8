"""Writes the package's functions, classes and stubs from the tables of its extension:  generate.py PACKAGE"""

import json
import sys
import textwrap
import types
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

Entry = dict[str, Any]
REQUIRED = object()

# The objects that are fed a frame at a time: their job, base class and help, and the options that suit only a set.
OBJECTS = {
    "Detector": ("detect", "FrameJob", "Finds objects in one frame after another", {"annotations"}),
    "StereoMatcher": ("stereo", "FrameJob", "Matches one stereo pair after another", {"truth", "mask"}),
    "FaceTracker": ("landmarks", "VideoJob", "Follows faces from frame to frame", {"sequence", "truth", "boxes"}),
    "Classifier": ("classify", "FrameJob", "Classifies one image after another", {"truth"}),
}
# Options that apply only to a result in a file.
FILE_OPTIONS = {"compress", "overwrite"}

PREAMBLE = """\
# Written by python/generate.py from the job table.
from collections.abc import Sequence
from typing import Literal

import xarray as xr

from . import _calls, _cubes
from ._types import Communicator, FilePath, Listed, Source
"""


@dataclass(frozen=True)
class Argument:
    name: str
    type: str
    default: Any
    help: str
    option: str = ""  # its name in the table, if it has one


SOURCE_HELP = "A path, as the command takes it, or data in memory"
OUTPUT = Argument("output", "FilePath | None", None, "Write the result to this file, and return it lazily")
COMM = Argument("comm", "Communicator | None", None, "An mpi4py communicator, all of whose ranks make this call")
DEVICE_OUTPUT = Argument("device_output", "bool", False, "Leave the maps on the GPU")


def type_of(option: Entry) -> str:
    kind, words = option["kind"], option["words"]
    forms = {
        "flag": ["bool"],
        "integer": ["int"],
        "real": ["float"],
        "reals": ["float", "Sequence[float]"],
        "bytes": ["int", "str"],
        "word": [],
        "text": [] if option["takes_file"] else ["str"],
        "texts": [] if option["takes_file"] else ["Listed"],
    }[kind]
    literals = [*words, *(int(word) for word in words if word.isdigit())]
    forms += [f"Literal[{', '.join(map(repr, literals))}]"] * bool(words)
    forms += ["bool"] * ("off" in words) + ["Source"] * option["takes_file"] + ["None"] * (option["default"] is None)
    return " | ".join(forms)


class Writer:
    def __init__(self, tables: Entry, keywords: types.ModuleType) -> None:
        self.tables, self.keywords = tables, keywords
        self.code, self.stubs = [PREAMBLE], [PREAMBLE]
        self.names: list[str] = []

    def options(self, table: list[Entry], left_out: set[str] | None = None) -> list[Argument]:
        arguments = []
        for option in table:
            name, default = option["name"], option["default"]
            if name in {"json", *(left_out or ())}:
                continue
            about = "No progress and no warnings" if name == "quiet" else option["help"]
            about = self.keywords.with_keywords(about, table)
            default = tuple(default) if isinstance(default, list) else default
            arguments.append(Argument(self.keywords.identifier(name), type_of(option), default, about, name))
        return arguments

    def inputs(self, entry: Entry) -> list[Argument]:
        taken = {option["name"] for option in entry["options"]}
        arguments = []
        for place, name in enumerate(map(self.keywords.identifier, entry["inputs"]), 1):
            is_optional = place > len(entry["inputs"]) - entry["optional_inputs"]
            repeats = place == len(entry["inputs"]) and entry["last_input_repeats"]
            arguments.append(
                Argument(
                    f"{name}_input" if name in taken else name,
                    "Source | None" if is_optional else "Source",
                    None if is_optional else REQUIRED,
                    SOURCE_HELP + ("; or a list of them" if repeats else ""),
                )
            )
        return arguments

    def define(
        self,
        name: str,
        about: str,
        positional: list[Argument],
        named: list[Argument],
        returns: str,
        body: str,
        more: str = "",
    ) -> None:
        """A `name` that starts with a dot is a method. In the `body`, {keywords} is a dict of all options."""
        indent = "    " * name.startswith(".")
        arguments = positional + named

        def signature(typed: bool) -> str:
            parts = [
                one.name + f": {one.type}" * typed + ("" if one.default is REQUIRED else f" = {one.default!r}")
                for one in arguments
            ]
            parts[len(positional) : len(positional)] = ["*"] * bool(named)
            listed = "".join(f"    {part},\n" for part in ["self"] * bool(indent) + parts)
            return f"def {name.lstrip('.')}(\n{listed}){f' -> {returns}' * typed}:\n"

        lines = [f"{about}.", "", "Parameters", "----------"] if arguments else [f"{about}."]
        for one in arguments:
            lines += [f"{one.name} : {one.type}", textwrap.indent(textwrap.fill(f"{one.help}.", 100), "    ")]
        text = "\n".join([*lines, more]).replace("\\", "\\\\").replace('"""', '\\"""')
        docstring = textwrap.indent(f'"""{text}"""\n', "    ")
        keywords = "{" + ", ".join(f"{one.option!r}: {one.name}" for one in arguments if one.option) + "}"
        statement = body.replace("{keywords}", keywords)
        self.code.append(textwrap.indent(f"{signature(False)}{docstring}    {statement}\n", indent))
        self.stubs.append(textwrap.indent(signature(True) + docstring, indent))
        self.names += [name] * (not indent)

    def begin_class(self, name: str, base: str, about: str) -> None:
        for text in (self.code, self.stubs):
            text.append(f'class {name}(_calls.{base}):\n    """{about}."""\n')
        self.names.append(name)

    def add_job(self, job: Entry) -> None:
        inputs = self.inputs(job)
        datasets = [
            f"    {dataset['name'].replace('/', '_')} ({', '.join(dataset['dimensions'])}): {dataset['long_name']}\n"
            for dataset in job["schema"]
            if dataset["dimensions"] != [dataset["name"]]
        ]
        self.define(
            self.keywords.identifier(job["name"]),
            job["help"],
            inputs,
            [*self.options(job["options"]), OUTPUT, COMM, DEVICE_OUTPUT],
            "xr.Dataset",
            f"return _calls.run_job({job['name']!r}, [{names_of(inputs)}], {{keywords}}, output, comm, device_output)",
            "\nReturns\n-------\nxarray.Dataset\n    Those of these variables that the options call for:\n\n"
            + "".join(datasets),
        )

    def add_object(self, name: str, job_name: str, base: str, about: str, left_out: set[str]) -> None:
        job = self.tables["jobs"][job_name]
        self.begin_class(name, base, f"{about}, as `{job_name}` does, and keeps its model and buffers")
        options = self.options(job["options"], left_out | FILE_OPTIONS)
        model = [Argument("model", "Source", REQUIRED, one.help, "model") for one in options if one.name == "model"]
        named = [one for one in options if one.name != "model"]
        body = f"super().__init__({job_name!r}, {{keywords}}, device_output)"
        self.define(".__init__", "Takes the options of the job", model, [*named, DEVICE_OUTPUT], "None", body)
        frames = self.inputs(job) if len(job["inputs"]) > 1 else [Argument("frame", "Source", REQUIRED, "An image")]
        self.define(".__call__", job["help"], frames, [], "xr.Dataset", f"return self._run({names_of(frames)})")

    def add_command(self, command: Entry, is_method: bool) -> None:
        inputs = self.inputs(command)[is_method:]
        outputs = [Argument("output", "FilePath", REQUIRED, "The file to write")] * command["takes_output"]
        ranks = [COMM] * command["uses_ranks"]
        passed = "".join(f", {one.name}={one.name}" for one in outputs + ranks)
        sources = "self.path, " * is_method + names_of(inputs)
        self.define(
            "." * is_method + command["name"],
            command["help"],
            inputs + outputs,
            self.options(command["options"]) + ranks,
            "_calls.Findings",
            f"return _calls.run_command({command['name']!r}, [{sources}], {{keywords}}{passed})",
        )

    def add_all(self) -> None:
        for job in self.tables["jobs"].values():
            self.add_job(job)
        for name, recipe in OBJECTS.items():
            self.add_object(name, *recipe)
        self.begin_class("Campaign", "CampaignFile", "A campaign file, which each method reads afresh")
        for is_method in (True, False):
            for command in self.tables["commands"].values():
                if (command["inputs"][0] == "CAMPAIGN") == is_method:
                    self.add_command(command, is_method)
        path = Argument("path", "FilePath", REQUIRED, "The file")
        about = "A campaign to plan, run, submit and summarize"
        self.define("campaign", about, [path], [], "Campaign", "return Campaign(path)")
        decodes = Argument("mask_and_scale", "bool", True, "Apply the gains, with NaN for no data. False: as stored")
        self.define(
            "open_cube",
            "Opens any cube that the program reads, as (band, y, x). Its values are read when they are used",
            [path],
            [decodes, *self.options(self.tables["cube_options"])],
            "xr.DataArray",
            "return _cubes.open_cube(path, mask_and_scale, {keywords})",
        )
        for text in (self.code, self.stubs):
            text.append(f"__all__ = {self.names!r}\n")


def names_of(arguments: list[Argument]) -> str:
    return ", ".join(one.name for one in arguments)


def main(package: Path) -> None:
    # These two load alone. The package itself needs NumPy and xarray, and what is written here.
    sys.path.insert(0, str(package))
    writer = Writer(json.loads(import_module("_native").describe_tables()), import_module("_keywords"))
    writer.add_all()
    (package / "_api.py").write_text("\n\n".join(writer.code))
    (package / "_api.pyi").write_text("\n".join(writer.stubs))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
