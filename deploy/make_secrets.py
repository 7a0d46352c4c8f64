"""Writes a new deployment's secrets to .env, or to the file that is named. Compose and Kubernetes both read it."""

import os
import secrets
import sys


def new_secrets() -> dict[str, str]:
    database, broker = secrets.token_hex(24), secrets.token_hex(24)
    return {
        "POSTGRES_PASSWORD": database,
        "REDIS_PASSWORD": broker,
        "PREPGRADE_DATABASE_URL": f"postgresql://prepgrade:{database}@postgres:5432/prepgrade",
        "PREPGRADE_BROKER_URL": f"redis://:{broker}@redis:6379/0",
        "PREPGRADE_S3_ACCESS_KEY": secrets.token_hex(10),
        "PREPGRADE_S3_SECRET_KEY": secrets.token_hex(20),
    }


if __name__ == "__main__":
    path = sys.argv[1] if len(sys.argv) > 1 else ".env"
    try:
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    except FileExistsError:
        sys.exit(f"{path} exists already. New secrets would not open the data that the old ones guard.")
    with os.fdopen(descriptor, "w") as file:
        file.writelines(f"{name}={value}\n" for name, value in new_secrets().items())
    print(f"Wrote {path}. Keep a copy somewhere safe.")
