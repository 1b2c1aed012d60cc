"""Remakes the network that completes an organ from a few marks: `python packaging/make_completion.py DATA`.

DATA holds `organs/`. It takes about ten minutes of one core.
"""

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from completion_examples import STORED_SCALE, Random, Source, example

from foveate.arrays import Array
from foveate.nets.layers import Network
from foveate.nets.losses import cross_entropy, overlap_loss
from foveate.nets.optimisers import Muon
from foveate.nets.training import Batch, train
from foveate.organs.editing.network import WEIGHTS_FILE, build, padded

RESOURCES = Path(__file__).resolve().parent.parent / "resources" / "foveate_resources"
# How many examples each folder gives.
FOLDERS = {
    "abdomen_ct/train": 1250,
    "chest_ct/labelled": 130,
    "head_mr/train": 180,
    "neck_ct/train": 120,
    "heart_mr/train": 60,
    "heart_mr/more": 60,
}
STEPS, BATCH, RATE, DECAY = 5000, 2, 0.004, 0.1
GREY_CUES = [1, 2]  # whose sign says only which tissue is the brighter


def examples(data: Path, rng: Random) -> Iterator[tuple[Path, str, Array]]:
    """Larger organs are drawn more often."""
    for folder, count in FOLDERS.items():
        images = sorted((data / "organs" / folder).glob("*_image.nii.gz"))
        for image in images:
            source = Source.read(image)
            masks = {name: source.mask(name) for name in source.organs}
            chances = np.array([min(mask.count(), 30_000) for mask in masks.values()]) ** 0.4
            for name in rng.choice(list(masks), round(count / len(images)), p=chances / chances.sum()):
                if (made := example(source, masks[name], rng)) is not None:
                    yield image, name, made


def learn(stored: list[Array], steps: int = STEPS) -> Network:
    def loss(truth: Array, logits: Array) -> tuple[float, Array]:
        entropy, overlap = cross_entropy(truth, 3.0, logits), overlap_loss(truth, np.ones_like(truth), logits)
        return entropy[0] + overlap[0], entropy[1] + overlap[1]

    def draw(rng: Random) -> Iterator[Batch]:
        for index in rng.integers(len(stored), size=BATCH):
            layers = np.flip(stored[index], tuple(np.flatnonzero(rng.random(3) < 0.5)))
            layers = padded(layers.swapaxes(1, rng.integers(1, 3)))[None]
            inputs = layers[..., :-1] * np.float32(1 / STORED_SCALE)
            inputs[..., GREY_CUES] *= rng.choice([-1, 1])
            yield Batch(inputs, partial(loss, layers[..., -1:] * np.float32(1 / STORED_SCALE)))

    network = build(np.random.default_rng(0))
    train(Muon(network, RATE, DECAY), draw, steps)
    return network


def save(network: Network, path: Path) -> None:
    np.savez_compressed(path, *(array.astype(np.float16) for array in network.parameters()))


if __name__ == "__main__":
    made = [layers for _, _, layers in examples(Path(sys.argv[1]), np.random.default_rng(0))]
    save(learn(made), RESOURCES / WEIGHTS_FILE)
