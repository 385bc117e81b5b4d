"""Every module of this package that has `urlpatterns` is served under /api/v1."""

import importlib
import pkgutil

from gateway import rest

urlpatterns = [
    pattern
    for module in pkgutil.iter_modules(rest.__path__)
    if module.name != "urls"
    for pattern in getattr(importlib.import_module(f"gateway.rest.{module.name}"), "urlpatterns", [])
]
