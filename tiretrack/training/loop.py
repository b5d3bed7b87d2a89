"""The one training loop: any network, on one or several devices, resumable after a kill."""

import math
import os
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import torch
from accelerate import Accelerator, DistributedDataParallelKwargs
from torch.utils.data import DataLoader, Dataset

from tiretrack import files
from tiretrack.errors import TiretrackError, UsageError
from tiretrack.models.devices import fastest_dtype
from tiretrack.models.precision import Network
from tiretrack.progress import Progress

STATE_FORMAT = 1
CHECKPOINT_EVERY_S = 60
Row = dict[str, float]


@dataclass(frozen=True)
class Schedule:
    steps: int
    batch: int
    """Over all devices."""
    rate: float
    optimiser: Literal["adamw", "adam", "sgd"] = "adamw"
    weight_decay: float = 0.02
    cuts: tuple[float, ...] | None = None
    """The shares of the run at which the rate is cut tenfold. None is a cosine."""
    warm_up: float = 0.04
    trunk_rate: float = 1.0
    """The pretrained layers' share of the rate."""
    checks: int = 10
    """How often the run is validated."""

    def factor(self, step: int) -> float:
        done = step / self.steps
        warm = min(1, (step + 1) / max(1, self.warm_up * self.steps))
        if self.cuts is None:
            return warm * (0.01 + 0.99 * (1 + math.cos(math.pi * done)) / 2)
        return warm * 0.1 ** sum(done >= cut for cut in self.cuts)


@dataclass
class Session:
    """What the stages of one run share."""

    folder: Path
    """For frames taken from videos, and for checkpoints. It is removed when the run is done."""
    device: torch.device
    seed: int
    progress: Progress
    accelerator: Accelerator
    history: dict[str, list[Row]] = field(default_factory=dict)
    data: str = ""
    """Identifies the pictures and labels, so that a checkpoint is never resumed on others."""

    def checkpoint(self, stage: str) -> Path:
        return self.folder / self.data / f"{stage}.checkpoint"


def accelerator_for(device: torch.device) -> Accelerator:
    # Unused: the coarse levels of an FPN may get no region in a step.
    handlers = [DistributedDataParallelKwargs(find_unused_parameters=True, broadcast_buffers=False)]
    return Accelerator(cpu=device.type == "cpu", kwargs_handlers=handlers)


class _Samples(Dataset[Any]):
    def __init__(self, sample: Callable[[int], Any]) -> None:
        self.sample = sample

    def __getitem__(self, index: int) -> Any:
        return self.sample(index)


def _optimiser(network: Network, schedule: Schedule) -> torch.optim.Optimizer:
    groups: dict[tuple[float, float], list[torch.Tensor]] = {}
    for name, parameter in network.named_parameters():
        if parameter.requires_grad:
            rate = schedule.rate * (schedule.trunk_rate if ".stages." in name or "features." in name else 1)
            groups.setdefault((rate, schedule.weight_decay * (parameter.ndim > 1)), []).append(parameter)
    settings = [
        {"params": group, "lr": rate, "weight_decay": decay} for (rate, decay), group in groups.items()
    ]
    if schedule.optimiser == "sgd":
        return torch.optim.SGD(settings, momentum=0.9)
    return (torch.optim.Adam if schedule.optimiser == "adam" else torch.optim.AdamW)(settings, fused=True)


def training_dtype(network: Network, device: torch.device) -> torch.dtype:
    """On a CPU, depthwise layers learn no faster in half precision."""
    convolutions = (module for module in network.modules() if isinstance(module, torch.nn.Conv2d))
    depthwise = any(each.groups > 1 and each.weight.requires_grad for each in convolutions)
    return torch.float32 if depthwise and device.type == "cpu" else fastest_dtype(device)


def fit(
    session: Session,
    stage: str,
    network: Network,
    sample: Callable[[int], Any],
    schedule: Schedule,
    validate: Callable[[], Row] | None = None,
    best_by: str | None = None,
) -> None:
    """Train in place. The last weights are kept, or those that did best by one of `validate`'s figures."""
    accelerator, path = session.accelerator, session.checkpoint(stage)
    dtype = training_dtype(network, session.device)
    network.use(dtype).to(session.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimiser = _optimiser(network, schedule)
    rates = [group["lr"] for group in optimiser.param_groups]
    scaler = torch.GradScaler(session.device.type, enabled=dtype == torch.float16)
    trained = {name: value for name, value in network.named_parameters() if value.requires_grad}
    state: dict[str, Any] = {"format": STATE_FORMAT, "step": 0, "rows": [], "sums": {}, "best": None}
    if path.exists():
        state = torch.load(path, session.device, weights_only=True)
        network.load_state_dict(state["network"], strict=False)
        optimiser.load_state_dict(state["optimiser"])
    rows = session.history[stage] = state["rows"]

    rank, world = accelerator.process_index, accelerator.num_processes
    if schedule.batch % world:
        raise UsageError(f"--batch {schedule.batch}: give a multiple of the {world} processes.")
    steps = range(state["step"], schedule.steps)
    batches = [[*range(step * schedule.batch + rank, (step + 1) * schedule.batch, world)] for step in steps]
    workers = min(12, (os.cpu_count() or 1) // world - 1) if session.device.type == "cuda" else 0
    loader = DataLoader(_Samples(sample), batch_sampler=batches, collate_fn=list, num_workers=max(0, workers))
    parallel = accelerator.prepare_model(network, device_placement=False)
    saved_at, check_every = time.monotonic(), math.ceil(schedule.steps / schedule.checks)
    for step, batch in zip(steps, loader, strict=True):
        torch.manual_seed(session.seed * 1_000_003 + step * world + rank)
        for group, rate in zip(optimiser.param_groups, rates, strict=True):
            group["lr"] = rate * schedule.factor(step)
        losses = parallel.train()(batch)
        loss = torch.stack(list(losses.values())).sum()
        if not torch.isfinite(loss):
            raise TiretrackError(f"The {stage} diverged at step {step}: its loss is {loss}. Lower --rate.")
        optimiser.zero_grad()
        scaler.scale(loss).backward()
        if schedule.optimiser == "adamw":
            scaler.unscale_(optimiser)
            torch.nn.utils.clip_grad_norm_(trained.values(), 5.0, foreach=True)
        scaler.step(optimiser)
        scaler.update()

        done = state["step"] = step + 1
        for name, value in losses.items():
            state["sums"][name] = state["sums"].get(name, 0) + value.item()
        checking = done % check_every == 0 or done == schedule.steps
        if checking:
            count = done - (rows[-1]["step"] if rows else 0)
            network.eval()
            row = {"step": done, **{name: total / count for name, total in state["sums"].items()}}
            row |= validate() if validate else {}
            if best_by and all(row[best_by] > earlier[best_by] for earlier in rows):
                state["best"] = {name: value.detach().clone() for name, value in trained.items()}
            rows.append(row)
            state["sums"] = {}
        if accelerator.is_main_process and (checking or time.monotonic() - saved_at > CHECKPOINT_EVERY_S):
            with files.atomic(path) as temporary:
                torch.save(state | {"network": trained, "optimiser": optimiser.state_dict()}, temporary)
            saved_at = time.monotonic()
        session.progress(stage, done, schedule.steps)
    if state["best"] is not None:
        network.load_state_dict(state["best"], strict=False)
    network.eval()
