"""Django's Postgres backend, made to fail quickly while the server is away and to recover as soon as it is back."""
