"""Collects the headline rows of each subject."""

import importlib
import json
import sys
from collections.abc import Sequence

from harness import Figures
from headline.rows import Setup

SUBJECTS = ["unmixing", "archives", "matching", "detection", "faces", "networks", "start_up"]


def measure(setup: Setup, subjects: Sequence[str], function: str) -> Figures:
    """What `function`, which is `rows` or `many_cores`, gives in each subject's module that has it."""
    rows = []
    for subject in subjects:
        module = importlib.import_module(f"headline.{subject}")
        for row in getattr(module, function)(setup) if hasattr(module, function) else []:
            print(json.dumps(row), file=sys.stderr, flush=True)
            rows.append({"subject": subject, **row})
    return {"rows": rows, "met": all(row["met"] for row in rows)}


def merged(earlier: Figures, new: Figures) -> Figures:
    """`new`, with the rows of the subjects that only `earlier` has."""
    measured = {row["subject"] for row in new["rows"]}
    kept = [row for row in earlier["rows"] if row["subject"] not in measured]
    rows = sorted(kept + new["rows"], key=lambda row: SUBJECTS.index(row["subject"]))
    return {**new, "rows": rows, "met": all(row["met"] for row in rows)}
