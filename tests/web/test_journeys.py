import csv
import re
import shutil
from datetime import datetime, timedelta

import pytest
from PIL import Image, ImageFilter
from playwright.sync_api import expect
from stack import OneMachine

pytestmark = pytest.mark.xdist_group("web")
MARKUP = "<img src=x onerror=alert(1)>"
ROSTER = "Operative 1, spring\n\nStudent ID;NAME;E-mail\n"
ROSTER += f"s1;Zoë Müller;zoe@example.edu\ns2;李明;\ns3;ليلى حداد;\ns4;{MARKUP};\n"


@pytest.mark.parametrize("width", ["desktop", "phone"])
def test_a_school_goes_from_its_first_run_to_an_appealed_exam(visitor, teeth, tmp_path, width):
    with OneMachine() as stack:
        teacher, student = visitor(width), visitor(width)
        set_up_school(teacher, re.search(r"http://\S+/setup/\S+", stack.log("gateway"))[0])
        links = set_up_course(teacher, tmp_path)
        course = teacher.page.url
        set_up_exercise(teacher, teeth)
        student.page.goto(links["s1"])
        student.look("join")
        student.join(links["s1"])
        practise(student, teeth, tmp_path)
        drop_lab(teacher, teeth, tmp_path)
        review(teacher)
        sit_exam(teacher, student, course, teeth)
        administer(teacher, stack)


def set_up_school(teacher, link):
    teacher.page.goto(link)
    teacher.fill(school="School of Dentistry", name="Course lead")
    teacher.press("Set up")
    teacher.is_told("identifier", "Fill this in.")
    teacher.look("setup")
    teacher.fill(identifier="lead")
    teacher.press("Set up")
    teacher.sees("New course")
    assert teacher.page.request.get(link).status == 410


def set_up_course(teacher, folder):
    teacher.fill(name="Operative dentistry 1")
    teacher.press("Add the course")
    (folder / "roster.csv").write_text(ROSTER, "utf-8-sig")
    teacher.page.set_input_files("#roster", folder / "roster.csv")
    teacher.press("Import")
    teacher.sees(MARKUP)
    teacher.look("course")
    with teacher.page.expect_download() as download:
        teacher.press("Download new sign-in links")
    return {row["student"]: row["link"] for row in csv.DictReader(download.value.path().open(encoding="utf-8-sig"))}


def set_up_exercise(teacher, teeth):
    page = teacher.page
    teacher.press("New exercise", "link")
    teacher.sees("What it would give")
    rubric = page.input_value("#rubric")
    teacher.fill(rubric=rubric.replace("shape = 0.5", "shape = 0.9"))
    teacher.sees("add up to 1.4")
    teacher.fill(rubric=rubric, code="class1-36", tooth="99", pass_mark="6,5")
    page.set_input_files("#reference", teeth["master.stl"])
    page.set_input_files("#unprepared", teeth["unprepared.stl"])
    teacher.sees("What it would give")
    teacher.press("Add the exercise")
    teacher.is_told("tooth", "not a tooth number")
    teacher.look("exercise")
    teacher.fill(tooth="36")
    teacher.press("Add the exercise")
    teacher.sees("Pass mark 6.5")


def practise(student, teeth, folder):
    page = student.page
    Image.open(teeth["careful.jpg"]).filter(ImageFilter.GaussianBlur(9)).save(folder / "blurred.jpg")
    page.set_input_files("#photo", folder / "blurred.jpg")
    student.fill(self_mark="11")
    student.press("Grade it")
    student.is_told("self_mark", "10 or less")
    student.fill(self_mark="")
    student.press("Grade it")
    student.sees(re.compile("blurred|focus", re.IGNORECASE))
    student.look("retake")
    for self_mark, files in (("7", {"scan": "thin-ridge.stl"}), ("8,5", {"photo": "careful.jpg"})):
        student.press("My work", "link")
        student.fill(self_mark=self_mark)
        for field, name in files.items():
            page.set_input_files(f"#{field}", teeth[name])
        student.press("Grade it")
        student.sees("Where the points went")
    student.sees("needs a scan")
    page.set_input_files("#scan", teeth["careful.stl"])
    student.press("Add it")
    student.sees("Grade: a pass")
    student.sees("Against the master")
    student.look("result")
    assert page.pdf().startswith(b"%PDF")
    student.press("My progress", "link")
    expect(page.locator(".progress tr", has_text="Marginal ridge")).to_have_text(re.compile(r"critical\s+ideal"))
    student.look("progress")
    student.press("My work", "link")
    student.look("hand-in")


def drop_lab(teacher, teeth, folder):
    """A real drag of a folder, which only the browser's own protocol can make."""
    page, exercise = teacher.page, teacher.page.url
    (lab := folder / "lab").mkdir()
    for name in ("deep-middle.stl", "through-the-ridge.stl", "wide.jpg"):
        shutil.copy(teeth[name], lab)
    (lab / "notes.txt").write_text("bench 4")
    (lab / "cut-short.stl").write_bytes(teeth["careful.stl"].read_bytes()[:9000])
    (lab / "manifest.csv").write_text("file,student\ndeep-middle.stl,s2\nthrough-the-ridge.stl,s3\ncut-short.stl,s4\n")
    page.locator(".drop").scroll_into_view_if_needed()
    box, protocol = page.locator(".drop").bounding_box(), page.context.new_cdp_session(page)
    drag = {
        "x": box["x"] + 12,
        "y": box["y"] + box["height"] / 2,
        "data": {"items": [], "files": [str(lab)], "dragOperationsMask": 1},
    }
    for step in ("dragEnter", "dragOver", "drop"):
        protocol.send("Input.dispatchDragEvent", drag | {"type": step})
    teacher.sees("Upload finished")
    teacher.sees("4 of 4 teeth done")
    teacher.sees("notes.txt")
    teacher.look("batch")
    page.goto(exercise + "?sort=grade&order=ascending")
    teacher.press(re.compile("^Grade"), "link")
    expect(page.locator(".rows tbody tr").first).to_contain_text("Zoë Müller")
    teacher.sees("Too deep")
    teacher.look("class")


