"""Tessera's imaging jobs as functions, on arrays or files.

>>> maps = tessera.unmix(cube, endmembers=4)  # an array, a DataArray or a path -> xarray.Dataset
>>> maps.abundances.sel(endmember=0).plot()
"""

from ._api import *  # noqa: F403
from ._calls import Findings as Findings
from ._calls import release_buffers as release_buffers
from ._device import DeviceArray as DeviceArray
from ._errors import Error as Error
from ._errors import InputError as InputError
from ._errors import TesseraWarning as TesseraWarning
from ._library import native as _native
from ._results import open as open
from ._results import save as save
from ._results import summary as summary
from ._tables import to_dataframe as to_dataframe

__version__: str = _native.version
backend: str = "cuda" if _native.is_gpu else "openmp"
