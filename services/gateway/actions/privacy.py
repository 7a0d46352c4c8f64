"""Everything that is held about one person: handed over, or erased."""

import json
from collections.abc import Iterator

from sqlalchemy import select

from ...common.erasure import belongs_to, erase_person, mark_erased
from ...common.roster import record
from ...common.tables import Course, Member, Person, Run, Submission
from ..caller import Caller
from ..downloads import zipped
from ..shapes import PersonShown
from .jobs import job_shown
from .results import history_of, shown


def export_person(caller: Caller, person: Person) -> Iterator[bytes]:
    """A zip of the person, and of each submission's record, files and reports."""
    with caller.read() as session:
        courses = session.scalars(select(Course.name).join(Member).where(Member.person_id == person.id)).all()
        texts = {
            "person.json": json.dumps(PersonShown.model_validate(person).model_dump(mode="json") | {"courses": courses})
        }
        keys: dict[str, str] = {}
        for submission in session.scalars(select(Submission).where(belongs_to(person))).all():
            if submission.kind == "preparation":
                texts[f"{submission.id}/submission.json"] = shown(caller, session, submission).model_dump_json(indent=2)
                texts[f"{submission.id}/history.json"] = history_of(caller, session, submission).model_dump_json(
                    indent=2
                )
            else:
                texts[f"{submission.id}/job.json"] = job_shown(session, submission).model_dump_json(indent=2)
            keys |= {
                f"{submission.id}/{medium}-{file['name']}": file["key"] for medium, file in submission.inputs.items()
            }
            for run in session.scalars(select(Run).filter_by(submission_id=submission.id)):
                keys |= {f"{submission.id}/{run.id}/{name}": key for name, key in run.artefacts.items()}
    records = [(name, iter([text.encode()])) for name, text in texts.items()]
    return zipped(records + [(name, caller.backend.store.chunks(key)) for name, key in keys.items()])


def erase(caller: Caller, person_id: str) -> None:
    with caller.read() as session:
        mark_erased(caller.backend.store, caller.find(session, Person, person_id).id)
    with caller.write() as session:
        erase_person(session, caller.find(session, Person, person_id))
        record(session, caller.key, "person.erase", person_id)
    caller.backend.sweep()
    caller.backend.database.forget_deleted()
