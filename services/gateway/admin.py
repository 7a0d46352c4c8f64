"""`prepgrade admin`: what the operator of a deployment does, for all its institutions."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from prepgrade.domain.reasons import SetupError

if TYPE_CHECKING:
    from sqlalchemy.orm import Session

    from ..common.backend import Backend
    from ..common.tables import Institution

app = typer.Typer(no_args_is_help=True, help="Look after a service's institutions and data.")
Data = Annotated[
    Path | None, Option(help="The folder of `prepgrade serve`. Leave it out for a cluster.", file_okay=False)
]
Backups = Annotated[Path, Argument(help="The folder of backups.", file_okay=False)]
School = Annotated[str, Argument(help="The institution's name.")]


@app.command()
def migrate(data: Data = None) -> None:
    """Bring the database up to this version, and give Triton this version's networks."""
    from ..common.models import publish_shipped

    backend = _backend(data)
    if backend.settings.data is None:
        publish_shipped(backend.store)


@app.command()
def create_institution(name: School, data: Data = None) -> None:
    """Add an institution, and print its first admin key."""
    from ..common.roster import institution_named, tidy
    from ..common.tables import Institution

    with _backend(data).database.write() as session:
        if not tidy(name) or institution_named(session, name):
            raise SetupError(
                f"The name {name!r} is empty or taken. `admin create-key` gives an institution another key."
            )
        session.add(Institution(name=tidy(name)))
        secret = _admin_key(session, name)
    typer.echo(secret)


@app.command()
def create_key(name: School, data: Data = None) -> None:
    """Print a new admin key, for an institution that has lost its own."""
    with _backend(data).database.write() as session:
        secret = _admin_key(session, name)
    typer.echo(secret)


@app.command()
def set_limits(
    name: School,
    data: Data = None,
    requests_per_minute: Annotated[int | None, Option(min=1)] = None,
    upload_mb: Annotated[int | None, Option(min=1, help="For one submission.")] = None,
    archive_mb: Annotated[int | None, Option(min=1, help="For one batch.")] = None,
) -> None:
    """Change an institution's limits, and print them."""
    with _backend(data).database.write() as session:
        school = _institution(session, name)
        school.requests_per_minute = requests_per_minute or school.requests_per_minute
        school.upload_mb, school.archive_mb = upload_mb or school.upload_mb, archive_mb or school.archive_mb
    typer.echo(
        f"{school.requests_per_minute} requests a minute, "
        f"{school.upload_mb} MB a submission, {school.archive_mb} MB a batch"
    )


@app.command()
def invite(
    name: School,
    identifier: Annotated[str, Argument(help="The person's. Someone new is added as an admin.")],
    data: Data = None,
) -> None:
    """Print a one-time link by which someone signs in to the pages."""
    from ..common.roster import person_named, tidy
    from .actions.rosters import invitation

    if not tidy(identifier):
        raise SetupError("The identifier is empty.")
    backend = _backend(data)
    with backend.database.write() as session:
        path = invitation(session, person_named(session, _institution(session, name).id, identifier, "admin"))
    typer.echo((backend.settings.public_url or "http://127.0.0.1:8000").rstrip("/") + path)


@app.command()
def set_sign_on(
    name: School,
    issuer: Annotated[str, Option(help="The OpenID Connect provider's issuer, exactly; or 'none' to stop using it.")],
    client_id: str = "prepgrade",
    claim: Annotated[str, Option(help="The claim to match with a person's email or identifier.")] = "email",
    data: Data = None,
) -> None:
    """Let an institution's people sign in with its own accounts. Asks for the client secret."""
    from urllib.parse import urlsplit

    from .web.sessions import LOOPBACK

    provider, backend = None, _backend(data)
    if issuer != "none":
        if urlsplit(issuer).scheme != "https" and urlsplit(issuer).hostname not in LOOPBACK:
            raise SetupError("The issuer must be an https:// address.")
        secret = typer.prompt("Client secret", hide_input=True, err=True)
        provider = {"issuer": issuer, "client_id": client_id, "client_secret": secret, "claim": claim}
    with backend.database.write() as session:
        (school := _institution(session, name)).single_sign_on = provider
    if provider:
        address = (backend.settings.public_url or "YOUR_ADDRESS").rstrip("/")
        typer.echo(f"Register this redirect address with the provider: {address}/sign-in/{school.id}/back")


@app.command()
def install_model(
    name: School,
    models: Annotated[Path, Argument(help="The folder that `prepgrade train` or `evaluate` wrote.")],
    data: Data = None,
) -> None:
    """Give one institution its own networks, for photos, jaws or radiographs."""
    from ..common import models as own_models

    backend = _backend(data)
    with backend.database.read() as session:
        school = _institution(session, name)
    record, installed = own_models.install_model(school, models, backend.store)
    with backend.database.write() as session:
        _institution(session, name).model = record
    typer.echo("\n".join(installed))


@app.command()
def backup(
    folder: Backups, data: Data = None, keep: Annotated[int, Option(min=1, help="Snapshots to keep.")] = 14
) -> None:
    """Add a snapshot to a folder of backups, while the service runs. Only new files are copied."""
    from ..common.backups import back_up

    snapshot, missing = back_up(_backend(data, must_exist=True), folder, keep)
    typer.echo(f"Wrote {snapshot}" + "".join(f"\nMissing from the store, so not copied: {key}" for key in missing))
    raise typer.Exit(int(bool(missing)))


@app.command()
def restore(
    folder: Backups,
    data: Data = None,
    snapshot: Annotated[str | None, Option(help="Its file's name.", show_default="the newest")] = None,
    institution: Annotated[str | None, Option(help="Only this one.")] = None,
    replace: Annotated[
        bool, Option("--replace", help="Discard what an institution has here now. Stop the service first.")
    ] = False,
) -> None:
    """Bring institutions from a backup into this service. People who have been erased since stay erased."""
    from ..common import backups

    typer.echo(f"Restored {', '.join(backups.restore(_backend(data), folder, snapshot, institution, replace))}")


@app.command()
def check(
    data: Data = None,
    deep: Annotated[bool, Option("--deep", help="Also read every upload, and check its digest.")] = False,
) -> None:
    """Compare the database with the stored files. Exits with 1 if any is missing or damaged."""
    from ..common.inventory import audit

    found = audit(_backend(data, must_exist=True), deep)
    for fault, keys in vars(found).items():
        typer.echo(f"{len(keys)} {fault}" + "".join(f"\n  {key}" for key in keys[:50]))
    raise typer.Exit(int(bool(found.missing or found.damaged)))


def _backend(data: Path | None, must_exist: bool = False) -> "Backend":
    from ..common.backend import Backend
    from ..common.settings import Settings

    if must_exist and data and not (data / "prepgrade.sqlite").exists():
        raise SetupError(f"{data} is not a service's folder.")
    backend = Backend(Settings.for_folder(data))
    backend.database.migrate()
    return backend


def _institution(session: "Session", name: str) -> "Institution":
    from ..common.roster import institution_named

    if school := institution_named(session, name):
        return school
    raise SetupError(f"There is no institution named {name!r}.")


def _admin_key(session: "Session", name: str) -> str:
    from ..common.roster import issue_key, record

    key, secret = issue_key(session, _institution(session, name).id, "admin", "admin")
    record(session, key, "key.create_by_operator", key.id)
    return secret
