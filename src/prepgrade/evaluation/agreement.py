"""Agreement between prepgrade and examiners (paper 2.16 and Table 1)."""

import warnings
from dataclasses import dataclass

import numpy as np
from scipy import stats

from prepgrade.domain.arrays import Floats

LEAST_PAIRS = 3
RESAMPLES = 2000
Interval = tuple[float, float]


@dataclass(frozen=True)
class Agreement:
    """Against the examiners' mean. Intervals are 95%. A statistic that these marks cannot give is None."""

    automated: Floats
    consensus: Floats
    bias: float
    mae: float
    mape_pct: float | None
    limits: Interval | None
    pearson_r: float | None
    pearson_interval: Interval | None
    icc: float | None
    icc_interval: Interval | None
    icc_cases: int


def icc_average_absolute(marks: Floats) -> float:
    """ICC(A,k), which Shrout and Fleiss call ICC(2,k), of a (targets, raters) table."""
    targets, raters = marks.shape
    between_targets, between_raters = raters * marks.mean(axis=1).var(ddof=1), targets * marks.mean(axis=0).var(ddof=1)
    residuals = marks - marks.mean(axis=1, keepdims=True) - marks.mean(axis=0) + marks.mean()
    error = (residuals**2).sum() / ((targets - 1) * (raters - 1))
    spread = between_targets + (between_raters - error) / targets
    return float((between_targets - error) / spread) if spread > 1e-12 else np.nan


def agreement(automated: Floats, marks: Floats) -> Agreement:
    """`marks` is (cases, examiners), with NaN where an examiner gave none. The ICC uses the cases that all marked."""
    consensus = np.nanmean(marks, axis=1)
    errors, nonzero = automated - consensus, consensus != 0
    half_width = 1.96 * errors.std(ddof=1) if len(errors) > 1 else None
    varies = len(errors) >= LEAST_PAIRS and np.ptp(automated) > 0 and np.ptp(consensus) > 0
    pearson = stats.pearsonr(automated, consensus) if varies else None
    complete = marks[np.isfinite(marks).all(axis=1)]
    icc = icc_average_absolute(complete) if len(complete) >= LEAST_PAIRS and marks.shape[1] > 1 else np.nan
    return Agreement(
        automated,
        consensus,
        bias=float(errors.mean()),
        mae=float(np.abs(errors).mean()),
        mape_pct=100 * float(np.abs(errors[nonzero] / consensus[nonzero]).mean()) if nonzero.any() else None,
        limits=None if half_width is None else (errors.mean() - half_width, errors.mean() + half_width),
        pearson_r=float(pearson.statistic) if pearson else None,
        pearson_interval=tuple(pearson.confidence_interval()) if pearson else None,
        icc=icc if np.isfinite(icc) else None,
        icc_interval=_icc_interval(complete) if np.isfinite(icc) else None,
        icc_cases=len(complete),
    )


def _icc_interval(marks: Floats) -> Interval:
    """By resampling the cases. A resample of one case over and over has no ICC, and is left out."""
    with warnings.catch_warnings(action="ignore"):
        resampled = stats.bootstrap(
            (np.arange(len(marks)),),
            lambda rows: icc_average_absolute(marks[rows]),
            n_resamples=RESAMPLES,
            method="percentile",
            rng=np.random.default_rng(0),
        )
    low, high = np.nanpercentile(resampled.bootstrap_distribution, [2.5, 97.5])
    return low, high
