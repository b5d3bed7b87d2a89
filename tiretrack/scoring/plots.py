"""Precision-recall curves."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from numpy.typing import NDArray

from tiretrack.files import atomic
from tiretrack.scoring.gallery import write_gallery
from tiretrack.scoring.metrics import IOUS, RECALLS, Verdicts, curves
from tiretrack.scoring.trial import Trial


def write_plots(
    folder: Path, names: Sequence[str], judged: Sequence[tuple[Trial, Verdicts]], thresholds: Sequence[float]
) -> list[str]:
    """Write each file's curves and gallery, and the files side by side. Returns notes for the user."""
    notes, by_file = [], {}
    for number, (name, (trial, verdicts), threshold) in enumerate(
        zip(names, judged, thresholds, strict=True), 1
    ):
        # Names from labels never reach a path.
        tag = (
            "" if len(names) == 1 else f"_{number}_" + re.sub(r"[^\w.-]+", "_", name.rpartition(".")[0])[-60:]
        )
        precision = curves(trial.truth, trial.found)[0][..., 0]
        labelled = precision[0, 0] >= 0
        if labelled.any():
            by_file[name] = precision[..., labelled].mean(axis=2)
            lines = {f"IoU {iou:.2f}": line for iou, line in zip(IOUS, by_file[name], strict=True)}
            colours = colormaps["viridis"](np.linspace(0, 0.95, len(IOUS)))
            _draw(
                folder / f"precision_recall{tag}.png",
                {f"{name} ({', '.join(trial.classes)})": lines},
                colours,
            )
        else:
            notes.append(f"{name}: no curves, as the judged frames hold no labelled object.")
        notes += write_gallery(folder / f"errors{tag}.jpg", trial, verdicts, threshold)
    if by_file:
        panels = {f"IoU {IOUS[n]:g}": {name: lines[n] for name, lines in by_file.items()} for n in (0, 5)}
        _draw(folder / "models.png", panels, colormaps["tab10"](np.arange(10)))
    return notes


def _draw(
    path: Path, panels: Mapping[str, Mapping[str, NDArray[np.float64]]], colours: NDArray[np.float64]
) -> None:
    figure = Figure(figsize=(6.5 * len(panels), 5), layout="constrained")
    for axes, (title, lines) in zip(
        figure.subplots(1, len(panels), squeeze=False)[0], panels.items(), strict=True
    ):
        drawn = [
            axes.plot(RECALLS, line, color=colours[n % len(colours)])[0]
            for n, line in enumerate(lines.values())
        ]
        axes.set(xlabel="Recall", ylabel="Precision", xlim=(0, 1.01), ylim=(0, 1.02))
        axes.set_title(title, parse_math=False)
        axes.grid(alpha=0.3)
        legend = axes.legend(
            drawn,
            [f" {name}: AP {100 * line.mean():.1f}" for name, line in lines.items()],
            fontsize="small",
            loc="best",
        )
        for text in legend.get_texts():
            text.set_parse_math(False)
    with atomic(path) as partial:
        figure.savefig(partial, dpi=130)
