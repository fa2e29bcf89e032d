"""ViT-B/16 and BERT on the CPU, against their peers: python benchmarks/cpu_encoders.py DATA_FOLDER [vit] [bert]"""

import sys
import tempfile
import timeit
from pathlib import Path

import onnxruntime
import torch
from sentence_transformers import SentenceTransformer
from transformers import AutoModel

from side_by_side import PLAIN_BATCH, name_of, plain_loop, race, talktag
from talktag.dataset.text import join_comments, prepare_texts
from talktag.encoders.loading import freeze
from talktag.forum.comments import read_forum
from talktag.machine.batches import in_threads
from talktag.machine.checkpoints import fetch
from talktag.machine.hardware import Hardware, choose_hardware
from talktag.settings.inputs import LEMMAS, InputSpec, Preprocessing
from talktag.settings.sections import Forum
from talktag.workflow.config import parse_config

ENCODERS = parse_config({}).encoders.paper
IMAGES = 48
VIT_GIGAFLOP = 33.3  # 35.1, less the part of the last layer that we skip
PRECISIONS = list(dict.fromkeys([choose_hardware("cpu", "float32"), choose_hardware("cpu")]))


def bert(data: Path) -> None:
    comments = read_forum(Forum(comments=[data / "weird-wonderful/comments.json"])).comments
    subjects = comments.drop_duplicates("key").assign(status="matched")
    texts = prepare_texts(join_comments(comments, subjects)["text"].tolist(), LEMMAS)
    checkpoint = fetch(ENCODERS.text)
    peer = SentenceTransformer(checkpoint.location, device="cpu")
    peer[1] = type(peer[1])(768, pooling_mode="cls")
    ours = {name_of(each): talktag(InputSpec(checkpoint=checkpoint), each) for each in PRECISIONS}
    print(f"BERT on {len(texts)} texts, {len(set(texts))} of them distinct")
    race({"sentence-transformers": peer.encode} | ours, texts, rounds=1)


def multiply_rate(hardware: Hardware) -> float:
    """The best GFLOP/s of bare matrix products, shared between the cores or one to each."""
    layer, rows = torch.nn.Linear(768, 3072), torch.randn(788, 768, dtype=hardware.dtype)
    freeze(layer, hardware)
    batches = [rows] * 8 * hardware.threads

    def multiply(batch: torch.Tensor) -> None:
        layer(batch)  # dropped at once, or fresh memory for each product would be timed too

    ways = (lambda: list(map(multiply, batches)), lambda: list(in_threads(multiply, batches, hardware.threads)))
    seconds = min(min(timeit.repeat(way, number=1, repeat=10)) for way in ways)
    return len(batches) * 2 * rows.numel() * layer.out_features / seconds / 1e9


def vit(data: Path) -> None:
    paths = [str(path) for path in sorted((data / "first-morphology/images").iterdir())[:IMAGES]]
    checkpoint = fetch(ENCODERS.image)
    model = AutoModel.from_pretrained(checkpoint.location, add_pooling_layer=False).eval()
    with tempfile.TemporaryDirectory() as folder:
        torch.onnx.export(model, (torch.zeros(PLAIN_BATCH, 3, 224, 224),), f"{folder}/vit.onnx", verbose=False)
        session = onnxruntime.InferenceSession(f"{folder}/vit.onnx")
    rivals = {
        "transformers loop": plain_loop(checkpoint.location, lambda x: model(x).last_hidden_state[:, 0].numpy()),
        "ONNX Runtime": plain_loop(
            checkpoint.location, lambda x: session.run(None, {"pixel_values": x.numpy()})[0][:, 0]
        ),
    }
    rivals |= {
        name_of(each): talktag(InputSpec(checkpoint=checkpoint, preprocessing=Preprocessing()), each)
        for each in PRECISIONS
    }
    print(f"ViT-B/16 on {len(paths)} PNG files")
    rates = race(rivals, paths, rounds=2)
    for each in PRECISIONS:
        peak = multiply_rate(each)
        print(f"{name_of(each)}: {rates[name_of(each)] * VIT_GIGAFLOP / peak:.0%} of the machine's {peak:.0f} GFLOP/s")


if __name__ == "__main__":
    for part in sys.argv[2:] or ["vit", "bert"]:
        {"vit": vit, "bert": bert}[part](Path(sys.argv[1]))
