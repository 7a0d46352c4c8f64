"""One JSON object for each line of the log. Lines carry ids, never names."""

import json
import logging
from datetime import UTC, datetime

FIELDS = ("submission", "batch", "task", "stage", "attempt", "outcome", "seconds", "method", "route", "status")


class _Json(logging.Formatter):
    def __init__(self, service: str) -> None:
        super().__init__()
        self._service = service

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "service": self._service,
            "message": record.getMessage(),
            **{field: value for field in FIELDS if (value := getattr(record, field, None)) is not None},
        }
        return json.dumps(line | ({"exception": self.formatException(record.exc_info)} if record.exc_info else {}))


def log_as_json(service: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Json(service))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("prepgrade").setLevel(logging.INFO)
    logging.captureWarnings(True)
