"""Settings, from PREPGRADE_* environment variables. No secret has a default."""

from pathlib import Path
from typing import Self

from pydantic import SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict

from prepgrade.domain.reasons import SetupError


class Settings(BaseSettings):
    """With `data`, everything lives in that folder. Otherwise the cluster's servers must be named."""

    model_config = SettingsConfigDict(env_prefix="PREPGRADE_", env_ignore_empty=True)

    data: Path | None = None
    database_url: SecretStr | None = None
    broker_url: SecretStr | None = None
    s3_url: str | None = None
    s3_bucket: str = "prepgrade"
    s3_region: str = "us-east-1"
    s3_access_key: SecretStr | None = None
    s3_secret_key: SecretStr | None = None
    triton_address: str | None = None
    public_url: str | None = None
    lease_s: float = 10
    stage_timeout_s: float = 600

    @classmethod
    def for_folder(cls, data: Path | None) -> Self:
        return cls(data=data) if data else cls()

    @property
    def files(self) -> Path:
        return Path(self.required("data")) / "files"

    def required(self, name: str) -> str:
        value = getattr(self, name)
        if value is None:
            raise SetupError(f"Set PREPGRADE_{name.upper()}, or give --data for a service on one machine.")
        return value.get_secret_value() if isinstance(value, SecretStr) else str(value)
