"""The report of a result or of a state: as a page, in a notebook, and as figures."""

from __future__ import annotations

import html
import json
from typing import TYPE_CHECKING, Any, overload

if TYPE_CHECKING:
    from os import PathLike

    from matplotlib.figure import Figure

    from belated._native import Report


class Reporting:
    """What can be shown as a report."""

    def _report(self, brief: bool, series: str | None) -> Report:
        raise NotImplementedError

    @overload
    def to_html(self, path: None = None) -> str: ...
    @overload
    def to_html(self, path: str | PathLike[str]) -> None: ...
    def to_html(self, path: str | PathLike[str] | None = None) -> str | None:
        """Writes the report as one page that opens offline; with no path, returns the page."""
        report = self._report(False, None)
        if path is None:
            return report.html()
        report.write(path)
        return None

    def plot(self, series: Any = None) -> dict[str, Figure]:
        """The report's charts as matplotlib figures, by name.

        Args:
            series: The id of one series, whose `forecasts`, `weights`, `loss` and `regret` are
                drawn; a tuple if there are several id columns. By default, the charts are those of
                the first series and then those of the whole table.
        """
        try:
            from belated._plot import figures
        except ModuleNotFoundError as error:
            if not (error.name or "").startswith("matplotlib"):
                raise
            raise ModuleNotFoundError("plot() needs matplotlib: pip install matplotlib") from error
        parts = series if isinstance(series, tuple | list) else [series]
        label = None if series is None else "/".join(map(str, parts))
        sections = json.loads(self._report(False, label).json())["sections"]
        return figures(sections if series is None else sections[:1])


def framed(report: Report) -> str:
    """A page for a notebook, in a frame that keeps its styles and scripts to itself."""
    page = html.escape(report.html(), quote=False).replace("'", "&#39;")
    style = "width: 100%; height: 820px; border: 0; resize: vertical"
    return (
        f"<iframe title='Report' sandbox='allow-scripts' style='{style}' srcdoc='{page}'></iframe>"
    )
