import pytest
from django.core.management import call_command


@pytest.fixture(scope="session", autouse=True)
def database(django_db_blocker):
    with django_db_blocker.unblock():
        call_command("migrate", verbosity=0)
        yield
