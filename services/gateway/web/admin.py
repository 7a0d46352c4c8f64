"""An institution's people, keys and settings."""

from typing import Annotated, Literal

from fastapi import Form, Request, Response

from ...common.roster import folded
from ...common.tables import Key, Person, Role
from ..actions import people, privacy
from ..guard import Who, allow
from ..problems import Problem
from ..routes.people import export_person
from ..shapes import Name, Scale
from .pages import ROWS, PageNumber, go, page
from .sessions import page_router

router = page_router()
router.get("/admin/people/{person_id}/export")(export_person)


@router.get("/admin/people")
@allow("admin")
def people_page(who: Who, request: Request, find: str = "", number: PageNumber = 1) -> Response:
    query, wanted = who.visible(Person).order_by(Person.role, Person.folded), folded(find)
    if wanted:
        query = query.where(
            Person.folded.contains(wanted, autoescape=True) | Person.name.icontains(wanted, autoescape=True)
        )
    with who.read() as session:
        rows = session.scalars(query.offset((number - 1) * ROWS).limit(ROWS + 1)).all()
    return page(request, "people", rows=rows, find=find, number=number)


@router.post("/admin/people")
@allow("admin")
def put_person(
    who: Who,
    request: Request,
    identifier: Annotated[Name, Form()],
    role: Annotated[Literal["student", "instructor", "admin"], Form()],
    name: Annotated[Name | None, Form()] = None,
    email: Annotated[Name | None, Form()] = None,
) -> Response:
    return go(request, f"/admin/people/{people.put_person(who, identifier, name, role, email).id}")


@router.get("/admin/people/{person_id}")
@allow("admin")
def person_page(who: Who, request: Request, person_id: str) -> Response:
    with who.read() as session:
        return page(request, "person", person=who.find(session, Person, person_id))


@router.post("/admin/people/{person_id}/sign-out")
@allow("admin")
def sign_out(who: Who, request: Request, person_id: str) -> Response:
    people.end_sessions(who, person_id)
    return go(request, "/admin/people")


@router.post("/admin/people/{person_id}/erase")
@allow("admin")
def erase(who: Who, request: Request, person_id: str, confirm: Annotated[Name, Form()]) -> Response:
    with who.read() as session:
        person = who.find(session, Person, person_id)
    if person.id == who.key.person_id:
        raise Problem(409, "You cannot erase yourself. Ask another admin.", "confirm")
    if folded(confirm) != person.folded:
        raise Problem(422, "This is not their identifier.", "confirm")
    privacy.erase(who, person_id)
    return go(request, "/admin/people")


@router.get("/admin/keys")
@allow("admin")
def keys_page(who: Who, request: Request, number: PageNumber = 1) -> Response:
    live = who.visible(Key).filter_by(revoked=None).order_by(Key.id.desc())
    with who.read() as session:
        rows = session.scalars(live.offset((number - 1) * ROWS).limit(ROWS + 1)).all()
    return page(request, "keys", rows=rows, number=number)


@router.post("/admin/keys")
@allow("admin")
def create_key(
    who: Who,
    request: Request,
    name: Annotated[Name, Form()],
    role: Annotated[Role, Form()],
    person: Annotated[Name | None, Form()] = None,
    mm_per_px: Annotated[Scale | None, Form()] = None,
) -> Response:
    secret = people.create_key(who, role, name, person, mm_per_px)[1]
    return page(request, "secret", about=f"The key for {name}. Copy it now: it is not shown again.", secret=secret)


@router.post("/admin/keys/{key_id}/revoke")
@allow("admin")
def revoke_key(who: Who, request: Request, key_id: str) -> Response:
    people.revoke_key(who, key_id)
    return go(request, "/admin/keys")


@router.get("/admin/settings")
@allow("admin")
def settings_page(who: Who, request: Request) -> Response:
    return page(request, "settings")


@router.post("/admin/settings")
@allow("admin")
def put_settings(
    who: Who,
    request: Request,
    retention_days: Annotated[int | None, Form(ge=1, le=36_500)] = None,
    radiographs: Annotated[bool, Form()] = False,
    confirm: Annotated[bool, Form()] = False,
) -> Response:
    if not confirm and (doomed := people.older_than(who, retention_days)):
        raise Problem(
            409, f"This erases {doomed:,} submissions now, for good. Tick this box if you mean it.", "confirm"
        )
    people.put_settings(who, people.SchoolSettings(retention_days=retention_days, radiographs=radiographs))
    return go(request, "/admin/settings?saved")
