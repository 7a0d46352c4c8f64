"""Everything that is held about one person: handed over, or erased."""

import json
import tempfile
import zipfile
from collections.abc import Iterator
from functools import partial

from sqlalchemy import select

from ...common.erasure import erase_person
from ...common.roster import record
from ...common.store import CHUNK_BYTES
from ...common.tables import Course, Member, Person, Run, Submission
from ..caller import Caller
from ..shapes import PersonShown
from .results import history_of, summary_of


def export_person(caller: Caller, person: Person) -> Iterator[bytes]:
    """A zip, built on disk: the person, and each submission's record, files and reports."""
    with tempfile.TemporaryFile() as file:
        with zipfile.ZipFile(file, "w") as archive, caller.read() as session:
            courses = session.scalars(select(Course.name).join(Member).where(Member.person_id == person.id)).all()
            about = PersonShown.model_validate(person).model_dump(mode="json") | {"courses": courses}
            archive.writestr("person.json", json.dumps(about, indent=2))
            for submission in session.scalars(select(Submission).filter_by(student_id=person.id)).all():
                archive.writestr(
                    f"{submission.id}/submission.json", summary_of(caller, submission).model_dump_json(indent=2)
                )
                archive.writestr(
                    f"{submission.id}/history.json", history_of(session, submission).model_dump_json(indent=2)
                )
                keys = {f"{medium}-{held['name']}": held["key"] for medium, held in submission.inputs.items()}
                for run in session.scalars(select(Run).filter_by(submission_id=submission.id)):
                    keys |= {f"{run.id}/{name}": key for name, key in run.artefacts.items()}
                for name, key in keys.items():
                    with archive.open(f"{submission.id}/{name}", "w") as entry:
                        entry.writelines(caller.backend.store.chunks(key))
        file.seek(0)
        yield from iter(partial(file.read, CHUNK_BYTES), b"")


def erase(caller: Caller, person_id: str) -> None:
    with caller.write() as session:
        erase_person(session, caller.find(session, Person, person_id))
        record(session, caller.key, "person.erase", person_id)
    caller.backend.sweep()
    caller.backend.database.forget_deleted()
