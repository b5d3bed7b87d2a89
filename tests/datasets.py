"""Tiny datasets laid out as CEFET and MBG-V2 are, with the real names and black discs for tires."""

from fractions import Fraction
from pathlib import Path

import av
import footage
import numpy as np
from footage import HEIGHT, RADIUS, WIDTH

from tiretrack.media.photo import write_photo

FRAMES, SPEED = 61, 2
TIRES = ((40, 60), (200, 120), (360, 90))
"""The first leaves the picture, the second stays in it and the third comes into it."""

CEFET_TAKES = {
    "DJI00777_5m_1aTomada": "Treino",
    "DJI00800_5m_01aTomada": "Treino",
    "DJI00800_5m_12aTomada": "Teste",
    "DJI00807_5m_01aTomada": "Treino",
    "DJI00804_05m_01aTomada": "Teste",
    "DJI00806_5m_01aTomada": "Teste",
    "DJI00810_5m_02aTomada": "Treino",
}
"""The dataset's own folders put takes of one video on both sides, so they are not the thesis's split."""
MBG_FLIGHTS = ("03-regionB", "04-regionB", "07-regionD", "11-regionF", "12-regionF", "17-regionI")
MBG_CLASSES = (
    *("bottle", "bucket", "pool", "puddle", "tire", "watertank", "dumpster", "large_trash_bin"),
    *("plastic_bag", "potted_plant", "small_trash_bin", "storm_drain"),
)


def tracks(frames=FRAMES):
    """Each tire's rows of frame and corners, while at least half of it shows. Boxes overshoot the picture."""
    return [
        [
            (frame, at - RADIUS, y - RADIUS, at + RADIUS + 1, y + RADIUS + 1)
            for frame, at in enumerate(x - SPEED * np.arange(frames))
            if 0 <= at < WIDTH
        ]
        for x, y in TIRES
    ]


def zframer_text(objects, size=(WIDTH, HEIGHT)):
    """`objects` pairs each name with its rows of frame and corners."""
    lines = ["ZMARKER100", "# ====", f"NOBJECTS:{len(objects)}", f"FRAMESXY:{size[0]}x{size[1]}"]
    for name, rows in objects:
        rects = "\n".join("RECT:  " + ", ".join(map(str, row)) for row in rows)
        lines += ["BOBJECT", "SHAPE:1", "COLOR:0, 0, 255", f"NAME:{name}", rects, "EOBJECT"]
    return "\n\n".join([*lines, "END\n"])


def cvat_text(objects, frames=FRAMES, size=(WIDTH, HEIGHT), classes=MBG_CLASSES, source="DJI_0003.MOV"):
    """`objects` pairs each class with its rows. A track that ends early is closed by an `outside` box."""
    labels = "".join(f"<label><name>{name}</name></label>" for name in classes)
    lines = [
        '<?xml version="1.0" encoding="utf-8"?>\n<annotations>\n<version>1.1</version>',
        f"<meta><task><size>{frames}</size><mode>interpolation</mode><start_frame>0</start_frame>",
        f"<stop_frame>{frames - 1}</stop_frame><frame_filter></frame_filter><labels>{labels}</labels>",
        f"<original_size><width>{size[0]}</width><height>{size[1]}</height></original_size>",
        f"</task><source>{source}</source></meta>",
    ]
    for number, (label, rows) in enumerate(objects):
        closing = [(row[0] + 1, *row[1:], 1) for row in rows[-1:] if row[0] + 1 < frames]
        lines.append(f'<track id="{number}" label="{label}">')
        lines += [
            f'<box frame="{frame}" xtl="{x1:.2f}" ytl="{y1:.2f}" xbr="{x2:.2f}" ybr="{y2:.2f}" '
            f'outside="{outside}" occluded="0" keyframe="1">'
            '<attribute name="semantic_area">street</attribute></box>'
            for frame, x1, y1, x2, y2, outside in [*((*row, 0) for row in rows), *closing]
        ]
        lines.append("</track>")
    return "\n".join([*lines, "</annotations>\n"])


def write(path, text, encoding="utf-8"):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(text.encode(encoding))
    return Path(path)


def write_cefet(root, takes=CEFET_TAKES, frames=FRAMES):
    """VideoDataSet/5m/<take>.mp4 and zframer-marcacoes/<split>/5m/<take>.txt"""
    root = Path(root)
    objects = list(zip(("pneu1", "Objeto nº 2", "tire-2"), tracks(frames), strict=True))
    for seed, take in enumerate(takes):
        (root / "VideoDataSet/5m").mkdir(parents=True, exist_ok=True)
        footage.write_pan(root / f"VideoDataSet/5m/{take}.mp4", frames, SPEED, TIRES, seed)
        labels = root / f"zframer-marcacoes/{CEFET_TAKES.get(take, 'Teste')}/5m/{take}.txt"
        write(labels, zframer_text(objects).replace("\n", "\r\n"), "iso-8859-1")
    return root


def write_mbg(root, flights=MBG_FLIGHTS, frames=FRAMES):
    """flight-mbg-v2-11-regionF/ with avi/, ann/, log/ and frames/. Its one water tank is not drawn."""
    objects = [*(("tire", rows) for rows in tracks(frames)), ("watertank", [(0, 90, 10, 120, 40)])]
    # From 8 m, not MBG's 40, these small frames show a disc at the size of a tire.
    log = "latitude,longitude,altitude(m),time(millisecond),isTakingVideo,gimbalPitchRaw,gimbalYawRaw\n"
    log += "".join(f"-22.9,{-43.2 + n * 2.05e-6:.7f},8,{n * 100},1,-900,0\n" for n in range(frames // 3 + 1))
    for seed, flight in enumerate(flights):
        folder, stem = Path(root) / f"flight-mbg-v2-{flight}", "video" + flight.replace("-", "_")
        write(folder / f"ann/{stem}.xml", cvat_text(objects, frames))
        write(folder / f"log/{stem}.csv", log)
        ground = footage.ground(WIDTH + frames * SPEED, TIRES, seed)
        pictures = [np.ascontiguousarray(ground[:, n * SPEED :][:, :WIDTH]) for n in range(frames)]
        _write_mjpeg(folder / f"avi/{stem}.avi", pictures)
        (folder / "frames").mkdir()
        for frame in range(0, frames, 30):
            write_photo(folder / f"frames/frame_{frame:04d}.png", pictures[frame])
    return Path(root)


def _write_mjpeg(path, pictures):
    path.parent.mkdir()
    with av.open(str(path), "w") as container:
        stream = container.add_stream("mjpeg", Fraction(30000, 1001), {"qmin": "2", "qmax": "2"})
        encoder = stream.codec_context
        encoder.width, encoder.height, encoder.pix_fmt = WIDTH, HEIGHT, "yuvj420p"
        for picture in pictures:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
        container.mux(stream.encode())