def review(teacher):
    page, keys = teacher.page, teacher.page.keyboard
    teacher.press("Review", "link")
    teacher.look("queue")
    teacher.press(re.compile("^Unassigned"), "link")
    page.wait_for_url("**=unassigned")
    page.wait_for_load_state()
    keys.press("j")
    teacher.sees("Correct the outline")
    first = page.locator(".scores dd").first.inner_text()
    (handle := page.get_by_role("button", name="Outline point 4", exact=True)).scroll_into_view_if_needed()
    box = handle.bounding_box()
    handle.hover()
    page.mouse.down()
    page.mouse.move(box["x"] + 22, box["y"] - 18, steps=3)
    page.mouse.up()
    page.get_by_role("button", name="Cusp 1").focus()
    keys.press("ArrowUp")
    teacher.sees("if you save this")
    teacher.look("marking")
    keys.press("s")
    teacher.sees("corrected the outline and the cusps")
    assert page.locator(".scores dd").first.inner_text() != first
    teacher.sees(f"CQS {first}")
    teacher.fill(student="s44")
    teacher.press("Assign")
    teacher.is_told("student", "No one has this identifier")
    teacher.fill(student="S4")
    teacher.press("Assign")
    teacher.sees("Nothing is waiting here")
    for queue, cause, mark in (("review", "blurred", "3,5"), ("refused", "cut short", "6")):
        page.goto(page.url.split("/review")[0] + f"/review?queue={queue}")
        keys.press("j")
        teacher.sees(cause)
        marked = page.url
        page.wait_for_load_state()
        with page.expect_navigation():
            keys.press("g")
            keys.type(mark)
            keys.press("Tab")
            keys.type("Seen by eye.\n")
        page.goto(marked)
        teacher.sees(f"lead set the grade to {float(mark.replace(',', '.')):.2f}")


def sit_exam(teacher, student, course, teeth):
    page, closes = teacher.page, datetime.now() + timedelta(days=2)
    page.goto(course + "/exercises/new")
    page.check("[name=exam]")
    page.check("[name=anonymous]")
    teacher.fill(code="final", closes=f"{closes:%Y-%m-%dT09:30}")
    teacher.press("Add the exercise")
    teacher.sees(re.compile("Exam, closing.*09:30"))
    scan = {"name": "zoe.stl", "mimeType": "model/stl", "buffer": teeth["deep-middle.stl"].read_bytes()}
    page.set_input_files(
        "#files", [scan, {"name": "list.csv", "mimeType": "text/csv", "buffer": b"file,student\nzoe.stl,s1"}]
    )
    teacher.press("Upload")
    teacher.sees("Upload finished")
    teacher.press("See the class", "link")
    teacher.press(re.compile("^Script"), "link")
    teacher.sees("Where the points went")
    assert "zoe." not in page.content() and "Zoë" not in page.content()
    teacher.look("exam-marking")
    work = page.url.replace("/review/", "/work/")
    assert student.page.request.get(work).status == 404
    with page.expect_navigation():
        page.keyboard.press("a")
    student.page.goto(work)
    student.sees("Signed off by lead")
    student.page.get_by_text("Appeal to a second marker").click()
    student.fill(reason=f"Too harsh {MARKUP}")
    student.press("Send the appeal")
    student.sees(f"Too harsh {MARKUP}")
    student.press("Account", "link")
    student.press("Make a sign-in link")
    student.sees("/join/")
    student.look("account")
    student.press("Sign out")
    student.sees("With a link")
    student.look("sign-in")


def administer(teacher, stack):
    teacher.press("Courses", "link")
    teacher.look("courses")
    teacher.press("Admin", "link")
    teacher.look("people")
    teacher.press("李明", "link")
    teacher.fill(confirm="s3")
    teacher.press("Erase")
    teacher.is_told("confirm", "not their identifier")
    teacher.look("person")
    teacher.fill(confirm="s2")
    teacher.press("Erase")
    teacher.sees("Add someone")
    assert "李明" not in teacher.page.content()
    teacher.press("Stations and keys", "link")
    teacher.fill(name="Lab 2, bench 4", mm_per_px="0,0149")
    teacher.press("Make the key")
    key = {"Authorization": f"Bearer {teacher.page.inner_text('#secret code')}"}
    assert teacher.page.request.get(f"{stack.url}/v1/me", headers=key).json()["mm_per_px"] == 0.0149
    teacher.page.reload()
    teacher.look("keys")
    teacher.press("Revoke")
    teacher.sees("None yet")
    teacher.press("Settings", "link")
    teacher.fill(retention_days="400")
    teacher.press("Save")
    teacher.sees("Saved.")
    teacher.look("settings")
