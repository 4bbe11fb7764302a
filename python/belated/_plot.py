"""The report's charts, drawn by matplotlib. Every number comes from Rust."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib import dates, ticker

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# The page's light colours.
_MODELS = ["#44aa99", "#d4bd5a", "#cc6677", "#88ccee", "#332288", "#117733", "#aa4499", "#882255"]
_COLOURS = {
    **{f"c{place}": colour for place, colour in enumerate(_MODELS)},
    **dict.fromkeys(["actual", "mix"], "#171b22"),
    **dict.fromkeys(["mean", "median"], "#5b6472"),
    "ensemble": "#1763d6",
    "bound": "#c94f00",
    "other": "#b4bac4",
}
_MAX_KEYS = 12
_MAX_NAMES = 6


def figures(sections: list[dict[str, Any]]) -> dict[str, Figure]:
    """A figure for each chart in the first view of each section."""
    return {
        panel["key"]: _figure(panel, section["views"][0]["label"] if section["picker"] else None)
        for section in sections
        for panel in section["views"][0]["panels"]
        if "charts" in panel
    }


def _figure(panel: dict[str, Any], series: str | None) -> Figure:
    chart = panel["charts"][0]
    figure: Figure
    # Names are text, whatever dollar signs they hold.
    with plt.rc_context({"text.parse_math": False, "text.usetex": False}):
        figure, axes = plt.subplots(figsize=(9, 3.8), layout="constrained")
        axes.set_title(panel["title"] + (f": {series}" if series else ""), loc="left")
        axes.set_xlabel(chart["axis_label"])
        axes.spines[["top", "right"]].set_visible(False)
        x = _across(axes, chart)
        lines = [line for line in chart["lines"] if not line.get("hidden")]
        if lines and lines[0]["style"] == "strip":
            _strips(axes, x, lines)
        else:
            _lines(axes, x, lines, chart["unit"])
    return figure


def _across(axes: Axes, chart: dict[str, Any]) -> Any:
    """Sets up the horizontal axis, and returns the points on it."""
    x, axis = np.array(chart["x"]), chart["axis"]
    if axis["kind"] == "time":
        locator = dates.AutoDateLocator()
        axes.xaxis.set_major_locator(locator)
        axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))
        return np.round(x * 1e6).astype("int64").astype("datetime64[us]")
    if axis["kind"] == "names":
        stride = -(-len(x) // _MAX_NAMES)
        axes.set_xticks(x[::stride], axis["names"][::stride])
        axes.set_xlim(-1, len(x))
    elif axis["kind"] == "log":
        axes.set_xscale("log")
        _plain_labels(axes.xaxis)
    else:
        axes.xaxis.set_major_locator(ticker.MaxNLocator(integer=True))
    return x


def _plain_labels(axis: Any) -> None:
    """A logarithmic axis would label itself in TeX, which these figures do not parse."""
    axis.set_major_formatter(ticker.LogFormatter())
    axis.set_minor_formatter(ticker.LogFormatter())


def _lines(axes: Axes, x: Any, lines: list[dict[str, Any]], unit: str) -> None:
    floor, drawn = np.zeros(len(x)), list[Any]()
    for line in lines:
        values, colour = np.array(line["values"], float), _COLOURS[line["colour"]]
        match line["style"]:
            case "band":
                lows = np.array(line["lows"], float)
                drawn.append(axes.fill_between(x, lows, values, color=colour, alpha=0.2, lw=0))
            case "stacked":
                drawn.append(axes.fill_between(x, floor, floor + values, color=colour, lw=0))
                floor = floor + values
            case "bars":
                drawn.append(axes.bar(x, values, color=colour))
            case "dots":
                drawn += axes.plot(x, values, "o", color=colour, markersize=2 if len(x) > 30 else 6)
            case style:
                marker = "o" if len(x) <= 16 else None
                drawn += axes.plot(x, values, linestyle=style, marker=marker, color=colour, lw=1.3)
    if unit == "log":
        axes.set_yscale("log")
        _plain_labels(axes.yaxis)
    elif unit != "plain":
        axes.axhline(0, color=_COLOURS["other"], lw=0.8, zorder=0)
    if unit == "percent":
        axes.yaxis.set_major_formatter(ticker.PercentFormatter())
    names = [line["name"] for line in lines[:_MAX_KEYS]]
    axes.legend(drawn[:_MAX_KEYS], names, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)


def _strips(axes: Axes, x: Any, lines: list[dict[str, Any]]) -> None:
    rows = np.arange(len(lines))
    shares = np.array([line["values"] for line in lines], float)
    axes.pcolormesh(x, rows, shares, cmap="Blues", vmin=0, vmax=130, shading="nearest")
    axes.set_yticks(rows, [line["name"] for line in lines], fontsize=min(10, 170 / len(lines)))
    axes.invert_yaxis()
