"""STL, PLY and OBJ files."""

import io
import re

import numpy as np

from prepgrade.domain.reasons import Refusal
from prepgrade.domain.scan import Scan
from prepgrade.inputs.limits import Limits

SCAN_SUFFIXES = (".stl", ".ply", ".obj")
STL_HEADER_BYTES = 84
STL_FACE = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attribute", "<u2")])
TEXT_BYTES = bytes(range(32, 256)) + b"\t\r\n"
EXPORT_AGAIN = "Copy or export it again."


def read_scan(data: bytes, limits: Limits) -> Scan:
    """The content decides the format, since files get renamed."""
    kind, declared_faces = _format(data)
    if kind == "binary stl" and len(data) < STL_HEADER_BYTES + declared_faces * STL_FACE.itemsize:
        held = (len(data) - STL_HEADER_BYTES) // STL_FACE.itemsize
        raise _unreadable(
            f"It is cut short, or is no STL file: it declares {declared_faces:,} faces and holds {held:,}."
        )
    _check_size(declared_faces, limits)
    scan = _binary_stl(data, declared_faces) if kind == "binary stl" else _parsed(data, kind)
    _check_size(len(scan.faces), limits)
    if kind == "ply" and len(scan.faces) < declared_faces:
        raise _unreadable(f"It is cut short: it declares {declared_faces:,} faces and holds {len(scan.faces):,}.")
    if len(scan.faces) == 0:
        raise Refusal("no_surface", "The scan has no triangles. Export it as a mesh, not as a point cloud.")
    if scan.faces.min() < 0 or scan.faces.max() >= len(scan.vertices):
        raise _unreadable("Its faces name vertices that it does not hold.")
    if not np.isfinite(scan.vertices).all():
        raise _unreadable("Some of its coordinates are not numbers.")
    return scan


def check_declared_faces(start: bytes, limits: Limits) -> None:
    """From the start of a binary STL or a PLY, so the rest need not be read. Other bytes may declare anything."""
    if start.startswith(b"ply") or start[80:1000].translate(None, TEXT_BYTES):
        declared = _format(start)[1]
        _check_size(
            declared if declared * STL_FACE.itemsize <= limits.file_mb * 1e6 or start[:3] == b"ply" else 0, limits
        )


def _format(data: bytes) -> tuple[str, int]:
    """The kind of file, and how many faces it claims."""
    if re.match(rb"ply\s+format", data):
        if (header_end := data.find(b"end_header", 0, 65536)) < 0:
            raise _unreadable("It is cut short within its header.")
        faces = re.search(rb"element\s+face\s+(\d+)", data[:header_end])
        return "ply", int(faces[1]) if faces else 0
    if len(data) >= STL_HEADER_BYTES and data[80:1000].translate(None, TEXT_BYTES):
        return "binary stl", int.from_bytes(data[80:STL_HEADER_BYTES], "little")
    if b"facet" in data[:2000].lower() and b"solid" in data[:20].lower():
        if b"endsolid" not in data[-2000:].lower():
            raise _unreadable("It is cut short: its last line is missing.")
        return "stl", data.count(b"endfacet") + data.count(b"ENDFACET")
    if re.search(rb"^v\s", data[:1_000_000], re.MULTILINE):
        return "obj", data.count(b"\nf ")
    raise _unreadable("It is not an STL, PLY or OBJ file.")


def _binary_stl(data: bytes, faces: int) -> Scan:
    """Read here because trimesh takes a padded file for an empty one."""
    corners = np.frombuffer(data, STL_FACE, faces, STL_HEADER_BYTES)["corners"]
    return Scan(corners.reshape(-1, 3), np.arange(3 * faces, dtype=np.int32).reshape(-1, 3))


def _parsed(data: bytes, kind: str) -> Scan:
    import trimesh  # slow to import, and binary STL does without it

    if kind != "ply":
        data = data.decode("ascii", "ignore").encode()  # only names and comments can be anything else
    try:
        mesh = trimesh.load_mesh(io.BytesIO(data), kind, process=False, skip_materials=True, fix_texture=False)
        return Scan(np.asarray(mesh.vertices), np.asarray(mesh.faces).reshape(-1, 3))
    except Exception as fault:  # trimesh raises whatever its parsers happen upon
        raise _unreadable(f"It is damaged or cut short ({kind.upper()}).") from fault


def _check_size(faces: int, limits: Limits) -> None:
    if faces > limits.scan_faces:
        advice = "Export it at a lower resolution, or raise --max-faces."
        raise Refusal("too_large", f"The scan has {faces:,} faces and the limit is {limits.scan_faces:,}. {advice}")


def _unreadable(cause: str) -> Refusal:
    return Refusal("unreadable_scan", f"The scan cannot be read. {cause} {EXPORT_AGAIN}")
