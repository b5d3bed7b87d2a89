"""Labels as datasets and labelling tools write them, read into one type."""

from tiretrack.labels.names import class_name, frame_name
from tiretrack.labels.reading import LABEL_SUFFIXES, read_labels
from tiretrack.labels.types import Clip, LabelledFrame, Labels

__all__ = ["LABEL_SUFFIXES", "Clip", "LabelledFrame", "Labels", "class_name", "frame_name", "read_labels"]
