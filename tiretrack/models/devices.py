"""Where the networks run, and in what precision."""

import logging
import shutil

import torch

from tiretrack.errors import UsageError

log = logging.getLogger("tiretrack")

_CUDA_FIX = "Install a CUDA build of torch and torchvision, with the command from pytorch.org/get-started."


def choose_device(name: str) -> torch.device:
    cpu_only_torch = torch.version.cuda is None and shutil.which("nvidia-smi") is not None
    if name == "auto":
        if cpu_only_torch:
            log.warning("This machine has an NVIDIA card, but its torch is CPU-only. %s", _CUDA_FIX)
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    kind, _, index = name.lower().partition(":")
    if kind not in ("cpu", "cuda") or not (index or "0").isdecimal():
        raise UsageError(f"--device {name}: give auto, cpu, cuda or cuda:N.")
    if kind == "cuda" and int(index or 0) >= torch.cuda.device_count():
        raise UsageError(
            f"--device {name}: torch sees no such GPU. {_CUDA_FIX if cpu_only_torch else 'Use cpu.'}"
        )
    return torch.device(name.lower())


def fastest_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 only where the processor has instructions for it: emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.float16
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32


def in_words(device: torch.device, dtype: torch.dtype | None = None) -> str:
    place = f"CUDA, {torch.cuda.get_device_name(device)}" if device.type == "cuda" else "CPU"
    return f"{place} ({str(dtype).removeprefix('torch.')})" if dtype else place
