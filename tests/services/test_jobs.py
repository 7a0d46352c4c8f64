import json
import zipfile
from io import BytesIO

import numpy as np
import pytest
import torch
from jaws import dicom, jaw, prepared_jaw, radiograph, segmented
from prepgrade.services.common.store import get_bytes
from stack import Api

from prepgrade.radiograph import lesions
from prepgrade.synthetic.examples import scan_bytes
from prepgrade.training.export import export
from prepgrade.training.nested_networks import CariesNetwork


def job(api, kind, name, data):
    return api.ended(api.ok("POST", "/v1/jobs", data={"kind": kind}, files={"file": (name, data)})["id"], "jobs")


def test_a_jaw_is_numbered_as_on_the_command_line_and_rebuilt_from_corrections(school):
    done = job(school, "arch", "jaw.ply", scan_bytes(jaw().scan, "ply"))
    route = f"/v1/jobs/{done['id']}"
    labels = np.array(json.loads(school.ok("GET", f"{route}/artefacts/labels.json"))["labels"])
    assert np.mean(labels == segmented(jaw().scan).vertex_fdi) > 0.999
    corrected = json.dumps({"labels": np.where(labels == 47, 0, labels).tolist()}).encode()
    school.ok("POST", f"{route}/labels", files={"labels": corrected})
    assert set(done["artefacts"]) - set(school.ended(done["id"], "jobs")["artefacts"]) == {"tooth-47.stl"}
    assert list(school.everything("/v1/submissions")) == []


def test_an_exercises_tooth_is_picked_from_a_jaw_and_picked_again_if_that_changes(school, tmp_path):
    (file := tmp_path / "jaw.stl").write_bytes(scan_bytes(prepared_jaw(46)[0]))
    school.new_exercise("left", tooth="36"), school.new_exercise("right", tooth="46")
    first = school.grade(file, exercise="left")
    assert first["result"]["reasons"][0]["code"] == "other_tooth"
    school.ok("PATCH", f"/v1/submissions/{first['id']}", json={"exercise": "right"})
    assert school.ended(first["id"])["status"] == "graded"


@pytest.fixture(scope="session")
def caries_model(tmp_path_factory):
    torch.manual_seed(0)
    shape, folder = (lesions.TILE_PX, lesions.TILE_PX, lesions.CHANNELS), tmp_path_factory.mktemp("models")
    export(CariesNetwork("unet", False), "caries", folder, shape, notes={"width_px": "640"})
    return folder


def test_a_radiograph_needs_the_admins_switch_and_a_model_and_is_stored_nameless(stack, school, caries_model):
    data, student = dicom(radiograph(size_px=(640, 320))[0]), school.as_role("student", "s1")

    def refusal(api):
        return api.post("/v1/jobs", data={"kind": "panoramic"}, files={"file": ("Lovelace.dcm", data)}).json()["detail"]

    assert "are off" in refusal(student)
    for api in (school, other := Api.new_school(stack)):
        api.ok("PUT", "/v1/settings", json={"retention_days": None, "radiographs": True})
    stack.admin("install-model", school.name, caries_model)
    assert "no model" in refusal(other)
    result = job(student, "panoramic", "Lovelace.dcm", data)["result"]
    assert (result["status"], result["models"][0]["name"]) == ("done", "caries 1")
    store, person = stack.backend().store, student.ok("GET", "/v1/me")["person_id"]
    held = zipfile.ZipFile(BytesIO(school.ok("GET", f"/v1/people/{person}/export")))
    stored = [get_bytes(store, key) for key in store.keys(f"{school.institution_id}/")] + list(
        map(held.read, held.namelist())
    )
    assert len(stored) > 5
    assert not any(
        b"Lovelace" in file for file in [*stored, str(held.namelist()).encode(), stack.log("gateway").encode()]
    )
