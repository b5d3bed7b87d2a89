"""The weights that fine-tuning starts from."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import torch

from tiretrack.models.registry import find
from tiretrack.models.weights import Model, build, load_model

_ROWS_PER_CLASS = {"cls_score": (1, 1), "bbox_pred": (4, 1), "presence": (1, 0)}
"""For each layer with rows for every class: how many, and whether the background's come first."""


def adapted(name: str | Path, classes: Sequence[str]) -> Model:
    """A trained model with outputs for these classes. A class that is new starts as a copy of its first."""
    old = load_model(find(name))
    new = build(replace(old.card, classes=tuple(classes)), imagenet=False)
    origins = [old.card.classes.index(each) if each in old.card.classes else 0 for each in classes]
    for source, target in zip(old.networks().values(), new.networks().values(), strict=True):
        values = source.state_dict()
        for key, value in values.items():
            if layout := _ROWS_PER_CLASS.get(key.removeprefix("roi_heads.box_predictor.").split(".")[0]):
                rows, background = layout
                order = torch.tensor([0] * background + [origin + background for origin in origins])
                values[key] = value.unflatten(0, (-1, rows))[order].flatten(0, 1)
        target.load_state_dict(values)
    return new
