"""An instructor's pages as the stored work grows, with all of it in one exercise."""

import random

import httpx
from measure import note, target, wall_seconds
from prepgrade.services.common.roster import person_named
from prepgrade.services.common.tables import Submission, new_id
from prepgrade.services.gateway.actions.rosters import invitation
from sqlalchemy import insert
from stack import Api, OneMachine

ORDERS = ("sent", "student", "status", "grade")


def pages(folder):
    with OneMachine() as stack, httpx.Client(base_url=stack.url, trust_env=False, timeout=60) as browser:
        school, database, rng = Api.new_school(stack), stack.backend().database, random.Random(0)
        school.as_role("instructor", "teacher")
        school.ended(school.ok("POST", "/v1/submissions", files={"scan": ("a.stl", b"x")})["id"])  # workers are up
        exercise, stored, times = school.new_exercise("class1", "teacher")["id"], 0, {}
        with database.write() as session:
            students = [person_named(session, school.institution_id, f"s{number}") for number in range(120)]
            link = invitation(session, person_named(session, school.institution_id, "teacher"))
        browser.post(link)
        same = {
            "institution_id": school.institution_id,
            "exercise_id": exercise,
            "exercise_code": "class1",
            "name": "a",
        }
        same |= {"key_id": "", "from_station": True, "inputs": {"scan": {}}, "state": "done", "basis": "scan", "cqs": 7}

        def row():
            student, held = rng.choice(students), rng.random() < 0.05
            marks = {"status": "needs_review" if held else "graded", "grade": None if held else rng.uniform(3, 10)}
            return (
                same
                | marks
                | {"id": new_id(), "student_id": student.id, "sort_name": student.folded, "faults": ["too_deep"]}
            )

        def taken(path):
            return wall_seconds(lambda: browser.get(path).raise_for_status(), 9)

        for total in (500, 50_000, 500_000):
            while stored < total:
                with database.write() as session:
                    session.connection().execute(
                        insert(Submission), [row() for _ in range(min(total - stored, 25_000))]
                    )
                stored += min(total - stored, 25_000)
            times[total] = max(taken(f"/exercises/{exercise}?sort={order}") for order in ORDERS), taken("/review")
            note(f"with {total:,} stored: the class table in its slowest order", 1000 * times[total][0], "ms")
            note("the review queue", 1000 * times[total][1], "ms")
        target("the class table with 50,000 over 500", times[50_000][0] / times[500][0], at_most=2)
        target("the slower page with 500,000 over 50,000", max(times[500_000]) / max(times[50_000]), at_most=10)
