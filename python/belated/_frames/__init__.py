"""The caller's frames: read as native tables, and built from them.

A library's module is imported only when one of its frames arrives.
"""

import os
import sys
from collections.abc import Mapping
from typing import Any

from belated._frames.base import Frame, Roles
from belated._native import Options

__all__ = ["Frame", "wrap"]


def wrap(data: Any, name: str, options: Options) -> Frame:
    """Reads `data`, which errors will call `name`."""
    roles = Roles(*options.roles)
    if _is_from(data, "pandas", "DataFrame", "Series"):
        from belated._frames.pandas import PandasFrame

        return PandasFrame(data, name, roles)
    if _is_from(data, "polars", "DataFrame", "LazyFrame", "Series"):
        from belated._frames.polars import PolarsFrame

        return PolarsFrame(data, name, roles)
    if _is_from(data, "pyspark.sql", "DataFrame"):
        # As an Arrow stream, all of it would be fetched to this machine unasked.
        raise TypeError(f"{name} is a Spark frame; use belated.spark.combine, or pass .toArrow()")
    if hasattr(data, "__arrow_c_stream__"):
        from belated._frames.arrow import ArrowFrame

        return ArrowFrame(data, name)
    if isinstance(data, Mapping):
        from belated._frames.numpy import DictFrame

        return DictFrame(data, name, roles)
    if isinstance(data, list | tuple) or hasattr(data, "__array__"):
        from belated._frames.numpy import from_array

        return from_array(data, name, roles)
    hint = "; read the file first" if isinstance(data, str | os.PathLike) else ""
    raise TypeError(
        f"{name} must be a pandas, polars or pyarrow frame, a dict of columns or an array, "
        f"not {type(data).__name__}{hint}"
    )


def _is_from(data: Any, library: str, *classes: str) -> bool:
    module = sys.modules.get(library)
    return module is not None and isinstance(data, tuple(getattr(module, it) for it in classes))
