"""The record of a training run: a CSV of its losses and metrics, and a plot of them."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from tiretrack import files
from tiretrack.training.loop import Row


def write_curves(history: Mapping[str, list[Row]], table: Path, plot: Path) -> None:
    stages = {stage: pd.DataFrame(rows).set_index("step") for stage, rows in history.items()}
    files.write_text(
        table, pd.concat(stages, names=["stage"]).to_csv(float_format="%.5f", lineterminator="\n")
    )
    panels = [
        (f"{stage}: {kind}", part)
        for stage, rows in stages.items()
        for kind, pattern in (("training loss", "^loss"), ("validation", "^(?!loss)"))
        if not (part := rows.filter(regex=pattern)).columns.empty
    ]
    figure = Figure((4.5 * len(panels), 3.5), layout="constrained")
    for axes, (title, part) in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True):
        axes.plot(part, marker=".", label=list(part.columns))
        axes.set(title=title, xlabel="step", ylim=(0, None))
        axes.legend(fontsize="small")
    with files.atomic(plot) as partial:
        figure.savefig(partial)
