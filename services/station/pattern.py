"""Students and exercises from the folders and names that files are saved under."""

import re

from prepgrade.domain.labels import Labels
from prepgrade.domain.reasons import SetupError

FIELDS = ("student", "exercise")


class PathPattern:
    """`{student}`, `{exercise}` and `*` each stand for part of one name. It is matched to a path without its suffix."""

    def __init__(self, pattern: str) -> None:
        parts = re.split(r"(\{[^}]*\}|\*)", re.sub(r"\.(\*|[A-Za-z]{3,4})$", "", pattern.replace("\\", "/")))
        named = [part[1:-1] for part in parts if part.startswith("{")]
        if not named or not set(named) <= set(FIELDS) or len(set(named)) < len(named):
            raise SetupError(
                "A pattern holds {student}, {exercise} or both, once each, as in '{exercise}/{student}/*'."
            )

        def compiled(lazy: str) -> re.Pattern[str]:
            wild = {"*": f"[^/]*{lazy}"} | {f"{{{field}}}": f"(?P<{field}>[^/]+{lazy})" for field in FIELDS}
            return re.compile("".join(wild.get(part, re.escape(part)) for part in parts), re.IGNORECASE)

        self._readings = compiled(""), compiled("?")

    def labels(self, name: str) -> Labels:
        """Empty unless the name fits in just one way: `{student}_*` cannot say whose `de_vries_2` is."""
        longest, shortest = (reading.fullmatch(name) for reading in self._readings)
        if longest and shortest and longest.groupdict() == shortest.groupdict():
            return Labels(longest.groupdict().get("student"), longest.groupdict().get("exercise"))
        return Labels()
