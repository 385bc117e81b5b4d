#!/usr/bin/env python
"""Django's commands for developers. They use the running installation, or no servers at all if there is none."""

import os
import sys

from django.core.management import execute_from_command_line

from config.problems import OperatorError
from config.running import admin, environment

if __name__ == "__main__":
    try:
        admin.adopt_running_installation()
        os.environ.setdefault("DJANGO_SETTINGS_MODULE", environment.settings_module(os.environ))
    except OperatorError:
        os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings.offline")
    execute_from_command_line(sys.argv)
