import pytest

from prepgrade.domain.reasons import SetupError
from prepgrade.domain.tooth_number import parse_tooth


@pytest.mark.parametrize(
    ("text", "fdi"),
    [("46", "46"), (" 4.6", "46"), ("46.0", "46"), ("#30", "46"), ("#3", "16"), ("#14", "26"), ("# 19", "36")],
)
def test_both_notations(text, fdi):
    assert str(parse_tooth(text)) == fdi


@pytest.mark.parametrize("text", ["30", "19", "#33", "#0", "molar", ""])
def test_anything_else_is_explained(text):
    with pytest.raises(SetupError, match="#30"):
        parse_tooth(text)
