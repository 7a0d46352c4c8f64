import io
import zipfile

import numpy as np
import onnx
from stack import Api

from prepgrade.domain.calibration import Calibration
from prepgrade.evaluation.labelled import read_labelled
from prepgrade.geometry.outline import area, level_curves
from prepgrade.inference.networks import OnnxNetworks
from prepgrade.inference.repository import add_version, model_files, read_records, started_from_shipped, write_records
from prepgrade.synthetic.examples import CLASS, example_tooth


def test_an_institutions_own_model_serves_it_alone(stack, school, teeth, tmp_path):
    models = started_from_shipped(tmp_path / "models")
    tuned = onnx.load(model_files(models)["cavity"])
    tuned.doc_string = "the school's own"
    add_version(models, "cavity", tuned.SerializeToString())
    own = OnnxNetworks(models).version.sha256
    write_records(models, read_records(models) | {"evaluations": {own: {"passed": True}}})
    stack.admin("install-model", school.name, models)
    results = [api.grade(teeth["wide.jpg"])["result"] for api in (school, Api.new_school(stack))]
    assert [(result["versions"]["model"]["sha256"], result["practice_estimate"]) for result in results] == [
        (own, False),
        (OnnxNetworks().version.sha256, True),
    ]


def test_a_stations_calibration_is_used(school, teeth):
    station = school.as_role("station")
    calibration = Calibration(size_px=(640, 640), mm_per_px=1 / 32, radial=(-0.02, 0)).model_dump()
    school.ok("PATCH", f"/v1/keys/{station.ok('GET', '/v1/me')['id']}", json={"calibration": calibration})
    assert station.grade(teeth["wide.jpg"])["result"]["scale"]["photo_source"] == "calibration"


def test_a_photos_score_near_the_pass_mark_goes_to_review(school, teeth):
    school.new_exercise("class1", required_inputs="photo", pass_mark=school.grade(teeth["careful.jpg"])["cqs"] - 0.05)
    assert school.grade(teeth["careful.jpg"], exercise="class1")["result"]["reasons"][0]["code"] == "close_call"


def test_a_corrected_outline_is_graded_and_becomes_training_data(school, teeth, tmp_path):
    outline = level_curves(example_tooth(CLASS["wide"][0]).photo().cavity)[0][::5]
    outline = outline.mean(axis=0) + 0.8 * (outline - outline.mean(axis=0))
    first = school.grade(teeth["wide.jpg"], student="Zoë", mm_per_px=1 / 32)
    route = f"/v1/submissions/{first['id']}"
    assert school.post(f"{route}/correction", json={"outlines": [(outline + 250).tolist()]}).status_code == 422
    school.ok("POST", f"{route}/correction", json={"outlines": [outline.tolist()]})
    assert np.isclose(school.ended(first["id"])["result"]["measurements"]["area_mm2"], area(outline) / 32**2, rtol=0.01)
    assert school.ok("GET", f"{route}/history")["results"][0]["result"] == first["result"]
    zipfile.ZipFile(io.BytesIO(school.ok("GET", "/v1/corrections.zip"))).extractall(tmp_path)
    (labelled,) = read_labelled(tmp_path, OnnxNetworks(), print)
    assert labelled.covers["cavity"].any()
    assert labelled.group not in (None, "Zoë")
