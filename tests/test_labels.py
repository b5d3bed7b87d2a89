"""Each label format, with the traps that its tools and datasets set."""

import json
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
from datasets import write, zframer_text
from scored import coco, moving, write_coco, write_cvat

from tiretrack.errors import TiretrackError
from tiretrack.labels import read_labels
from tiretrack.labels.writers import coco_text, merged_coco_text
from tiretrack.media.photo import read_photo

HEADER = "source,frame,x1,y1,x2,y2\n"


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def clip(path):
    (only,) = read_labels(path).clips
    return only


def boxes(path):
    """Rows of frame and corners."""
    truth = clip(path).truth
    return [tuple(row) for row in np.column_stack([truth.frames, truth.boxes]).round(6).tolist()]


def box(frame, x=10, **flags):
    more = "".join(f' {key}="{value}"' for key, value in flags.items())
    return f'<box frame="{frame}" xtl="{x}" ytl="10" xbr="{x + 20}" ybr="30"{more}/>'


def track(*shapes, task=""):
    meta = f"<meta><task>{task}</task></meta>" if task else ""
    return write(
        "take.xml", f'<annotations>{meta}<track id="0" label="tire">{"".join(shapes)}</track></annotations>'
    )


def picture(path, width=200, height=100):
    PIL.Image.new("RGB", (width, height)).save(write(path, ""))


class TestCvat:
    def test_fills_in_keyframes_and_stops_at_outside(self):
        path = track(box(0, outside=0), box(4, 50, outside=0), box(5, 50, outside=1), box(9, 90))
        assert boxes(path) == [(n, 10 + 10 * n, 10, 30 + 10 * n, 30) for n in (0, 1, 2, 3, 4)] + [
            (9, 90, 10, 110, 30)
        ]

    def test_leaves_a_gap_in_an_interpolated_track(self):
        path = track(box(0, keyframe=1), box(1, keyframe=0), box(5, keyframe=1))
        assert [row[0] for row in boxes(path)] == [0, 1, 5]

    @pytest.mark.parametrize("listed", [(10, 15, 20), (0, 1, 2)])
    def test_a_frame_step_leaves_the_frames_between_unlabelled(self, listed):
        task = "<size>4</size><start_frame>10</start_frame><stop_frame>27</stop_frame>"
        task += "<frame_filter>step=5</frame_filter>"
        path = track(*map(box, listed), task=task)
        assert [row[0] for row in boxes(path)] == [10, 15, 20]
        assert [frame for frame in range(40) if clip(path).covers(frame)] == [10, 15, 20, 25]

    def test_rotated_boxes_give_the_box_around_them(self):
        assert boxes(track('<box frame="0" xtl="0" ytl="40" xbr="100" ybr="60" rotation="90"/>')) == [
            (0, 40, 0, 60, 100)
        ]

    def test_cuts_boxes_to_the_frame(self):
        assert boxes(write_cvat([[(0, -5, 340, 30, 400)]], frames=1)) == [(0, 0, 340, 30, 360)]

    def test_other_shapes(self):
        shapes = (
            '<polygon label="tire" points="1,2;9,4;5,8"/><ellipse label="tire" cx="9" cy="9" rx="4" ry="2"/>'
        )
        path = write(
            "a.xml", f'<annotations><image name="a.jpg">{shapes}<points points="1,1"/></image></annotations>'
        )
        assert boxes(path) == [(0, 1, 2, 9, 8), (0, 5, 7, 13, 11)]
        assert "1 shapes with no area" in read_labels(path).notes[0]

    def test_an_export_called_annotations_goes_by_its_source(self):
        labels = read_labels(write_cvat([moving([0])], "annotations.xml"))
        assert labels.clip_for("dji_0003.mp4")
        assert not labels.clip_for("DJI_0004.mp4")

    def test_a_cut_off_file_is_refused(self):
        path = write_cvat([moving(range(9))])
        with pytest.raises(TiretrackError, match=r"take\.xml.*cut off"):
            read_labels(write(path, path.read_text()[:-40]))


class TestZframer:
    def test_each_block_is_a_track_and_any_name_a_tire(self):
        objects = [("câmara", moving([3])), ("câmara", moving([3], y=90)), ("watertank-2", moving([4]))]
        labels = read_labels(write("take.txt", zframer_text(objects), "iso-8859-1"))
        assert (labels.summary()["classes"], labels.summary()["tracks"]) == ({"tire": 2, "watertank": 1}, 3)

    def test_reports_gaps_and_does_not_fill_them(self):
        path = write("take.txt", zframer_text([("tire-0", [(0, 50, 50, 10, 10), (5, 300, 10, 330, 50)])]))
        assert boxes(path) == [(0, 10, 10, 50, 50), (5, 300, 10, 320, 50)]
        assert "4 frames inside tracks" in read_labels(path).notes[0]
        assert clip(path).covers(500)

    def test_a_take_may_hold_no_tire(self):
        assert boxes(write("take.txt", zframer_text([]))) == []

    @pytest.mark.parametrize("end", ["EOBJECT", "\nBOBJECT"])
    def test_a_cut_off_file_is_refused(self, end):
        text = zframer_text([("a", moving([0])), ("b", moving([0]))])
        with pytest.raises(TiretrackError, match="cut off"):
            read_labels(write("take.txt", text[: text.rindex(end)]))

    def test_a_bad_line_is_named(self):
        with pytest.raises(TiretrackError, match="line 2: RECT needs five numbers"):
            read_labels(write("take.txt", "NAME:a\nRECT: 1, 2, 3, 4\n"))


