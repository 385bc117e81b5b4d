import os

from config.local.processes import free_port

os.environ.setdefault("CAIRN_EMBEDDINGS", "off")
os.environ["CAIRN_PUBLIC_URL"] = f"http://127.0.0.1:{free_port()}"

from config.settings.base import *  # noqa: F403

ALLOWED_HOSTS = [*ALLOWED_HOSTS, "testserver"]  # noqa: F405
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
