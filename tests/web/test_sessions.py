import re
from datetime import UTC, datetime, timedelta

import httpx
import pytest
from install_servers import PROVIDER
from prepgrade.services.common.roster import person_named
from prepgrade.services.gateway.actions.rosters import Entry, invitation, read_roster
from prepgrade.services.gateway.web import admin, classes, courses, marking, work
from stack import Api, free_ports, require, until

from prepgrade.domain.reasons import SetupError

pytestmark = pytest.mark.xdist_group("web")
ROUTES = [
    (min(route.methods), route.path)
    for pages in (admin, classes, courses, marking, work)
    for route in pages.router.routes
]
FORM = {"reason": "x", "grade": "9", "identifier": "x", "confirm": "s1", "code": "x", "closes": "2030-01-01T00:00"}


class Browser(httpx.Client):
    def __init__(self, stack):
        super().__init__(base_url=stack.url, trust_env=False, timeout=60)

    @classmethod
    def of(cls, school, identifier):
        browser = cls(school.stack)
        with school.stack.backend().database.write() as session:
            path = invitation(session, person_named(session, school.institution_id, identifier))
        assert browser.post(path).status_code == 303
        browser.token = re.search('form-token" content="(.*)"', browser.get("/account").text)[1]
        return browser

    def send_form(self, path, **fields):
        return self.post(path, data={"token": self.token, **fields})


@pytest.fixture
def school(site):
    return Api.new_school(site)


@pytest.fixture
def ids(school, teeth):
    school.as_role("instructor", "teacher")
    exercise = school.new_exercise("class1", "teacher", "s1", "s2")
    return {
        "submission_id": school.grade(teeth["careful.stl"], teeth["careful.jpg"], student="s1", exercise="class1")[
            "id"
        ],
        "exercise_id": exercise["id"],
        "course_id": exercise["course_id"],
        "person_id": school.ok("GET", "/v1/people", params={"identifier": "s1"})["items"][0]["id"],
        "key_id": school.ok("GET", "/v1/me")["id"],
        "batch_id": "0" * 32,
        "name": "report.html",
    }


def visit(browser, method, path, ids):
    address = path.format(**ids)
    return browser.get(address) if method == "GET" else browser.send_form(address, **FORM)


def test_no_page_opens_without_a_session_and_a_key_is_no_session(site, school, ids):
    stranger, student = Browser(site), Browser.of(school, "s1")
    stranger.token, stranger.cookies["prepgrade"] = "", school.key
    assert {visit(stranger, *route, ids).status_code for route in ROUTES} == {401}
    assert stranger.get("/review", headers={"Accept": "text/html"}).headers["location"] == "/sign-in"
    assert Api(site, student.cookies["prepgrade"]).get("/v1/me").status_code == student.get("/v1/me").status_code == 401


def test_a_student_reaches_no_classmates_work_and_no_unreleased_exam(school, ids, teeth):
    closes = (datetime.now(UTC) + timedelta(hours=1)).isoformat()
    exam = school.new_exercise("final", "s1", exam=True, closes=closes)
    sealed = school.grade(teeth["deep-middle.stl"], teeth["wide.jpg"], student="s1", exercise="final")["id"]
    own, about_work = Browser.of(school, "s1"), [route for route in ROUTES if "{submission_id}" in route[1]]
    assert own.get(f"/work/{ids['submission_id']}/photo").headers["content-type"] == "image/jpeg"
    for browser, hidden in (
        (Browser.of(school, "s2"), ids),
        (own, ids | {"submission_id": sealed, "exercise_id": exam["id"]}),
    ):
        for name in ("report.html", "thumbnail.jpg", "cavity_mask.png", "scan", "photo"):
            statuses = {route: visit(browser, *route, hidden | {"name": name}).status_code for route in about_work}
            assert set(statuses.values()) <= {403, 404, 422} and statuses["GET", "/work/{submission_id}"] == 404
        pages = [visit(browser, *route, hidden).text for route in ROUTES if route[0] == "GET"]
        assert not any(hidden["submission_id"] in page for page in pages)


@pytest.mark.parametrize("stranger", ["another school's admin", "another instructor"])
def test_staff_reach_only_their_own(site, school, ids, stranger):
    theirs = Api.new_school(site) if "school" in stranger else school
    theirs.as_role(stranger.split()[-1], "stranger")
    browser = Browser.of(theirs, "stranger")
    answers = {route: visit(browser, *route, ids).status_code for route in ROUTES if "{" in route[1]}
    assert {route for route, status in answers.items() if status not in (403, 404, 422)} == set()
    assert school.ok("GET", f"/v1/submissions/{ids['submission_id']}")["override"] is None


