"""Masks and boxes from CVAT XML, Pascal VOC, COCO JSON and mask folders."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any
from xml.etree import ElementTree

import numpy as np
from PIL import Image

from prepgrade.domain.arrays import Mask
from prepgrade.domain.reasons import SetupError
from prepgrade.geometry.outline import filled
from prepgrade.inputs.sources import member_path

Part = str
Size = tuple[int, int]
Shape = Callable[[Size], Mask]
Box = tuple[float, float, float, float]
EXPORT_FOLDERS = ("images", "jpegimages", "photos", "default", "train", "val", "valid", "validation", "test")


@dataclass(frozen=True)
class Vocabulary:
    """Each part that may be labelled, with a pattern for its names."""

    spellings: dict[Part, str]
    takes_boxes: bool = False

    def named(self, name: str) -> Part | None:
        plain = re.sub(r"[\W_]", "", name).lower()
        return next((part for part, pattern in self.spellings.items() if re.fullmatch(pattern, plain)), None)

    def part(self, label: str, where: str) -> Part:
        if part := self.named(label):
            return part
        wanted = " or ".join(map(repr, self.spellings))
        raise SetupError(f"{where} has the label {label!r}. Rename it to {wanted}, or delete it.")


PHOTO_PARTS = Vocabulary(
    {"cavity": r"(main)?cavit(y|ies)|prep(aration)?|outline|masks?", "cusps": r".*cusps?(regions?)?\d*"}
)


@dataclass
class Annotation:
    """One photo's shapes. Each draws itself once it is given the photo's size, which it has been checked against."""

    photo: str
    size_px: Size
    shapes: dict[Part, list[Shape]] = field(default_factory=lambda: defaultdict(list))
    boxes: dict[Part, list[Box]] = field(default_factory=lambda: defaultdict(list))  # of what has no outline


def read_annotations(folder: Path, parts: Vocabulary = PHOTO_PARTS) -> list[Annotation]:
    files = sorted(file for file in folder.rglob("*") if not file.name.startswith(".") and file.is_file())
    readers = {".xml": _xml, ".json": _coco}
    found: list[Annotation] = []
    for file in (file for file in files if file.suffix.lower() in readers):
        try:
            found += readers[file.suffix.lower()](file, parts)
        except SetupError:
            raise
        except (ValueError, KeyError, TypeError, IndexError, AttributeError, ElementTree.ParseError) as fault:
            raise SetupError(f"{file.name} is damaged, or is not a CVAT, VOC or COCO export ({fault}).") from None
    return found if any(annotation.shapes for annotation in found) else found + _mask_folders(folder, files, parts)


def is_mask(name: PurePosixPath, parts: Vocabulary = PHOTO_PARTS) -> bool:
    top, *rest = name.parts
    return bool(rest and (top.startswith("Segmentation") or parts.named(top)) and name.suffix.lower() == ".png")


def matched(annotations: Iterable[Annotation], pictures: Iterable[PurePosixPath]) -> dict[PurePosixPath, Annotation]:
    """Each picture's labels. An annotation may name its picture by any ending of its path, with or without a suffix."""
    by_ending: dict[str, list[PurePosixPath]] = {}
    for path in pictures:
        for start in range(len(path.parts)):
            ending = member_path("/".join(path.parts[start:]))
            for spelling in {ending, ending.with_suffix("")}:
                by_ending.setdefault(str(spelling).casefold(), []).append(path)
    merged: dict[PurePosixPath, Annotation] = {}
    for annotation in annotations:
        photos = by_ending.get(str(member_path(annotation.photo)).casefold(), [])
        if len(photos) != 1:
            cause = "could be any of several photos" if photos else "is not in the folder. Export with 'Save images' on"
            raise SetupError(f"{annotation.photo} is annotated, but {cause}.")
        if (first := merged.setdefault(photos[0], annotation)) is not annotation:  # each part as a task of its own
            for part, shapes in annotation.shapes.items():
                first.shapes[part] += shapes
            for part, boxes in annotation.boxes.items():
                first.boxes[part] += boxes
    return merged


def own_folder(path: PurePosixPath) -> str | None:
    """The sub-folder that a school made for one student or patient, if there is one."""
    return "/".join(part for part in path.parent.parts if part.lower() not in EXPORT_FOLDERS) or None


def _polygon(points: list[float], size_px: Size) -> Mask:
    """Annotation tools put whole numbers at pixels' corners."""
    return filled([np.reshape(points, (-1, 2)) - 0.5], size_px[::-1])


def checked_polygon(points: list[float], where: str) -> Shape:
    if len(points) < 6 or len(points) % 2:
        raise SetupError(f"{where} has a polygon of fewer than three points. Redraw or delete it.")
    return partial(_polygon, points)


