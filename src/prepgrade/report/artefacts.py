"""The files of one case, by name."""

import io

import cv2
import numpy as np

from prepgrade.domain.observation import PhotoObservation, ScanObservation
from prepgrade.examination.examine import Examination
from prepgrade.examination.floor import box_cells
from prepgrade.geometry.outline import filled
from prepgrade.report.page import report_html
from prepgrade.report.plan_view import PlanView
from prepgrade.report.subject import Subject

THUMBNAIL_CELL_MM = 0.09


def artefacts(subject: Subject, depth_csv: bool = False) -> dict[str, bytes]:
    """result.json comes last, so that where it has been written the others have too."""
    files, found = {"report.html": report_html(subject).encode()}, subject.examination
    if subject.photo:
        files["cavity_mask.png"] = mask_png(subject.photo)
    if depth_csv and found and isinstance(found.tooth, ScanObservation):
        files["depth_vertices.csv"] = _depth_csv(found, found.tooth, subject.rubric.depth.box_margin_mm)
    return files | {"result.json": subject.result.model_dump_json(indent=2).encode() + b"\n"}


def thumbnail(subject: Subject, found: Examination) -> bytes:
    """A JPEG of the crown with its outline."""
    plan = PlanView(found, THUMBNAIL_CELL_MM)
    picture = plan.plain(subject.photo, subject.photo_to_plan)
    outlines = [np.round(plan.to_pixels(cut.outline) * 16).astype(np.int32) for cut in found.cuts]
    cv2.polylines(picture, outlines, True, (184, 64, 12), 2, cv2.LINE_AA, 4)
    return cv2.imencode(".jpg", picture[..., ::-1])[1].tobytes()


def mask_png(photo: PhotoObservation) -> bytes:
    mask = filled(photo.outlines, photo.size_px[::-1]).view(np.uint8)
    mask *= 255
    unfiltered = [cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_NONE]
    return cv2.imencode(".png", mask, unfiltered)[1].tobytes()


def _depth_csv(found: Examination, scan: ScanObservation, box_margin_mm: float) -> bytes:
    """Paper 3.6: each vertex in the cavity's box, marked if it is in the cavity itself."""
    view, tables = scan.relief, []
    for number, cut in enumerate(found.cuts, 1):
        box = view.with_heights(box_cells(view, cut.outline, cut.axis, box_margin_mm))
        vertices = np.unique(scan.mesh.vertices[box.at(scan.mesh.vertices) > 0.5], axis=0)
        inside = view.with_heights(view.inside(cut.outline)).at(vertices) > 0.5
        in_file = scan.pose.to_scan(vertices) / scan.mm_per_unit
        columns = [
            np.full(len(vertices), number),
            in_file,
            found.axis.to_frame(vertices[:, :2]),
            cut.datum_mm - vertices[:, 2],
            inside,
        ]
        tables.append(np.column_stack(columns))
    text = io.BytesIO()
    header = "outline,x,y,z,along_mm,across_mm,depth_mm,in_cavity"
    np.savetxt(text, np.vstack(tables), "%d,%.6g,%.6g,%.6g,%.3f,%.3f,%.3f,%d", header=header, comments="")
    return text.getvalue()
