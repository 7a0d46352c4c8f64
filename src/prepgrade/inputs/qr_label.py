"""A QR label beside the tooth, which reads `student=ID&exercise=CODE`."""

from urllib.parse import parse_qs

import cv2

from prepgrade.domain.labels import Labels
from prepgrade.inputs.photos import Photo

SIDE_PX = 1000


def read_label(photo: Photo) -> Labels:
    """Empty if there is no such label, or if there are two that disagree."""
    grey = cv2.cvtColor(photo.pixels(SIDE_PX), cv2.COLOR_RGB2GRAY)
    texts = cv2.QRCodeDetectorAruco().detectAndDecodeMulti(grey)[1]
    labels = {
        Labels(fields["student"][0], fields.get("exercise", [None])[0])
        for fields in map(parse_qs, texts)
        if len(fields.get("student", [])) == 1
    }
    # A code that was seen but not read may be the tooth's own label, and the legible one a neighbour's.
    return labels.pop() if len(labels) == 1 and all(texts) else Labels()
