"""Labels in text files beside the pictures: YOLO's boxes and polygons, or a box's four corners in pixels."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import yaml

from prepgrade.domain.reasons import SetupError
from prepgrade.evaluation.annotations import Annotation, Size, Vocabulary, checked_polygon

CLASS_LISTS = ("classes.txt", "obj.names")
OTHER_FILES = (*CLASS_LISTS, "labelmap.txt", "train.txt", "val.txt", "test.txt")


class BoxFiles:
    def __init__(self, folder: Path, parts: Vocabulary) -> None:
        self._folder, self._parts, self._names = folder, parts, _class_names(folder)
        self._by_stem: dict[str, list[Path]] = {}
        for file in sorted(folder.rglob("[!.]*.txt")):
            if file.name not in OTHER_FILES:
                self._by_stem.setdefault(file.stem.casefold(), []).append(file)

    def annotations(self, picture: Path, size_px: Size) -> Iterator[Annotation]:
        """From the files of this picture's name. Where several pictures have it, those whose path ends most alike."""
        files = self._by_stem.get(picture.stem.casefold(), [])
        alike = [file for file in files if file.parent.name == picture.parent.name]
        for file in alike or files:
            annotation = Annotation(picture.relative_to(self._folder).as_posix(), size_px)
            for number, line in enumerate(file.read_text("utf-8-sig", "replace").splitlines(), 1):
                if line.strip():
                    self._add(annotation, file, line, f"{file.name}, line {number}")
            yield annotation

    def _add(self, annotation: Annotation, file: Path, line: str, where: str) -> None:
        try:
            values = np.array(line.replace(",", " ").split(), float)
        except ValueError:
            raise SetupError(f"{where} is not a row of numbers.") from None
        if len(values) == 4:
            left, top, right, bottom = values.tolist()
            folder = file.relative_to(self._folder).parts[0]
            annotation.boxes[self._parts.part(folder, f"The folder of {where}")].append((left, top, right, bottom))
            return
        if len(values) < 5 or len(values) % 2 == 0 or not (values[1:].min() >= -0.1 and values[1:].max() <= 1.1):
            raise SetupError(f"{where} is not a YOLO label: a class, then places from 0 to 1.")
        if values[0] not in self._names:
            raise SetupError(f"{where} has the class {values[0]:g}, which no classes.txt or data.yaml names.")
        part, points = self._parts.part(self._names[values[0]], where), values[1:].reshape(-1, 2) * annotation.size_px
        if len(points) > 2:
            annotation.shapes[part].append(checked_polygon(points.ravel().tolist(), where))
        else:
            annotation.boxes[part].append((*(points[0] - points[1] / 2), *(points[0] + points[1] / 2)))


def _class_names(folder: Path) -> dict[float, str]:
    for file in sorted(folder.rglob("*")):
        if file.name in CLASS_LISTS:
            return dict(enumerate(file.read_text("utf-8-sig", "replace").splitlines()))
        if file.suffix in (".yaml", ".yml"):
            try:
                names = yaml.safe_load(file.read_bytes())["names"]
                return {at: str(name) for at, name in (names.items() if isinstance(names, dict) else enumerate(names))}
            except (yaml.YAMLError, KeyError, TypeError):
                raise SetupError(f"{file.name} has no list of class `names`.") from None
    return {}
