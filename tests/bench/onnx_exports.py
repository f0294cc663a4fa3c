"""Exports ten pretrained models with both of PyTorch's exporters, for onnx_peers.py.

    python tests/bench/onnx_exports.py FOLDER [NAME ...]

FOLDER gets NAME.EXPORTER.onnx, and inputs at three sizes in NAME.EXPORTER.N.npz. Needs torch,
transformers, timm and onnxscript, and downloads the weights from huggingface.co.
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
import transformers

#: An input's extents, with a name for each that varies.
Extents = list[int | str]


@dataclass
class Task:
    model: Any
    #: Gets the model and the inputs.
    forward: Callable[..., Any]
    inputs: dict[str, Extents]
    #: The first is traced.
    sizes: list[dict[str, int]]


class Module(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, task: Task) -> None:
        super().__init__()
        self.model, self.call = task.model.float().eval(), task.forward

    def forward(self, *inputs: Any) -> Any:
        return self.call(self.model, *inputs)


TEXT_SIZES = [
    {"batch": b, "seq": s, "past": p, "total": p + s}
    for b, s, p in ((2, 7, 5), (1, 1, 9), (3, 19, 2))
]


def encoder(name: str) -> Task:
    inputs: dict[str, Extents] = {"ids": ["batch", "seq"], "mask": ["batch", "seq"]}
    model = transformers.AutoModel.from_pretrained(name)
    return Task(model, lambda m, ids, mask: m(ids, attention_mask=mask)[0], inputs, TEXT_SIZES)


def translator(name: str) -> Task:
    def forward(model: Any, ids: Any, mask: Any, target: Any) -> Any:
        return model(ids, attention_mask=mask, decoder_input_ids=target, use_cache=False)[0]

    inputs: dict[str, Extents] = {"ids": ["batch", "past"], "mask": ["batch", "past"]}
    model = transformers.AutoModel.from_pretrained(name, attn_implementation="eager")
    return Task(model, forward, inputs | {"target_ids": ["batch", "seq"]}, TEXT_SIZES)


def decoder(name: str) -> Task:
    def forward(model: Any, ids: Any, mask: Any, *past: Any) -> Any:
        cache = transformers.DynamicCache()
        for layer in range(len(past) // 2):
            cache.update(past[2 * layer], past[2 * layer + 1], layer)
        logits = model(ids, attention_mask=mask, past_key_values=cache, use_cache=True).logits
        return logits, *(part for layer in cache.layers for part in (layer.keys, layer.values))

    model = transformers.AutoModelForCausalLM.from_pretrained(name)
    config = model.config
    heads = getattr(config, "num_key_value_heads", config.num_attention_heads)
    inputs: dict[str, Extents] = {"ids": ["batch", "seq"], "mask": ["batch", "total"]}
    for index in range(2 * config.num_hidden_layers):
        inputs[f"past{index}"] = ["batch", heads, "past", 64]
    return Task(model, forward, inputs, TEXT_SIZES)


def vision(model: Any, forward: Callable[..., Any]) -> Task:
    shapes = ((2, 98, 140), (1, 224, 224), (3, 70, 56))
    sizes = [{"batch": b, "height": h, "width": w} for b, h, w in shapes]
    return Task(model, forward, {"pixels": ["batch", 3, "height", "width"]}, sizes)


def whisper(name: str) -> Task:
    def forward(model: Any, features: Any, ids: Any, mask: Any) -> Any:
        return model(features, decoder_input_ids=ids, decoder_attention_mask=mask, use_cache=False)[
            0
        ]

    inputs: dict[str, Extents] = {"features": ["batch", 80, 3000], "ids": ["batch", "seq"]}
    sizes = [{"batch": b, "seq": s} for b, s in ((2, 7), (1, 1), (1, 19))]
    return Task(
        transformers.AutoModel.from_pretrained(name),
        forward,
        inputs | {"mask": ["batch", "seq"]},
        sizes,
    )


def speech(name: str) -> Task:
    sizes = [{"batch": b, "samples": n} for b, n in ((2, 4000), (1, 401), (1, 16001))]
    model = transformers.AutoModelForCTC.from_pretrained(name)
    return Task(model, lambda m, audio: m(audio)[0], {"audio": ["batch", "samples"]}, sizes)


TASKS: dict[str, Callable[[], Task]] = {
    "distilgpt2": lambda: decoder("distilbert/distilgpt2"),
    "e5": lambda: encoder("intfloat/e5-small-v2"),
    "resnet18": lambda: vision(
        timm.create_model("resnet18.a1_in1k", pretrained=True), lambda m, x: m(x)
    ),
    "dinov2": lambda: vision(
        transformers.AutoModel.from_pretrained("facebook/dinov2-small"), lambda m, x: m(x)[0]
    ),
    "whisper": lambda: whisper("openai/whisper-tiny"),
    "t5": lambda: translator("google-t5/t5-small"),
    "distilbert": lambda: encoder("distilbert/distilbert-base-uncased"),
    "mpnet": lambda: encoder("sentence-transformers/all-mpnet-base-v2"),
    "wav2vec2": lambda: speech("facebook/wav2vec2-base-960h"),
    "smollm2": lambda: decoder("HuggingFaceTB/SmolLM2-135M-Instruct"),
}


def make_feed(task: Task, sizes: dict[str, int]) -> dict[str, Any]:
    rng, feed = np.random.default_rng(0), dict[str, Any]()
    for name, extents in task.inputs.items():
        shape = [sizes[extent] if isinstance(extent, str) else extent for extent in extents]
        if name == "mask":
            feed[name] = np.ones(shape, np.int64)
        elif name.endswith("ids"):
            feed[name] = rng.integers(100, 9000, shape)
        else:
            feed[name] = rng.normal(size=shape).astype(np.float32)
    return feed


def export(task: Task, stem: str, dynamo: bool) -> None:
    feeds = [make_feed(task, sizes) for sizes in task.sizes]
    axes = {
        name: {axis: extent for axis, extent in enumerate(extents) if isinstance(extent, str)}
        for name, extents in task.inputs.items()
    }
    torch.onnx.export(
        Module(task).eval(),
        tuple(map(torch.from_numpy, feeds[0].values())),
        f"{stem}.onnx",
        input_names=list(task.inputs),
        dynamo=dynamo,
        **({"dynamic_shapes": (tuple(axes.values()),)} if dynamo else {"dynamic_axes": axes}),
    )
    for number, feed in enumerate(feeds):
        np.savez(f"{stem}.{number}.npz", **feed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", metavar="NAME")
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    for name in args.names or TASKS:
        task = TASKS[name]()
        for exporter in ("torchscript", "dynamo"):
            export(task, str(args.folder / f"{name}.{exporter}"), exporter == "dynamo")


if __name__ == "__main__":
    main()