def _xml(file: Path, parts: Vocabulary) -> Iterator[Annotation]:
    root = ElementTree.parse(file).getroot()
    return _voc(file, root, parts) if root.tag == "annotation" and parts.takes_boxes else _cvat(file, root, parts)


def _voc(file: Path, root: Any, parts: Vocabulary) -> Iterator[Annotation]:
    size_px = (int(root.findtext("size/width")), int(root.findtext("size/height")))
    annotation = Annotation(root.findtext("filename") or file.stem, size_px)
    for shape in root.findall("object"):
        left, top, right, bottom = (
            float(shape.findtext(f"bndbox/{side}")) for side in ("xmin", "ymin", "xmax", "ymax")
        )
        annotation.boxes[parts.part(shape.findtext("name"), file.name)].append((left, top, right, bottom))
    yield annotation


def _cvat(file: Path, root: Any, parts: Vocabulary) -> Iterator[Annotation]:
    for image in root.findall("image"):
        annotation = Annotation(image.attrib["name"], (int(image.attrib["width"]), int(image.attrib["height"])))
        where = f"{file.name}: {annotation.photo}"
        for shape in (shape for shape in image if shape.tag != "tag"):
            part = parts.part(shape.attrib["label"], where)
            if shape.tag == "polygon":
                points = list(map(float, re.split("[,;]", shape.attrib["points"])))
                annotation.shapes[part].append(checked_polygon(points, where))
            elif shape.tag == "mask":
                annotation.shapes[part].append(_brush(shape.attrib, annotation.size_px, where))
            elif shape.tag == "box" and parts.takes_boxes:
                left, top, right, bottom = (float(shape.attrib[side]) for side in ("xtl", "ytl", "xbr", "ybr"))
                annotation.boxes[part].append((left, top, right, bottom))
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


def _coco(file: Path, parts: Vocabulary) -> Iterator[Annotation]:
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
        part = parts.part(labels[shape["category_id"]], where)
        if not drawn and parts.takes_boxes:
            left, top, width, height = shape["bbox"]
            annotation.boxes[part].append((left, top, left + width, top + height))
        elif not drawn:
            raise SetupError(f"{where} has a box with no outline. Only polygons and brush masks can be used.")
        elif isinstance(drawn, list):
            annotation.shapes[part] += [checked_polygon(points, where) for points in drawn]
        elif tuple(drawn["size"]) != annotation.size_px[::-1]:
            raise SetupError(f"{where} has a brush mask that does not fit the photo. Export it again.")
        else:
            annotation.shapes[part].append(partial(_run_lengths, drawn))
    yield from photos.values()


def _run_lengths(encoded: dict[str, Any], size_px: Size) -> Mask:
    from pycocotools import mask

    packed: Any = mask.frPyObjects(encoded, *size_px[::-1]) if isinstance(encoded["counts"], list) else encoded
    return np.asarray(mask.decode(packed), bool)


def _mask_folders(folder: Path, files: list[Path], parts: Vocabulary) -> list[Annotation]:
    """`cavity/NAME.png` and `cusps/NAME.png`, or CVAT's `SegmentationClass/NAME.png` with its `labelmap.txt`."""
    found: dict[str, Annotation] = {}
    for file in (file for file in files if file.suffix.lower() == ".png"):
        top, *rest = file.relative_to(folder).with_suffix("").parts
        if not rest or not (top == "SegmentationClass" or parts.named(top)):
            continue
        with Image.open(file) as image:
            annotation = found.setdefault("/".join(rest), Annotation("/".join(rest), image.size))
            if image.size != annotation.size_px:
                raise SetupError(f"The masks of {annotation.photo} differ in size. Export them again.")
        for part, colour in _colours(folder, parts) if top == "SegmentationClass" else [(parts.part(top, top), None)]:
            annotation.shapes[part].append(partial(_painted, file, colour))
    return list(found.values())


def _colours(folder: Path, parts: Vocabulary) -> list[tuple[Part, list[int] | None]]:
    lines = [line.split(":") for line in (folder / "labelmap.txt").read_text("utf-8-sig").splitlines() if ":" in line]
    wanted = [line for line in lines if not line[0].startswith(("#", "background"))]
    return [(parts.part(name, "labelmap.txt"), list(map(int, colour.split(",")))) for name, colour, *_ in wanted]


def _painted(file: Path, colour: list[int] | None, _: Size) -> Mask:
    with Image.open(file) as image:
        pixels = np.asarray(image.convert("RGB"))
    return np.asarray((pixels == colour).all(axis=2) if colour else pixels.max(axis=2) > pixels.max() // 2)