def test_a_form_needs_its_own_pages_token(school, ids):
    browser, other = Browser.of(school, "teacher"), Browser.of(school, "s2")
    posts = [path.format(**ids) for method, path in ROUTES if method == "POST"]
    assert {browser.post(path, data=FORM | {"token": other.token}).status_code for path in posts} == {403}
    from_afar = browser.post(
        "/courses", data={"token": browser.token, "name": "x"}, headers={"Sec-Fetch-Site": "cross-site"}
    )
    assert (from_afar.status_code, browser.send_form("/courses", name="x").status_code) == (403, 303)
    policy = browser.get("/").headers["content-security-policy"]
    assert "default-src 'none'" in policy and "unsafe" not in policy


def test_a_link_works_once_and_its_cookie_is_secure_anywhere_but_on_this_machine(site, school):
    link, browser = (
        site.admin("invite", school.name, "dean").strip().removeprefix("http://127.0.0.1:8000"),
        Browser(site),
    )
    assert browser.post(link, headers={"Host": "grading.example.edu"}).status_code == 400
    cookie = browser.post(link, headers={"Host": "grading.example.edu", "X-Forwarded-Proto": "https"}).headers[
        "set-cookie"
    ]
    assert {"Secure", "HttpOnly", "SameSite=lax"} <= set(cookie.split("; "))
    assert browser.post(link).status_code == 410


def test_an_instructor_cannot_take_over_a_colleague_or_their_student(school, ids):
    school.as_role("instructor", "other")
    course = school.new_exercise("own", "other", "s1", "teacher", "s9")["course_id"]
    browser, people = (
        Browser.of(school, "other"),
        {one["identifier"]: one["id"] for one in school.everything("/v1/people")},
    )
    assert [browser.send_form(f"/people/{people[name]}/link").status_code for name in ("s1", "teacher", "s9")] == [
        403,
        403,
        200,
    ]
    roster = b"Student ID,Email\ns1,mine@example.edu\nteacher,mine@example.edu\ns9,s9@example.edu"
    browser.post(f"/courses/{course}/roster", data={"token": browser.token}, files={"roster": roster})
    assert {one["email"] for one in school.everything("/v1/people")} == {None, "s9@example.edu"}


@pytest.fixture
def issuer(site):
    require(PROVIDER.exists(), "the OpenID Connect provider")
    (port,) = free_ports(1)
    site.commands["provider"] = [PROVIDER, "--host", "127.0.0.1", "--port", port], {}
    site.start("provider")
    until(lambda: httpx.get(f"http://127.0.0.1:{port}", trust_env=False))
    yield f"http://127.0.0.1:{port}"
    site.kill("provider")


def test_single_sign_on_admits_only_the_roster(site, school, issuer):
    school.ok("POST", "/v1/people", json={"identifier": "s1", "name": "Zoë", "email": "Zoe@Example.edu"})
    site.admin("set-sign-on", school.name, "--issuer", issuer, typed="a secret\n")

    def signed_in(claims, finisher=None):
        browser = Browser(site)
        browser.put(f"{issuer}/users/someone", json=claims)
        start = browser.get(f"/sign-in/{school.institution_id}").headers["location"]
        assert "code_challenge=" in start and "nonce=" in start
        back = browser.post(start, data={"sub": "someone"}).headers["location"]
        return (finisher or browser).get(back, follow_redirects=True)

    assert school.name in Browser(site).get("/sign-in").text
    assert "My recent work" in signed_in({"email": "zoe@example.edu"}).text
    assert "not on the roster" in signed_in({"email": "eve@example.edu"}).text
    assert "not verified" in signed_in({"email": "zoe@example.edu", "email_verified": False}).text
    assert signed_in({"email": "zoe@example.edu"}, Browser(site)).status_code == 400


@pytest.mark.parametrize(
    "text",
    [
        "Student ID,Name,Email\n007,Zoë Müller,zoe@example.edu\n",
        "\ufeffClass list\r\n\r\nEMAIL\tStudent No.\tFull name\r\nZoe@Example.edu\t007\tZoë Müller\r\n\t\t\r\n",
        "First name;Last name;ID number;Email address\nZoë;Müller;007;zoe@example.edu\nZoë;Müller;007;zoe@example.edu",
        "Student,ID,SIS User ID,Email,Quiz\n    Points Possible,,,,10\n"
        'Zoë Müller,51,007,zoe@example.edu,7\n"Student, Test",99,,,',
        'ID,Name,Email\n007,"Zoë\nMüller",zoe@example.edu',
        "ID,Name,Email\n007\0,Zoë\xa0Müller\0,zoe@example.edu",
    ],
)
def test_a_roster_reads_the_same_however_it_was_saved(text):
    assert read_roster(text.encode(), "roster.csv") == [Entry("007", "Zoë Müller", "zoe@example.edu")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Name\nZoë", "needs a column"),
        ("ID,Name\n1,A\n,B", "line 3: the id is missing"),
        ("ID,Name\n1,A\n---", "line 3: the id is missing"),
        ("ID,Name\ns1,A\nS1,B", "listed twice"),
    ],
)
def test_a_faulty_roster_is_explained(text, cause):
    with pytest.raises(SetupError, match=cause):
        read_roster(text.encode(), "roster.csv")
