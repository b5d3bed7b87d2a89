"""Opening a video file safely, and telling whether all of it is there."""

import math
import re
from pathlib import Path

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from tiretrack.errors import TiretrackError
from tiretrack.files import explained

MAX_FRAME_PIXELS = 8192 * 8192
TOO_LARGE = "its frames are larger than the limit of 8192x8192. Scale it down."
DECODER_OPTIONS = {"max_pixels": str(MAX_FRAME_PIXELS)}

# Playlists and image sequences name other files and addresses, so only self-contained formats are opened.
_FORMATS = "mov,matroska,avi,mpegts,mpeg,asf,flv,mxf,ogg,h264,hevc"


def open_container(path: Path) -> InputContainer:
    with explained(path, "read"), path.open("rb") as file:
        head = file.read(12)
    if not head:
        raise TiretrackError(f"{path}: the file is empty. Copy it from the card again.")
    options = {"format_whitelist": _FORMATS, "protocol_whitelist": "file", **DECODER_OPTIONS}
    if is_mp4 := head[4:8] == b"ftyp":
        options["skip_frame"] = "all"  # Its header says all there is to know, so spare decoding a frame.
    try:
        return av.open(f"file:{path.absolute()}", options=options)
    except av.FFmpegError as error:
        if is_mp4:
            raise TiretrackError(
                f"{path}: the recording is cut off or damaged, and its index is missing. Copy it again, "
                "or put the card back in the drone and switch it on, which can repair the last file."
            ) from error
        raise TiretrackError(f"{path}: not a video. Give an MP4, MOV, AVI, MKV or the like.") from error


def main_stream(container: InputContainer, path: Path) -> VideoStream:
    """The footage, rather than the thumbnail that some drones put before or after it."""
    streams = [stream for stream in container.streams.video if stream.codec_context is not None]
    moving = [stream for stream in streams if not stream.disposition & av.stream.Disposition.attached_pic]
    if not moving:
        raise TiretrackError(f"{path}: holds no video that can be decoded. Convert it to H.264.")
    stream = max(moving, key=lambda stream: (stream.frames != 1, _pixels(stream)))
    if _pixels(stream) > MAX_FRAME_PIXELS:
        raise TiretrackError(f"{path}: {TOO_LARGE}")
    return stream


def _pixels(stream: VideoStream) -> int:
    return stream.codec_context.width * stream.codec_context.height


def is_cut_off(container: InputContainer, stream: VideoStream, end_s: float, fps: float) -> bool:
    """Whether the header promises more than the file holds, given where its last frame ends."""
    if "mov" in container.format.name:
        entries = stream.index_entries
        return len(entries) > 0 and entries[-1].pos + entries[-1].size > (container.size or math.inf)
    promised_s = 0.0
    if container.format.name == "avi" and stream.time_base:
        promised_s = float(stream.frames * stream.time_base)
    elif clock := re.fullmatch(r"(\d+):(\d+):(\d+(?:\.\d+)?)", stream.metadata.get("DURATION", "")):
        promised_s = int(clock[1]) * 3600 + int(clock[2]) * 60 + float(clock[3])
    elif "matroska" in container.format.name and len(container.streams) == 1:
        promised_s = (container.duration or 0) / av.time_base
    return bool(promised_s - end_s > 3 / fps)
