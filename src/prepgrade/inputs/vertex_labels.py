"""A jaw's labels.json, as `prepgrade arch` and Teeth3DS write it."""

from typing import Annotated

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from prepgrade.domain.arrays import Ints
from prepgrade.domain.reasons import Refusal


class _Labels(BaseModel):
    labels: Annotated[list[Annotated[int, Field(ge=0, le=99)]], Field(fail_fast=True)]


def read_vertex_labels(data: bytes) -> Ints:
    try:
        return np.array(_Labels.model_validate_json(data.decode("utf-8-sig", "replace")).labels, int)
    except ValidationError:
        raise Refusal(
            "labels_unfit", "The labels must be JSON whose `labels` lists an FDI number for each vertex."
        ) from None
