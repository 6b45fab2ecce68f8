#!/usr/bin/env python3
"""The `tessera` command of a wheel. It becomes the program, without waiting for NumPy and xarray to load."""

import importlib.util
import os
import signal
import sys

package = importlib.util.find_spec("tessera")
if package is None or package.origin is None:
    sys.exit("tessera: the package is not installed for this interpreter")
# The interpreter ignores these, and the program would inherit that.
for number in (signal.SIGPIPE, signal.SIGXFSZ):
    signal.signal(number, signal.SIG_DFL)
os.execv(os.path.join(os.path.dirname(package.origin), "tessera"), sys.argv)
