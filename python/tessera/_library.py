"""Loads the extension."""

import json
import os
from pathlib import Path
from typing import Any

__all__ = ["CARRIES_LIBRARIES", "PROGRAM", "TABLES", "native"]

PROGRAM = Path(__file__).with_name("tessera")
# A wheel of `./bootstrap package` has an MPI and an OpenMP of its own. One that pip compiled uses the system's.
CARRIES_LIBRARIES = Path(__file__).parent.with_name("tessera_imaging.libs").is_dir()

# Idle threads that spin for milliseconds starve the rest on shared cores. libgomp reads this as it loads, and never
# again. The system's copy may serve other libraries too, so it is left as it is.
_shortens_spin = CARRIES_LIBRARIES and not {"GOMP_SPINCOUNT", "OMP_WAIT_POLICY"} & os.environ.keys()
if _shortens_spin:
    os.environ["GOMP_SPINCOUNT"] = "1000"
try:
    from . import _native as native
finally:
    if _shortens_spin:
        del os.environ["GOMP_SPINCOUNT"]

# The `jobs`, `commands` and `cube_options` of this build.
TABLES: dict[str, Any] = json.loads(native.describe_tables())