class TestCoco:
    def test_rotation_crowds_and_flat_boxes(self):
        turned = {"bbox": [0, 40, 100, 20], "attributes": {"rotation": 90}}
        labels = read_labels(
            write_coco({"a.jpg": [turned, {"bbox": [0, 0, 9, 9], "iscrowd": 1}, (10, 20, 30, 20)]})
        )
        (frame,) = labels.frames()
        assert (frame.boxes.round().tolist(), frame.ignore.tolist()) == ([[40, 0, 60, 100]], [[0, 0, 9, 9]])
        assert "1 boxes that are flat" in labels.notes[0]

    def test_every_word_for_a_tire_is_one_class(self):
        path = write_coco({"a.jpg": []}, categories=["TIRE", "Tyre", " pneus", "Water  Tank"])
        assert read_labels(path).classes == ("tire", "water tank")

    def test_a_date_in_a_name_is_no_frame(self):
        labels = read_labels(write_coco({"frame_20240131.jpg": [], "a/frame_00000030.jpg": []}))
        assert [(one.kind, list(one.frames)) for one in labels.clips] == [("photo", [0]), ("video", [30])]

    def test_frames_of_several_sizes_state_none(self):
        data = coco({"frame_1.jpg": [], "frame_2.jpg": []})
        for side, image in enumerate(data["images"], 100):
            image.update(width=side, height=side)
        assert clip(write("gt.json", json.dumps(data))).size is None

    @pytest.mark.parametrize(
        ("annotation", "cause"),
        [
            ({"bbox": [0, 0, 9, 9], "image_id": 7}, "image 7"),
            ({"bbox": [0, 0, 9, 9], "category_id": 7}, "category 7"),
            ({"bbox": [0, 0, 9]}, "four numbers"),
            ({"bbox": [0, 0, 9, float("nan")]}, "no position"),
        ],
    )
    def test_a_wrong_annotation_is_named(self, annotation, cause):
        with pytest.raises(TiretrackError, match=rf"gt\.json.*{cause}"):
            read_labels(write_coco({"a.jpg": [annotation]}))

    @pytest.mark.parametrize("orientation", [5, 6, 7, 8])
    def test_boxes_drawn_on_the_stored_pixels_of_a_turned_photo(self, orientation):
        pixels, tags = np.zeros((32, 64, 3), np.uint8), PIL.Image.Exif()
        pixels[0:8, 8:24], tags[274] = 255, orientation
        PIL.Image.fromarray(pixels).save("a.jpg", exif=tags)
        data = coco({"a.jpg": [(8, 0, 24, 8)]})
        data["images"][0].update(width=64, height=32)
        ys, xs = np.nonzero(read_photo(Path("a.jpg"))[..., 0] > 128)
        assert boxes(write("gt.json", json.dumps(data))) == [
            (0, xs.min(), ys.min(), xs.max() + 1, ys.max() + 1)
        ]

    def test_written_labels_read_back_and_merge(self):
        labels = read_labels(write_cvat([moving(range(3))], frames=4))
        named = [(f"take/frame_{frame.frame}.jpg", frame) for frame in labels.frames()]
        path = write("gt.json", coco_text(named[:2], labels.classes))
        write(path, merged_coco_text(path, named[1:], labels.classes))
        assert read_labels(path).summary() == {**labels.summary(), "format": "COCO"}
        assert boxes(path) == boxes("take.xml")


