"""The same reader on decord, for the files that decord reads rightly. It refuses the others."""

from collections.abc import Generator, Iterable
from pathlib import Path

import numpy as np

from tiretrack.errors import TiretrackError
from tiretrack.media.video import Frame, Video


class DecordVideo(Video):
    def __init__(self, path: Path, gpu: bool = False, memory: Path | None = None) -> None:
        # PyAV counts the frames, and keeps playlists away from decord's own FFmpeg.
        super().__init__(path, gpu, memory)
        # decord exposes its FFmpeg's symbols to the whole process, so it is loaded after PyAV and the model.
        import decord

        self._errors = decord.DECORDError, RuntimeError
        if not self._index.container.format.name.startswith(("mov", "matroska")):
            raise self._refusal("it seeks wrongly in all but MP4, MOV, MKV and WebM")
        list(self.pictures([self.frame_count - 1]))  # Shows whether decoding can start at a keyframe.
        if self.notes or not self._index.is_plain() or not self._trust_keyframes:
            raise self._refusal("it gives wrong frames when a file is trimmed, cut off or has open GOPs")
        try:
            self._reader = decord.VideoReader(str(self.path.absolute()))
        except self._errors as error:
            raise self._refusal("it cannot open the file") from error
        if len(self._reader) != self.frame_count:
            raise self._refusal(f"it counts {len(self._reader)} frames where there are {self.frame_count}")

    def frames(
        self, indices: Iterable[int] | None = None, ahead_bytes: int = 0
    ) -> Generator[Frame, None, None]:
        for index in self._wanted(indices):
            try:
                image = self._reader[index].asnumpy()
                self._reader.seek(0)  # Stops the thread that would decode on until memory is full.
            except self._errors as error:
                raise self._refusal(f"it fails at frame {index}") from error
            if image.shape != (self.height, self.width, 3):
                raise self._refusal("it garbles frames of this size")
            yield Frame(index, float(self.times[index]), np.ascontiguousarray(image))

    def _refusal(self, cause: str) -> TiretrackError:
        self.close()
        return TiretrackError(f"{self.path}: decord cannot be trusted with it: {cause}. Leave out --decoder.")
