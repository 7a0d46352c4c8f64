"""`make bench`: all the parts, or those that are named."""

import os
import platform
import sys
import tempfile
from pathlib import Path

import adaptation
import grading
import photos
import service

from prepgrade.pipeline.batch import use_one_core

PARTS = {
    part.__name__: part
    for part in (
        grading.photo,
        grading.scan,
        grading.examination,
        grading.scaling,
        service.service,
        photos.photos,
        adaptation.adaptation,
    )
}

if __name__ == "__main__":
    use_one_core()
    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    with tempfile.TemporaryDirectory() as folder:
        for name in sys.argv[1:] or PARTS:
            print(name)
            PARTS[name](Path(folder))
