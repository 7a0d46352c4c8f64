import csv

import numpy as np
import pytest
from typer.testing import CliRunner

from prepgrade.cli import app
from prepgrade.domain.reasons import SetupError
from prepgrade.evaluation.agreement import agreement, icc_average_absolute
from prepgrade.evaluation.marks import compare_marks
from prepgrade.evaluation.validation_report import table_rows

# Shrout and Fleiss, Psychological Bulletin 86(2), 1979, table 2.
PUBLISHED = np.array([[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]], float)
SUMMARY = "case,grade,isthmus_1_mm,isthmus_2_mm\na,8,1.2,1.5\nb,6.5,2.0,1.8\nc,4,1.0,1.1\nd,9,1.3,1.3\nheld,,1.4,1.6\n"
MARKS = """case,examiner,grade,isthmus_1_mm,isthmus_2_mm
a,X,7.5,1.5,1.2
a,Y,8.0,1.2,1.5
b,X,6.0,1.8,2.0
b,Y,6.5,,
c,X,4.5,1.0,1.1
c,Y,3.0,1.1,1.0
held,X,5.0,1.4,1.6
"""


def table(folder, marks):
    (folder / "summary.csv").write_text(SUMMARY)
    (folder / "marks.csv").write_text(marks)
    return table_rows(compare_marks(folder / "marks.csv", folder / "summary.csv", print))


def test_the_icc_of_shrout_and_fleiss():
    assert icc_average_absolute(PUBLISHED) == pytest.approx(0.62, abs=0.005)
    found = agreement(PUBLISHED[:, 0], PUBLISHED)
    assert found.icc_interval[0] < found.icc < found.icc_interval[1]


def test_the_figures_of_table_1():
    found = agreement(np.array([2.0, 4, 7, 8, 11]), np.array([[1.0], [5], [5], [8], [10]]))
    assert (found.bias, found.mae, found.mape_pct) == pytest.approx((0.6, 1.0, 34))
    assert found.pearson_interval == pytest.approx(
        np.tanh(np.arctanh(found.pearson_r) + np.array([-1.96, 1.96]) / 2**0.5), abs=1e-3
    )
    assert found.limits == pytest.approx((0.6 - 1.96 * 1.3**0.5, 0.6 + 1.96 * 1.3**0.5))
    assert found.icc is None


def test_blanks_are_not_zeros_and_a_pairs_order_does_not_matter(tmp_path):
    grade, isthmus = table(tmp_path, MARKS)
    assert (grade["n"], grade["bias"], isthmus["n"], isthmus["mae"]) == (3, 0.25, 8, 0)


def test_units_and_dashes_in_cells_change_nothing(tmp_path):
    assert table(tmp_path, MARKS.replace("1.8,2.0", "1.8 mm,2.0mm").replace(",,", ",-,N/A")) == table(tmp_path, MARKS)


def test_marks_read_the_same_as_a_european_spreadsheet_saves_them(tmp_path):
    saved = "\ufeffExam 2\r\n\r\n" + MARKS.replace(",", ";").replace(".", ",").replace(
        "case;examiner;grade", "Case;Rater;GRADE"
    ).replace("\nb", "\n;;;;\nB")
    assert table(tmp_path, saved) == table(tmp_path, MARKS)


@pytest.mark.parametrize(
    ("marks", "cause"),
    [
        (MARKS + "z,X,5,,\n", "line 9: 'z' is not a case"),
        (MARKS + "a,x,5,,\n", "same case and examiner"),
        (MARKS.replace("7.5", "75"), "from 0 to 10"),
        (MARKS.replace("7.5", "good"), "not a number"),
        ("case,examiner,score\na,X,5\n", "no mark"),
    ],
)
def test_faulty_marks_are_explained(tmp_path, marks, cause):
    with pytest.raises(SetupError, match=cause):
        table(tmp_path, marks)


def test_the_command_writes_the_table_and_the_plots(tmp_path):
    table(tmp_path, MARKS)
    assert CliRunner().invoke(app, ["validate", str(tmp_path / "marks.csv"), "--results", str(tmp_path)]).exit_code == 0
    assert next(csv.DictReader((tmp_path / "validation.csv").read_text("utf-8-sig").splitlines()))["mae"] == "0.25"
    assert (tmp_path / "validation.html").read_text().count("<circle") == 11
