"""Sends what is new of one case."""

import hashlib
import json
from collections.abc import Mapping

from prepgrade.inputs.sources import Source

from .client import Client, Rejected
from .ledger import Ledger, Sent, digest, stamp

Files = Mapping[str, Source]


class Sender:
    """`files` are by their form field: photo, scan or archive. `fields` are the form's other values."""

    def __init__(self, client: Client, ledger: Ledger) -> None:
        self._client, self._ledger = client, ledger

    def has_news(self, files: Files, fields: dict[str, str]) -> bool:
        entries = {source: self._ledger.files.get(str(source.name)) for source in files.values()}
        return any(
            not sent or (sent.stamp, sent.fields) != (stamp(source.file), fields) for source, sent in entries.items()
        )

    def send(self, files: Files, fields: dict[str, str]) -> str | None:
        """The route at which to follow it, if anything was sent. A rejected file waits until it changes."""
        seen = {field: (stamp(source.file), digest(source.file)) for field, source in files.items()}
        before = {field: self._ledger.files.get(str(source.name)) for field, source in files.items()}
        kept = {field: sent for field, sent in before.items() if sent and sent.digest == seen[field][1]}
        fresh = {field: source for field, source in files.items() if field not in kept}
        # A file that was overwritten is a new tooth, and must not take the last tooth's other half.
        joined = {field: sent for field, sent in kept.items() if sent.submission_id and not (fresh and sent.paired)}
        own_id = next((sent.submission_id for sent in joined.values()), None)
        news = bool(fresh) or ("archive" not in files and any(sent.fields != fields for sent in joined.values()))
        route = "/v1/batches" if "archive" in files else "/v1/submissions"

        def note(submission_id: str | None, together: list[str]) -> None:
            outcomes = {field: (sent.submission_id, sent.paired) for field, sent in kept.items()}
            outcomes |= dict.fromkeys(together, (submission_id, len(together) > 1))
            self._ledger.note({str(files[field].name): Sent(*seen[field], fields, *outcomes[field]) for field in files})

        try:
            if news:
                own_id = self._post(route, own_id, fresh, {field: seen[field][1] for field in fresh}, fields)
        except Rejected:
            note(None, [*fresh])
            raise
        note(own_id, [*fresh, *joined] if fresh else [])
        return f"{route}/{own_id}" if news else None

    def _post(
        self, route: str, own_id: str | None, fresh: Files, digests: dict[str, str], fields: dict[str, str]
    ) -> str:
        keys = [
            hashlib.sha256(json.dumps([str(fresh[field].name), digests[field]]).encode()).hexdigest()
            for field in sorted(fresh)
        ]
        paths = {field: source.file for field, source in fresh.items()}
        if own_id is None and len(keys) > 1:
            # The scan may have opened a submission alone, just before a crash kept that out of the ledger.
            found = self._client.call("GET", route, params={"idempotency_key": keys[1]})["items"]
            own_id = found[0]["id"] if found else None
        if own_id is None:
            answer = self._client.call("POST", route, paths, data=fields, headers={"Idempotency-Key": keys[0]})
            return str(answer["id"])
        self._client.call("POST", f"{route}/{own_id}/files", paths, data=fields)
        return own_id
