"""ImageNet weights from Hugging Face: the program's only use of the network."""

import logging
from pathlib import Path

from tiretrack.errors import TiretrackError

_FILE = "model.safetensors"
log = logging.getLogger("tiretrack")


def cached(name: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    found = try_to_load_from_cache(f"timm/{name}", _FILE)
    return Path(found) if isinstance(found, str) else None


def fetch(name: str) -> Path:
    """The weights of a timm model, downloaded only if they are not on this machine yet."""
    if found := cached(name):
        return found
    from huggingface_hub import constants, hf_hub_download

    constants.HF_HUB_DISABLE_TELEMETRY = True
    log.warning("Downloading the pretrained weights timm/%s from huggingface.co. Nothing is uploaded.", name)
    try:
        return Path(hf_hub_download(f"timm/{name}", _FILE))
    except Exception as error:  # The hub's errors have no common base.
        raise TiretrackError(
            f"timm/{name} could not be downloaded from huggingface.co ({type(error).__name__}). With a "
            f"connection, run `hf download timm/{name} {_FILE}`, or copy it into {constants.HF_HUB_CACHE}."
        ) from error
