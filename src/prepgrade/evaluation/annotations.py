"""Masks from CVAT XML, COCO JSON and mask folders."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Literal
from xml.etree import ElementTree

import numpy as np
from PIL import Image

from prepgrade.domain.arrays import Mask
from prepgrade.domain.reasons import SetupError
from prepgrade.geometry.outline import filled

Part = Literal["cavity", "cusps"]
Size = tuple[int, int]
Shape = Callable[[Size], Mask]
SPELLINGS: dict[Part, str] = {
    "cavity": r"(main)?cavit(y|ies)|prep(aration)?|outline|masks?",
    "cusps": r".*cusps?(regions?)?\d*",
}


@dataclass
class Annotation:
    """One photo's shapes. Each draws itself once it is given the photo's size, which it has been checked against."""

    photo: str
    size_px: Size
    shapes: dict[Part, list[Shape]] = field(default_factory=lambda: defaultdict(list))


def read_annotations(folder: Path) -> list[Annotation]:
    files = sorted(file for file in folder.rglob("*") if not file.name.startswith(".") and file.is_file())
    readers = {".xml": _cvat, ".json": _coco}
    found: list[Annotation] = []
    for file in (file for file in files if file.suffix.lower() in readers):
        try:
            found += readers[file.suffix.lower()](file)
        except SetupError:
            raise
        except (ValueError, KeyError, TypeError, IndexError, ElementTree.ParseError) as fault:
            raise SetupError(f"{file.name} is damaged, or is not a CVAT or COCO export ({fault}).") from None
    return found or _mask_folders(folder, files)


def part_named(name: str) -> Part | None:
    return next(
        (part for part, pattern in SPELLINGS.items() if re.fullmatch(pattern, re.sub(r"[\W_]", "", name).lower())), None
    )


def _part(label: str, where: str) -> Part:
    if part := part_named(label):
        return part
    raise SetupError(f"{where} has the label {label!r}. Rename it to 'cavity' or 'cusp', or delete it.")


def _polygon(points: list[float], size_px: Size) -> Mask:
    """Annotation tools put whole numbers at pixels' corners."""
    return filled([np.reshape(points, (-1, 2)) - 0.5], size_px[::-1])


def _checked_polygon(points: list[float], where: str) -> Shape:
    if len(points) < 6 or len(points) % 2:
        raise SetupError(f"{where} has a polygon of fewer than three points. Redraw or delete it.")
    return partial(_polygon, points)


def _cvat(file: Path) -> Iterator[Annotation]:
    for image in ElementTree.parse(file).getroot().findall("image"):
        annotation = Annotation(image.attrib["name"], (int(image.attrib["width"]), int(image.attrib["height"])))
        where = f"{file.name}: {annotation.photo}"
        for shape in (shape for shape in image if shape.tag != "tag"):
            shapes = annotation.shapes[_part(shape.attrib["label"], where)]
            if shape.tag == "polygon":
                shapes.append(_checked_polygon(list(map(float, re.split("[,;]", shape.attrib["points"]))), where))
            elif shape.tag == "mask":
                shapes.append(_brush(shape.attrib, annotation.size_px, where))
            else:
                raise SetupError(f"{where} has a {shape.tag}. Only polygons and brush masks can be used.")
        yield annotation


def _brush(attributes: dict[str, str], size_px: Size, where: str) -> Shape:
    left, top, width, height = (int(attributes[name]) for name in ("left", "top", "width", "height"))
    runs = list(map(int, attributes["rle"].split(",")))
    if (
        sum(runs) != width * height
        or min(left, top, *runs) < 0
        or left + width > size_px[0]
        or top + height > size_px[1]
    ):
        raise SetupError(f"{where} has a brush mask that does not fit the photo. Export it again.")

    def drawn(size_px: Size) -> Mask:
        mask = np.zeros(size_px[::-1], bool)
        mask[top : top + height, left : left + width] = np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(
            height, width
        )
        return mask

    return drawn


def _coco(file: Path) -> Iterator[Annotation]:
    coco = json.loads(file.read_bytes())
    if not isinstance(coco, dict) or "annotations" not in coco:
        return
    photos = {
        image["id"]: Annotation(image["file_name"], (image["width"], image["height"])) for image in coco["images"]
    }
    labels = {category["id"]: category["name"] for category in coco["categories"]}
    for shape in coco["annotations"]:
        annotation, drawn = photos[shape["image_id"]], shape.get("segmentation")
        where = f"{file.name}: {annotation.photo}"
        shapes = annotation.shapes[_part(labels[shape["category_id"]], where)]
        if not drawn:
            raise SetupError(f"{where} has a box with no outline. Only polygons and brush masks can be used.")
        if isinstance(drawn, list):
            shapes += [_checked_polygon(points, where) for points in drawn]
        elif tuple(drawn["size"]) != annotation.size_px[::-1]:
            raise SetupError(f"{where} has a brush mask that does not fit the photo. Export it again.")
        else:
            shapes.append(partial(_run_lengths, drawn))
    yield from photos.values()


def _run_lengths(encoded: dict[str, Any], size_px: Size) -> Mask:
    from pycocotools import mask

    packed: Any = mask.frPyObjects(encoded, *size_px[::-1]) if isinstance(encoded["counts"], list) else encoded
    return np.asarray(mask.decode(packed), bool)


def _mask_folders(folder: Path, files: list[Path]) -> list[Annotation]:
    """`cavity/NAME.png` and `cusps/NAME.png`, or CVAT's `SegmentationClass/NAME.png` with its `labelmap.txt`."""
    found: dict[str, Annotation] = {}
    for file in (file for file in files if file.suffix.lower() == ".png"):
        top, *rest = file.relative_to(folder).with_suffix("").parts
        if not rest or not (top == "SegmentationClass" or part_named(top)):
            continue
        with Image.open(file) as image:
            annotation = found.setdefault("/".join(rest), Annotation("/".join(rest), image.size))
            if image.size != annotation.size_px:
                raise SetupError(f"The masks of {annotation.photo} differ in size. Export them again.")
        for part, colour in _colours(folder) if top == "SegmentationClass" else [(_part(top, top), None)]:
            annotation.shapes[part].append(partial(_painted, file, colour))
    return list(found.values())


def _colours(folder: Path) -> list[tuple[Part, list[int] | None]]:
    lines = [line.split(":") for line in (folder / "labelmap.txt").read_text("utf-8-sig").splitlines() if ":" in line]
    wanted = [line for line in lines if not line[0].startswith(("#", "background"))]
    return [(_part(name, "labelmap.txt"), list(map(int, colour.split(",")))) for name, colour, *_ in wanted]


def _painted(file: Path, colour: list[int] | None, _: Size) -> Mask:
    with Image.open(file) as image:
        pixels = np.asarray(image.convert("RGB"))
    return np.asarray((pixels == colour).all(axis=2) if colour else pixels.max(axis=2) > pixels.max() // 2)
