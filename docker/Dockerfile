FROM python:3.13-slim AS build
COPY . /source
RUN python -m venv /opt/cairn \
    && /opt/cairn/bin/pip install --no-cache-dir --constraint /source/constraints.txt /source

FROM python:3.13-slim
COPY --from=build /opt/cairn /opt/cairn
ENV PATH=/opt/cairn/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    MALLOC_ARENA_MAX=2 \
    DJANGO_SETTINGS_MODULE=config.settings.production \
    CAIRN_DATA_DIR=/var/lib/cairn \
    CAIRN_CACHE_DIR=/var/cache/cairn
RUN useradd --uid 10001 --create-home cairn \
    && install --directory --owner cairn --group cairn /var/lib/cairn /var/cache/cairn
USER 10001
WORKDIR /var/lib/cairn
# Backups need pg_dump and pg_restore, and must not depend on the network.
RUN python -c "from config.local import programs; programs.servers()"
EXPOSE 8600
CMD ["python", "-m", "config", "web", "--host", "0.0.0.0"]
