"""The ChArUco card. Any part of it will do, so one card serves a close camera and a distant one."""

from pathlib import Path

import cv2
from PIL import Image, ImageDraw, ImageFont

SQUARES, SQUARE_MM = 25, 4.0
PX_PER_MM = 24
PAGE_MM = (148, 160)
CAPTION = (
    f"prepgrade calibration card. Print at 100%: the pattern must be {SQUARES * SQUARE_MM:g} mm wide.\n"
    "If it is not, measure it and give that width as --card-width-mm. Glue it to something flat."
)


def board(width_mm: float = SQUARES * SQUARE_MM) -> cv2.aruco.CharucoBoard:
    square = width_mm / SQUARES
    return cv2.aruco.CharucoBoard(
        (SQUARES, SQUARES), square, 0.75 * square, cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_1000)
    )


def write_card(file: Path) -> None:
    side = round(SQUARES * SQUARE_MM * PX_PER_MM)
    page = Image.new("L", (PAGE_MM[0] * PX_PER_MM, PAGE_MM[1] * PX_PER_MM), "white")
    edge = (page.width - side) // 2
    page.paste(Image.fromarray(board().generateImage((side, side))), (edge, edge))
    ImageDraw.Draw(page).text((edge / 2, side + 1.4 * edge), CAPTION, "black", ImageFont.load_default(3 * PX_PER_MM))
    page.convert("1", dither=Image.Dither.NONE).save(file, "PDF", resolution=PX_PER_MM * 25.4)
