"""`make bench`: the parts on speed, or those that are named."""

import os
import platform
import sys
import tempfile
from pathlib import Path

import adaptation
import commands
import grading
import others
import pages
import photos
import service

from prepgrade.pipeline.batch import use_one_core

SPEED = (grading.photo, grading.scan, grading.examination, grading.scaling, commands.start, commands.batch)
SPEED += (commands.large, commands.refusals, others.jaw, others.radiographs, pages.pages, service.service)
ACCURACY = (photos.photos, adaptation.adaptation, others.arches, others.in_jaw, others.caries)
PARTS = {part.__name__: [part] for part in SPEED + ACCURACY} | {"speed": SPEED, "accuracy": ACCURACY}

if __name__ == "__main__":
    use_one_core()
    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    with tempfile.TemporaryDirectory() as folder:
        for part in (part for name in sys.argv[1:] or ["speed"] for part in PARTS[name]):
            print(part.__name__, flush=True)
            part(Path(folder))
