"""A radiograph with what was found drawn on it. Each picture carries the notice."""

import io

import cv2
import numpy as np
from PIL import Image, PngImagePlugin

from prepgrade.domain.arrays import Mask, Pixels
from prepgrade.domain.findings import NOT_A_DIAGNOSIS, BitewingTooth, Findings
from prepgrade.radiograph.halves import half_corners

TOOTH, SUSPECTED = (70, 200, 170), (255, 90, 60)
FONT = cv2.FONT_HERSHEY_SIMPLEX


def radiograph_files(grey: Pixels, findings: Findings, caries: Mask | None = None) -> dict[str, bytes]:
    picture, pen = cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB), max(1, round(grey.shape[1] / 900))
    teeth = [tooth for tooth in findings.teeth or [] if isinstance(tooth, BitewingTooth)]
    for tooth in teeth:
        cv2.polylines(picture, [np.array(tooth.corners_px, np.int32)], True, TOOTH, pen, cv2.LINE_AA)
    for tooth in teeth:
        for half, corners in zip(tooth.halves or [], half_corners(np.array(tooth.corners_px)), strict=False):
            if half.suspected:
                cv2.polylines(picture, [corners.astype(np.int32)], True, SUSPECTED, 2 * pen, cv2.LINE_AA)
                _write(picture, f"{half.score:.2f}", corners.mean(axis=0) - [17 * pen, 0], pen)
    if caries is not None:
        edges = cv2.findContours(caries.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        cv2.drawContours(picture, edges, -1, SUSPECTED, max(1, pen // 2), cv2.LINE_AA)
    for lesion in findings.lesions or []:
        _write(picture, f"{lesion.confidence:.2f}", np.array(lesion.box_px[:2]) - [0, 3 * pen], pen * 0.6)
    unread = " Caries was not looked for." * (findings.status == "incomplete")
    banner = np.zeros((round(grey.shape[1] / 30), *picture.shape[1:]), np.uint8)
    place, size = (len(banner) // 3, round(0.7 * len(banner))), grey.shape[1] / 1600
    cv2.putText(banner, NOT_A_DIAGNOSIS + unread, place, FONT, size, (255, 255, 255), pen, cv2.LINE_AA)
    files = {"overlay.jpg": cv2.imencode(".jpg", np.vstack([picture, banner])[..., ::-1])[1].tobytes()}
    return files if caries is None else files | {"caries_mask.png": _mask_png(caries)}


def _write(picture: Pixels, text: str, place: Pixels, size: float) -> None:
    cv2.putText(picture, text, place.astype(int).tolist(), FONT, 0.5 * size, SUSPECTED, round(size), cv2.LINE_AA)


def _mask_png(caries: Mask) -> bytes:
    file, notes = io.BytesIO(), PngImagePlugin.PngInfo()
    notes.add_text("Disclaimer", NOT_A_DIAGNOSIS)
    Image.fromarray(caries.view(np.uint8) * 255).save(file, "PNG", pnginfo=notes, compress_level=1)
    return file.getvalue()
