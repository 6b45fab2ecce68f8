"""Trains the LSTM with its defaults, tests it, and prints one JSON object. Exits 1 if a target is missed.

falls      SisFall, with eight subjects held out, and the sensor worn in every way
"""

import sys
import tempfile
from collections.abc import Callable
from itertools import product
from pathlib import Path

from falls_accuracy import falls
from harness import Figures, argument_parser, report

BENCHMARKS: dict[str, Callable[[Path, Path, int], Figures]] = {"falls": falls}


def main() -> int:
    parser = argument_parser(__doc__, list(BENCHMARKS))
    parser.add_argument("--seeds", nargs="+", type=int, default=[0], help="one training for each")
    arguments = parser.parse_args()
    figures = {}
    for name, seed in product(arguments.only, arguments.seeds):
        with tempfile.TemporaryDirectory(dir=arguments.folder) as folder:
            figures[f"{name}, seed {seed}"] = BENCHMARKS[name](arguments.programs / "tessera", Path(folder), seed)
    return report(arguments.programs, figures)


if __name__ == "__main__":
    sys.exit(main())
