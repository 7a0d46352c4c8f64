"""The unpack stage: a batch's zip becomes one submission for each case. It resumes where it was stopped."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from sqlalchemy import select

from prepgrade.domain.labels import Labels
from prepgrade.domain.reasons import Reason, Refusal, SetupError
from prepgrade.inputs.cases import Case, find_cases
from prepgrade.inputs.limits import Limits

from .backend import keep
from .leases import archive_prefix, end_batch, held
from .roster import tidy
from .runner import Work
from .submissions import new_submission, prefix_of, start_run, store_input
from .tables import Batch, Json, Key, Submission, new_id

CASES_AT_ONCE = 20
SKIPPED = Reason("unsupported_file", "This is not a photo or a scan, so it was skipped.")


def perform(work: Work) -> None:
    with work.backend.database.read() as session:
        batch = session.get_one(Batch, work.lease.batch_id)
        key = session.get(Key, batch.key_id)
        made = set(session.scalars(select(Submission.idempotency_key).where(Submission.batch_id == batch.id)))
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        with (file := Path(folder, "batch.zip")).open("wb") as archive:
            archive.writelines(work.backend.store.chunks(archive_prefix(batch.institution_id, batch.id) + "archive"))
        try:
            if key is None:
                raise SetupError("The key that sent this batch has been erased.")
            limits = Limits(file_mb=key.institution.upload_mb)
            found = find_cases([file], limits)
        except SetupError as fault:
            with work.backend.database.write() as session:
                end_batch(
                    session,
                    held(session, work.lease)[0],
                    [_note("", Reason("unusable_batch", str(fault)))],
                    failed=True,
                )
            return
        notes = [_note(name, SKIPPED) for name in found.skipped]
        left = [(f"{batch.id}/{at}", case) for at, case in enumerate(found.cases) if f"{batch.id}/{at}" not in made]
        for start in range(0, len(left), CASES_AT_ONCE):
            notes += _submit(work, batch, key, left[start : start + CASES_AT_ONCE], limits)
    with work.backend.database.write() as session:
        end_batch(session, held(session, work.lease)[0], notes)


def _submit(work: Work, batch: Batch, key: Key, cases: Sequence[tuple[str, Case]], limits: Limits) -> list[Json]:
    ids, notes, stored = [new_id() for _ in cases], [], []
    work.backend.reserve(*(prefix_of(batch.institution_id, own_id) for own_id in ids))
    for own_id, (token, case) in zip(ids, cases, strict=True):
        if case.fault:
            notes.append(_note(case.name, case.fault))
        elif inputs := _inputs(work, prefix_of(batch.institution_id, own_id), case, limits, notes):
            stored.append((own_id, token, case, inputs))
    with work.backend.database.write() as session:
        held(session, work.lease)
        session.get_one(Batch, batch.id).state = "running"
        for own_id, token, case, inputs in stored:
            labels = case.labels.filled_from(Labels(exercise=batch.exercise_code))
            columns = {"id": own_id, "name": tidy(case.name), "batch_id": batch.id, "idempotency_key": token}
            submission = new_submission(session, key, labels, inputs=inputs, received=batch.created, **columns)
            start_run(session, submission, in_bulk=True)
            keep(session, prefix_of(batch.institution_id, own_id))
    return notes


def _inputs(work: Work, prefix: str, case: Case, limits: Limits, notes: list[Json]) -> Json:
    inputs: Json = {}
    for source in filter(None, (case.photo, case.scan)):
        assert source.medium
        with tempfile.TemporaryFile() as file:
            try:
                file.writelines(source.chunks(limits))
            except Refusal as refusal:
                notes.append(_note(str(source.name), refusal.reason))
                continue
            inputs[source.medium] = store_input(work.backend.store, prefix, source.medium, source.name.name, file)
    return inputs


def _note(file: str, reason: Reason) -> Json:
    return {"file": tidy(file), "code": reason.code, "message": reason.message.replace("\0", "")}