class TestYolo:
    def test_boxes_outlines_and_pictures_with_no_file(self):
        picture("images/train/a.jpg"), picture("images/train/b.jpg")
        write("labels/train/a.txt", "0 0.5 0.5 0.1 0.2\n\n0 0 0 0.2 0 0.1 0.1\n")
        first, second = read_labels(".").frames()
        assert (first.boxes.tolist(), len(second.boxes)) == ([[90, 40, 110, 60], [0, 0, 40, 10]], 0)

    def test_may_be_named_by_its_yaml(self):
        picture("train/images/a.jpg")
        write("train/labels/a.txt", "1 0.5 0.5 0.1 0.2\n")
        summary = read_labels(write("data.yaml", "names:\n  0: tyre\n  1: bucket\n")).summary()
        assert summary["classes"] == {"tire": 0, "bucket": 1}

    @pytest.mark.parametrize(
        ("line", "cause"),
        [
            ("0 50 50 10 10", "fractions"),
            ("3 .5 .5 .1 .1", "class 3 has no name"),
            ("0 .5 .5 .1 .1 .9", "a score"),
        ],
    )
    def test_a_wrong_line_is_named(self, line, cause):
        picture("a.jpg"), write("a.txt", line)
        with pytest.raises(TiretrackError, match=rf"a\.txt, line 1.*{cause}"):
            read_labels(".")

    def test_needs_the_size_of_its_pictures(self):
        write("labels/a.txt", "0 0.5 0.5 0.1 0.2\n")
        with pytest.raises(TiretrackError, match="no picture"):
            read_labels("labels")
        assert read_labels("labels", sizes={"a.jpg": (200, 100)}).clips[0].truth.boxes.tolist() == [
            [90, 40, 110, 60]
        ]


def test_voc_goes_by_its_own_name_and_ignores_difficult_objects():
    corners = "<bndbox><xmin>1</xmin><ymin>2</ymin><xmax>30.5</xmax><ymax>40</ymax></bndbox>"
    objects = "".join(
        f"<object><name>tire</name><difficult>{n}</difficult>{corners}</object>" for n in (0, 1)
    )
    write("Annotations/new.xml", f"<annotation><filename>old.jpg</filename>{objects}</annotation>")
    picture("JPEGImages/new.jpg")
    (frame,) = read_labels("Annotations").frames()
    assert (frame.image.name, frame.boxes.tolist(), len(frame.ignore)) == ("new.jpg", [[1, 2, 30.5, 40]], 1)


class TestCsv:
    @pytest.mark.parametrize(
        "text",
        [
            "filename,width,height,class,xmin,ymin,xmax,ymax\na.jpg,640,360,tire,10,20,40,60\n",
            "Imagem;Classe;X;Y;Largura;Altura\na.jpg;Pneu;10;20;30,0;40\n",
            "image,x1,y1,x2,y2,width,height\na.jpg,10,20,40,60,30,40\n",
        ],
    )
    def test_column_names(self, text):
        assert boxes(write("boxes.csv", text)) == [(0, 10, 20, 40, 60)]

    @pytest.mark.parametrize(
        ("listed", "labelled"),
        [
            ((0, 30, 60, 120), [0, 30, 60, 90, 120]),
            ((3, 17, 250), [3, 17, 250]),
            ((0, 30, 50, 60), [0, 30, 50, 60]),
        ],
    )
    def test_only_a_steady_step_shows_that_a_frame_with_no_row_is_empty(self, listed, labelled):
        path = write("boxes.csv", HEADER + "".join(f"a.mp4,{frame},1,1,9,9\n" for frame in listed))
        assert list(clip(path).frames) == labelled

    def test_a_row_with_no_corners_is_an_empty_frame(self):
        path = write("boxes.csv", HEADER + "a.mp4,0,1,1,9,9\na.mp4,1,,,,\na.mp4,2,,,,\na.mp4,9,,,,\n")
        assert (list(clip(path).frames), len(boxes(path))) == ([0, 1, 2, 9], 1)

    @pytest.mark.parametrize(
        ("row", "cause"),
        [
            ("a.jpg,0,10,10,,60", "line 2: a corner of the box is empty"),
            ("a.mp4,,1,1,9,9", "line 2: a box in a video needs its frame"),
            ("a.mp4,0,50,50,9,9", "line 2: the box's right"),
            ("a.mp4,0,1,1,9,9\nTotal,0,1,1,9,9", "line 3: this is a row of totals"),
            ("a.mp4,0,1,1,9,9\nFonte: UFRJ", "line 3: a box in a video needs its frame"),
            ("a.mp4,0,.1,.1,.9,.9", "fractions"),
        ],
    )
    def test_a_wrong_row_is_named(self, row, cause):
        with pytest.raises(TiretrackError, match=cause):
            read_labels(write("boxes.csv", HEADER + row))


def test_a_folder_that_labels_a_video_twice_uses_the_format_with_tracks():
    write_cvat([moving(range(9))], "annotated/take.xml")
    write_coco({"take/frame_0000.png": [(1, 1, 9, 9)]})
    write("other.xml", "")
    labels = read_labels(".")
    assert labels.summary()["boxes"] == 9
    assert "another format" in labels.notes[0]
    assert "1 empty files" in labels.notes[1]


def test_a_folder_with_no_labels_says_what_is_read():
    write("notes.txt", "Voo de terça")
    with pytest.raises(TiretrackError, match=r"found no labels.*COCO JSON"):
        read_labels(".")
