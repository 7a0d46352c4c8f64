"""A stored photo to a stored observation. A photo that names no student is also searched for a QR label."""

from contextlib import suppress

from prepgrade.domain.labels import Labels
from prepgrade.domain.reasons import Refusal
from prepgrade.inputs.limits import Limits
from prepgrade.inputs.photos import Photo
from prepgrade.inputs.qr_label import read_label
from prepgrade.pipeline.branches import photo_branch
from prepgrade.pipeline.stored import to_npz

from ..common.analysis import analyse
from ..common.models import model_for, networks_for
from ..common.runner import Work
from ..common.settings import Settings
from ..common.store import get_bytes
from ..common.submissions import assign, latest_version_id
from ..common.tables import Json, Key


def perform(work: Work) -> None:
    with work.backend.database.read() as session:
        submission, run = work.case(session)
        model = model_for(session, submission)
    if submission.kind != "preparation":
        analyse(work, submission.kind, run, model)
        return
    photo = run.inputs["photo"]
    data = get_bytes(work.backend.store, photo["key"])
    find_label, settings = submission.student_id is None, work.backend.settings
    observed, label = work.compute.call(observe, photo["name"], data, settings, model, find_label)
    stored = work.save("photo.npz", observed)
    with work.commit() as (session, submission, run):
        run.observed = run.observed | {"photo": stored}
        if label.student and submission.student_id is None and (key := session.get(Key, submission.key_id)):
            assign(session, key, submission, label.student, None if submission.exercise_code else label.exercise)
        run.exercise_version_id = run.exercise_version_id or latest_version_id(session, submission.exercise_id)


def observe(name: str, data: bytes, settings: Settings, model: Json | None, find_label: bool) -> tuple[bytes, Labels]:
    label = Labels()
    if find_label:
        with suppress(Refusal):
            label = read_label(Photo(data, Limits()))
    return to_npz(photo_branch(name, data, networks_for(settings, model), Limits())), label
