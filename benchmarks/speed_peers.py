"""One run of one peer, in the peers' own environment: speed_peers.py PEER INPUT EVERY DEVICE.

Their weights are untrained, which leaves the time as it is. They write nothing, and get every core.
"""

import os
import sys
from pathlib import Path

os.environ |= {
    "OMP_NUM_THREADS": str(os.cpu_count()),
    "YOLO_OFFLINE": "1",
    "YOLO_AUTOINSTALL": "false",
    "YOLO_VERBOSE": "false",
    "ORT_DISABLE_TELEMETRY": "1",
}
LONG_SIDE_PX = 2304


def frames(path, every):
    import cv2

    video, index = cv2.VideoCapture(path), 0
    while video.grab():
        if index % every == 0:
            yield cv2.cvtColor(video.retrieve()[1], cv2.COLOR_BGR2RGB)
        index += 1


def export(*_):
    from ultralytics import YOLO, settings

    settings.update(sync=False)
    YOLO("yolo26n.yaml").save("yolo26n.pt")
    YOLO("yolo26n.pt").export(format="onnx", imgsz=(1312, LONG_SIDE_PX), simplify=False)


def yolo(path, every, device, weights="yolo26n.pt", size=None):
    import torch
    from ultralytics import YOLO

    size = size or {"1080p.mp4": 1920, "small.jpg": 640}.get(Path(path).name, LONG_SIDE_PX)
    model = YOLO(weights, task="detect")
    # Choosing the CPU makes Ultralytics leave a core idle.
    model.add_callback("on_predict_start", lambda _: torch.set_num_threads(os.cpu_count()))
    options = {"half": True} if device == "cuda" else {}
    for _ in model.predict(path, imgsz=size, vid_stride=every, stream=True, device=device, **options):
        pass


def onnx(path, every, device):
    yolo(path, every, device, "yolo26n.onnx", (1312, LONG_SIDE_PX))


def sahi(path, every, device):
    import torch
    from sahi import AutoDetectionModel
    from sahi.predict import get_sliced_prediction

    model = AutoDetectionModel.from_pretrained("ultralytics", model_path="yolo26n.pt", device=device)
    for frame in frames(path, every):
        torch.set_num_threads(os.cpu_count())
        get_sliced_prediction(frame, model, slice_height=640, slice_width=640, verbose=0)


def _torchvision(model, path, every, device):
    import torch

    model.eval().to(device)
    with torch.inference_mode():
        for frame in frames(path, every):
            model([torch.from_numpy(frame).to(device).permute(2, 0, 1) / 255])[0]["boxes"].cpu()


def thesis(path, every, device):
    from torch import nn
    from torchvision.models import resnet101
    from torchvision.models.detection.faster_rcnn import AnchorGenerator, FasterRCNN, FastRCNNPredictor
    from torchvision.ops import MultiScaleRoIAlign

    net = resnet101(zero_init_residual=True)
    trunk = nn.Sequential(*list(net.children())[:7])
    trunk.out_channels = 1024
    model = FasterRCNN(
        trunk,
        rpn_anchor_generator=AnchorGenerator(((32, 64, 128, 256, 512),), ((0.5, 1, 2),)),
        rpn_pre_nms_top_n_test=300,
        rpn_post_nms_top_n_test=50,
        box_roi_pool=MultiScaleRoIAlign(["0"], 14, 2),
        box_head=nn.Sequential(net.layer4, net.avgpool, nn.Flatten()),
        box_predictor=FastRCNNPredictor(2048, 2),
    )
    _torchvision(model, path, every, device)


def fpn(path, every, device):
    """At 0.7 of full size, which is what r101 sees of 4K."""
    from torchvision.models.detection import FasterRCNN
    from torchvision.models.detection.backbone_utils import resnet_fpn_backbone

    trunk = resnet_fpn_backbone(backbone_name="resnet101", weights=None)
    for name, value in trunk.named_buffers():
        if name.endswith("bn3.weight"):
            value.zero_()  # Or the untrained trunk overflows, and leaves the head no proposals.
    _torchvision(FasterRCNN(trunk, 2, min_size=1512, max_size=2688), path, every, device)


if __name__ == "__main__":
    peer, path, every, device = sys.argv[1:]
    {each.__name__: each for each in (export, yolo, onnx, sahi, thesis, fpn)}[peer](path, int(every), device)
