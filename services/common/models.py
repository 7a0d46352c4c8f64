"""Which photo networks an institution uses: the shipped ones, or its own."""

from pathlib import Path

from prepgrade.domain.reasons import SetupError
from prepgrade.inference.networks import Networks, OnnxNetworks
from prepgrade.inference.repository import NetworkName, add_version, model_files

from .settings import Settings
from .tables import Institution, Json


def networks_for(settings: Settings, model: Json | None) -> Networks:
    """`model` is the institution's own, as `install_model` recorded it."""
    suffix = model["suffix"] if model else ""
    networks: Networks
    if settings.triton_address:
        from prepgrade.inference.triton import TritonNetworks

        networks = TritonNetworks(settings.triton_address, suffix)
    else:
        networks = OnnxNetworks(settings.own_models if model else None, suffix)
    networks.evaluated = bool(model and model["evaluated_sha256"] == networks.version.sha256)
    return networks


def install_model(school: Institution, models: Path, repository: Path) -> str:
    """Adds the newest networks in `models` to a repository, under names that only this institution is served."""
    suffix, own = f"-{school.id}", OnnxNetworks(models)
    files: dict[NetworkName, Path] = model_files(models)
    if not repository.is_dir():
        raise SetupError(f"{repository} is not a folder.")
    for name, file in files.items():
        add_version(repository, name, file.read_bytes(), suffix)
    school.model = {"suffix": suffix, "evaluated_sha256": own.version.sha256 if own.evaluated else None}
    standing = "evaluated" if own.evaluated else "not evaluated, so photo scores are practice estimates"
    return f"{OnnxNetworks(repository, suffix).version.name}: {standing}"
