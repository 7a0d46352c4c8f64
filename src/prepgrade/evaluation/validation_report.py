"""The paper's Table 1 as CSV, and as a page with Bland-Altman plots."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from prepgrade.evaluation.agreement import Agreement
from prepgrade.report.page import template
from prepgrade.report.summary import csv_lines


def table_rows(agreements: Mapping[str, Agreement]) -> list[dict[str, Any]]:
    rows = []
    for domain, found in agreements.items():
        row: dict[str, Any] = {"domain": domain, "n": len(found.automated)}
        for name, values in (("prepgrade", found.automated), ("examiners", found.consensus)):
            row |= {f"{name}_mean": values.mean(), f"{name}_sd": values.std(ddof=1) if len(values) > 1 else None}
        row |= {name: getattr(found, name) for name in ("bias", "mae", "mape_pct", "pearson_r", "icc", "icc_cases")}
        for name, interval in (
            ("pearson", found.pearson_interval),
            ("icc", found.icc_interval),
            ("agreement", found.limits),
        ):
            row |= dict(zip((f"{name}_low", f"{name}_high"), interval or (None, None), strict=True))
        rows.append(
            {name: round(float(value), 3) + 0 if isinstance(value, float) else value for name, value in row.items()}
        )
    return rows


def write_validation(out: Path, agreements: Mapping[str, Agreement]) -> None:
    rows = table_rows(agreements)
    out.mkdir(parents=True, exist_ok=True)
    (out / "validation.csv").write_bytes(b"".join(csv_lines(list(rows[0]), rows)))
    plots = {domain: _bland_altman(found) for domain, found in agreements.items()}
    (out / "validation.html").write_text(template("validation.html").render(rows=rows, plots=plots), "utf-8")


def _bland_altman(found: Agreement) -> dict[str, Any]:
    """In a box 100 wide and 60 high."""
    means, errors = (found.automated + found.consensus) / 2, found.automated - found.consensus
    lines = [found.bias, *(found.limits or ())]
    reach = 1.15 * max(np.abs([*errors, *lines]).max(), 1e-3)
    x = 4 + 92 * (means - means.min()) / max(np.ptp(means), 1e-9)
    return {
        "points": np.column_stack([x, 30 - 30 * errors / reach]).round(2).tolist(),
        "lines": [(round(30 - 30 * value / reach, 2), value) for value in lines],
        "range": (means.min(), means.max()),
    }
