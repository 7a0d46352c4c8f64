"""Rendered training photos, kept compressed on disk in shards so that a stopped run loses little."""

import multiprocessing
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

import cv2
import numpy as np

from prepgrade.domain.arrays import Pixels
from prepgrade.synthetic.crown import Crown
from prepgrade.synthetic.photo import render_photo
from prepgrade.synthetic.scenes import close_scene, random_crown, wide_scene

Framing = Literal["close", "wide"]
SHARD_SIZE = 250
WIDE_SIDE_PX = 176
LABEL_CHANNEL = {"cavity": 0, "cusps": 1, "locator": 2}


@dataclass(frozen=True)
class Sample:
    """A JPEG, a PNG label for each target, and the circle (x, y, diameter in pixels) around the subject's crown."""

    photo: Pixels
    labels: tuple[Pixels, ...]
    crown_circle: tuple[float, ...]

    def decode(self, target: str) -> tuple[Pixels, Pixels]:
        photo = cv2.imdecode(self.photo, cv2.IMREAD_COLOR_RGB)
        return np.asarray(photo), np.asarray(cv2.imdecode(self.labels[LABEL_CHANNEL[target]], cv2.IMREAD_GRAYSCALE))


def rendered_samples(
    folder: Path, framing: Framing, count: int, seed: int, real: Sequence[Crown], jobs: int
) -> list[Sample]:
    """The same seed gives the same samples, however many jobs render them."""
    folder = folder / f"{framing}-seed{seed}-real{len(real)}"
    folder.mkdir(parents=True, exist_ok=True)
    shards = [(start, min(SHARD_SIZE, count - start)) for start in range(0, count, SHARD_SIZE)]
    files = [folder / f"{start}+{size}.npz" for start, size in shards]
    missing = [(file, *shard) for file, shard in zip(files, shards, strict=True) if not file.exists()]
    if missing:
        with ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn")) as pool:
            list(pool.map(partial(_render_shard, framing, seed, real), *zip(*missing, strict=True)))
    return [sample for file in files for sample in _read_shard(file)]


def _render_shard(framing: Framing, seed: int, real: Sequence[Crown], file: Path, start: int, size: int) -> None:
    cv2.setNumThreads(1)
    rng = np.random.default_rng([seed, framing == "wide", start])
    others = [random_crown(rng, real) for _ in range(min(size, 12))]
    files, circles = [], []
    for _ in range(size):
        crown = random_crown(rng, real)
        scene = close_scene(rng, crown, others) if framing == "close" else wide_scene(rng, crown, others, WIDE_SIDE_PX)
        photo = render_photo(rng, scene)
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.choice([98, int(rng.integers(70, 98))]))]
        files.append(cv2.imencode(".jpg", photo.pixels[..., ::-1], quality)[1])
        for cover in (photo.cavity, photo.cusps, photo.crowns):
            files.append(cv2.imencode(".png", np.round(cover * 255).astype(np.uint8))[1])
        circles.append(photo.crown_circle)
    partial_file = file.with_suffix(".partial.npz")
    np.savez(partial_file, data=np.concatenate(files), lengths=list(map(len, files)), circles=circles)
    partial_file.replace(file)


def _read_shard(file: Path) -> list[Sample]:
    with np.load(file) as shard:
        files = np.split(shard["data"], np.cumsum(shard["lengths"]))
        circles = shard["circles"].tolist()
    return [Sample(files[4 * at], tuple(files[4 * at + 1 : 4 * at + 4]), tuple(c)) for at, c in enumerate(circles)]
