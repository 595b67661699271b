"""Draws Parka's times beside delta-rs's."""

from collections.abc import Mapping
from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure

from bench.report import Results

_WRITERS = {"parka": ("Parka", "#1f6fb2", -0.2), "delta": ("delta-rs", "#b8b8b8", 0.2)}


def draw(results: Results, floors: Mapping[str, float], path: Path) -> None:
    figure = Figure(figsize=(9, 1.2 + 0.4 * len(results)), layout="constrained")
    for axes, step in zip(figure.subplots(1, 2, sharey=True), ("load", "commit"), strict=True):
        for writer, (label, colour, shift) in _WRITERS.items():
            seconds = {
                place + shift: getattr(measures[writer], f"{step}_seconds")
                for place, (name, measures) in enumerate(results.items())
                if writer in measures and (name, step) != ("spark-gzip", "load")
            }
            bars = axes.barh(list(seconds), list(seconds.values()), 0.4, color=colour, label=label)
            axes.bar_label(bars, fmt="%.2f", padding=3, fontsize=8)
        axes.set_xlabel(f"Seconds for a {step}")
        axes.margins(x=0.12)
        axes.spines[["top", "right"]].set_visible(False)
    places = [list(results).index(name) - 0.2 for name in floors]
    axes.scatter(list(floors.values()), places, marker="|", c="black", label="Copying its files")
    axes.set_yticks(range(len(results)), list(results))
    axes.invert_yaxis()
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=3)
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "parka"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})
