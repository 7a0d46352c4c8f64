"""`prepgrade rubric`."""

from typing import Annotated

import typer

app = typer.Typer(no_args_is_help=True, help="Show and check rubrics.")
Name = Annotated[str, typer.Argument(help="class1, paper or a TOML file.", metavar="RUBRIC")]


@app.command()
def show(rubric: Name = "class1") -> None:
    """Print a rubric, to save as the start of your own."""
    from prepgrade.scoring.rubric_file import rubric_text

    typer.echo(rubric_text(rubric), nl=False)


@app.command()
def check(rubric: Name) -> None:
    """Explain each fault in a rubric by its line. Exits with 2 if there is one."""
    from prepgrade.scoring.rubric_file import load_rubric

    checked = load_rubric(rubric)
    typer.echo(f"{checked.name!r} is valid: {len(checked.criteria)} criteria, version {checked.version.sha256[:12]}.")
