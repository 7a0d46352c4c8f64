from typing import Annotated, Literal

from fastapi import Query
from fastapi.responses import StreamingResponse
from pydantic import Field

from prepgrade.domain.calibration import Calibration

from ...common.roster import folded
from ...common.tables import Event, Key, Person, Role
from ..actions import people, privacy
from ..downloads import documented_as, download
from ..guard import EVERYONE, STAFF, Who, allow, api_router
from ..shapes import EventShown, Input, KeyShown, Name, NewKey, Page, Pages, Paging, PersonShown, Scale, page_of

router = api_router("people and keys")


class NewPerson(Input):
    identifier: Annotated[Name, Field(examples=["s1042"])]
    name: Name | None = None
    email: Annotated[Name | None, Field(description="What single sign-on knows them by.")] = None
    role: Literal["student", "instructor", "admin"] = "student"


class PeopleFilters(Paging):
    identifier: Name | None = None


class KeyWanted(Input):
    role: Role
    name: Annotated[Name | None, Field(examples=["Lab 2, bench 4"])] = None
    person: Annotated[Name | None, Field(description="The holder's identifier. Someone new is added.")] = None
    mm_per_px: Annotated[Scale | None, Field(description="A station's scale, used for all its photos.")] = None


class StationScale(Input):
    """One of the two, or neither to clear it."""

    mm_per_px: Scale | None = None
    calibration: Annotated[Calibration | None, Field(description="What `prepgrade calibrate` wrote.")] = None


@router.get("/me")
@allow(*EVERYONE)
def own_key(who: Who) -> KeyShown:
    return KeyShown.model_validate(who.key)


@router.post("/people", status_code=201)
@allow("admin")
def put_person(who: Who, body: NewPerson) -> PersonShown:
    """Add someone, or change the name and role of someone who has this identifier."""
    return PersonShown.model_validate(people.put_person(who, body.identifier, body.name, body.role, body.email))


@router.get("/people")
@allow(*STAFF)
def list_people(who: Who, filters: Annotated[PeopleFilters, Query()]) -> Page[PersonShown]:
    query = who.visible(Person)
    query = query.filter_by(folded=folded(filters.identifier)) if filters.identifier else query
    with who.read() as session:
        return page_of(session, Person, query, filters, PersonShown.model_validate)


@router.get("/people/{person_id}/export", **documented_as("application/zip"))
@allow("admin")
def export_person(who: Who, person_id: str) -> StreamingResponse:
    """All that is held about one person."""
    with who.read() as session:
        person = who.find(session, Person, person_id)
    who.audit("person.export", person_id)
    return download(privacy.export_person(who, person), f"{person.identifier}.zip", "application/zip")


@router.delete("/people/{person_id}", status_code=204)
@allow("admin")
def erase_person(who: Who, person_id: str) -> None:
    """Erase a person with their keys, submissions, results and files. It cannot be undone."""
    privacy.erase(who, person_id)


@router.post("/keys", status_code=201)
@allow("admin")
def create_key(who: Who, body: KeyWanted) -> NewKey:
    key, secret = people.create_key(who, body.role, body.name, body.person, body.mm_per_px)
    return NewKey(**dict(KeyShown.model_validate(key)), key=secret)


@router.get("/keys")
@allow("admin")
def list_keys(who: Who, paging: Pages) -> Page[KeyShown]:
    with who.read() as session:
        return page_of(session, Key, who.visible(Key), paging, KeyShown.model_validate)


@router.patch("/keys/{key_id}")
@allow("admin")
def set_station_scale(who: Who, key_id: str, body: StationScale) -> KeyShown:
    return KeyShown.model_validate(people.set_scale(who, key_id, body.mm_per_px, body.calibration))


@router.delete("/keys/{key_id}", status_code=204)
@allow("admin")
def revoke_key(who: Who, key_id: str) -> None:
    people.revoke_key(who, key_id)


@router.put("/settings")
@allow("admin")
def put_settings(who: Who, body: people.SchoolSettings) -> people.SchoolSettings:
    people.put_settings(who, body)
    return body


@router.get("/audit")
@allow("admin")
def audit_trail(who: Who, paging: Pages) -> Page[EventShown]:
    with who.read() as session:
        return page_of(session, Event, who.visible(Event), paging, EventShown.model_validate)
