import zipfile
from pathlib import PurePosixPath

import pytest
from hypothesis import given
from hypothesis import strategies as st

from prepgrade.domain.reasons import Refusal, SetupError
from prepgrade.inputs.cases import find_cases
from prepgrade.inputs.limits import Limits
from prepgrade.inputs.manifest import read_manifest

MANIFEST = "file,case,student,tooth,mm_per_px\nIMG_1.jpg,first,Zoë,46,0.02\nscans/s9.stl,first,,,\n"


def folder_of(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(name.encode())
    return root


def zip_of(file, entries):
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in entries.items():
            archive.writestr(name, data)
    return file


def contents(*paths, limits=None):
    limits = limits or Limits()
    return {
        case.name: case.fault.code
        if case.fault
        else [source.read(limits).decode() for source in (case.photo, case.scan) if source]
        for case in find_cases(paths, limits).cases
    }


def test_files_pair_by_stem_within_a_folder_only(tmp_path):
    folder_of(
        tmp_path, "a.JPG", "A.stl", "left/b.jpg", "right/b.stl", "c.jpg", "c.png", "notes.txt", ".DS_Store", "._a.stl"
    )
    assert contents(tmp_path) == {
        "A": ["a.JPG", "A.stl"],
        "c.jpg": ["c.jpg"],
        "c.png": ["c.png"],
        "left/b": ["left/b.jpg"],
        "right/b": ["right/b.stl"],
    }
    assert find_cases([tmp_path], Limits()).skipped == ["notes.txt"]


def test_two_cameras_files_of_one_name_stay_apart(tmp_path):
    folder_of(tmp_path, "one/IMG.jpg", "two/IMG.jpg", "x/one/img.jpg")
    found = contents(tmp_path / "one", tmp_path / "two/IMG.jpg", tmp_path / "x/one", tmp_path / "one/IMG.jpg")
    assert found == {"one/IMG": ["one/IMG.jpg"], "one/img-2": ["x/one/img.jpg"], "two/IMG": ["two/IMG.jpg"]}


def test_zips_from_macos_and_windows(tmp_path):
    entries = {
        "lab/e\u0301le\u0300ve.jpg": "photo",
        "lab\\élève.stl": "scan",
        "__MACOSX/lab/._x.jpg": "",
        "lab/Thumbs.db": "",
    }
    assert contents(zip_of(tmp_path / "lab.zip", entries)) == {"lab/élève": ["photo", "scan"]}


def test_a_zip_name_in_unflagged_utf8(tmp_path):
    file = zip_of(tmp_path / "lab.zip", {"ZoXX.jpg": "photo"})
    file.write_bytes(file.read_bytes().replace(b"XX", "ë".encode()))
    assert contents(file) == {"Zoë": ["photo"]}


@pytest.mark.parametrize(
    ("entries", "limits", "code"),
    [
        ({"../out.jpg": "x"}, Limits(), "unsafe_archive"),
        ({"/tmp/out.jpg": "x"}, Limits(), "unsafe_archive"),
        ({"a.jpg": "x", "b.jpg": "x"}, Limits(archive_entries=1), "too_large"),
        ({"a.jpg": "0" * 2_000_000}, Limits(archive_gb=0.001), "too_large"),
    ],
)
def test_a_bad_zip_is_refused_and_the_rest_goes_on(tmp_path, entries, limits, code):
    zip_of(folder_of(tmp_path, "good.stl") / "bad.zip", entries)
    assert contents(tmp_path, limits=limits) == {"bad": code, "good": ["good.stl"]}


def test_a_file_past_the_limit_is_not_read(tmp_path):
    with pytest.raises(Refusal, match="limit is 1 MB"):
        contents(zip_of(tmp_path / "a.zip", {"a.stl": "0" * 2_000_000}), limits=Limits(file_mb=1))


@pytest.mark.parametrize("given_as", ["", "list.csv", "lab.zip"])
def test_a_manifest_pairs_and_assigns(tmp_path, given_as):
    files = {"IMG_1.jpg": "IMG_1.jpg", "scans/s9.stl": "scans/s9.stl", "list.csv": MANIFEST + "lost.stl,,Al,,\n"}
    if given_as == "lab.zip":
        zip_of(tmp_path / given_as, files)
    else:
        (folder_of(tmp_path, *files) / "list.csv").write_text(files["list.csv"])
    assert contents(tmp_path / given_as) == {"first": ["IMG_1.jpg", "scans/s9.stl"], "lost": "missing_file"}
    labels = find_cases([tmp_path / given_as], Limits()).cases[0].labels
    assert (labels.student, str(labels.tooth), labels.mm_per_px) == ("Zoë", "46", 0.02)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + MANIFEST.replace("\n", "\r\n"),
        MANIFEST.replace(",", ";").replace("0.02", "0,02"),
        MANIFEST.replace(",", "\t"),
        "Lab 3, spring\n\n" + MANIFEST.replace("\n", "\n,,,,\n"),
        "sep=;\n" + MANIFEST.replace(",", "; "),
        MANIFEST.replace("file,case,student,tooth,mm_per_px", "File Name,CASE,Student ID,Tooth,mm per px"),
    ],
)
def test_a_manifest_reads_the_same_however_it_was_saved(text):
    def read(text):
        return [(entry.file, entry.case, entry.labels) for entry in read_manifest(text.encode(), "list.csv")]

    assert read(text) == read(MANIFEST)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (MANIFEST.replace("0.02", "0,02"), "line 2: more cells"),
        (MANIFEST.replace("0.02", "fine"), "line 2: mm_per_px is 'fine'"),
        (MANIFEST.replace("0.02", "50"), "line 2: A scale of 50"),
        (MANIFEST.replace("46", "30"), "line 2: '30' is not a tooth"),
        (MANIFEST.replace("first,,", "first,Al,"), "two students"),
        (MANIFEST.replace("file", "picture"), "no column headed 'file'"),
    ],
)
def test_a_faulty_manifest_is_explained(tmp_path, text, cause):
    (folder_of(tmp_path, "IMG_1.jpg", "scans/s9.stl") / "list.csv").write_text(text)
    with pytest.raises(SetupError, match=cause):
        contents(tmp_path / "list.csv")


@given(st.lists(st.text("./\\aA :*\0é", min_size=1, max_size=8).filter(str.strip), min_size=1, max_size=6))
def test_case_names_are_distinct_and_stay_under_the_output_folder(tmp_path_factory, names):
    file = tmp_path_factory.mktemp("names") / "list.csv"
    file.write_text("file,case\n" + "".join(f'{at}.jpg,"{name}"\n' for at, name in enumerate(names)))
    found = [case.name for case in find_cases([file], Limits()).cases]
    assert len({name.lower() for name in found}) == len(found) > 0
    assert not any(PurePosixPath(name).is_absolute() or ".." in PurePosixPath(name).parts for name in found)
