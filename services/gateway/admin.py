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
School = Annotated[str, Argument(help="The institution's name.")]


@app.command()
def migrate(data: Data = None) -> None:
    """Bring the database up to this version."""
    _backend(data)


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
def install_model(
    name: School,
    models: Annotated[Path, Argument(help="The folder that `prepgrade train` or `evaluate` wrote.")],
    data: Data = None,
    repository: Annotated[Path | None, Option(help="Triton's model repository, for a cluster.")] = None,
) -> None:
    """Give one institution its own photo networks."""
    from ..common import models as own_models

    backend = _backend(data)
    if repository is None:
        if backend.settings.data is None:
            raise SetupError("Give --repository, the folder that Triton serves.")
        (repository := backend.settings.own_models).mkdir(exist_ok=True)
    with backend.database.write() as session:
        installed = own_models.install_model(_institution(session, name), models, repository)
    typer.echo(installed)


def _backend(data: Path | None) -> "Backend":
    from ..common.backend import Backend
    from ..common.settings import Settings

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
