"""`prepgrade examples`."""

from pathlib import Path
from typing import Annotated

import typer


def examples(out: Annotated[Path, typer.Argument(help="The folder to write into.", file_okay=False)]) -> None:
    """Write generated teeth to try the program on: a master, an uncut tooth and a small class."""
    from prepgrade.synthetic.examples import write_examples

    write_examples(out)
    typer.echo(f"Wrote master.stl, unprepared.stl and class/ in {out}")
