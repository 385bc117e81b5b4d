name: cairn

x-cairn: &cairn
  build:
    context: ..
    dockerfile: docker/Dockerfile
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  # Any further setting in this file reaches Cairn too.
  env_file:
    - path: .env
      required: false
  environment:
    DATABASE_URL: postgres://cairn:${POSTGRES_PASSWORD:?see docker/env.example}@postgres:5432/cairn
    REDIS_URL: redis://:${VALKEY_PASSWORD:?see docker/env.example}@valkey:6379/0
    CAIRN_SECRET_KEY: ${CAIRN_SECRET_KEY:?see docker/env.example}
    CAIRN_PUBLIC_URL: ${CAIRN_PUBLIC_URL:?see docker/env.example}
  volumes:
    - data:/var/lib/cairn
    - cache:/var/cache/cairn
  depends_on:
    migrate:
      condition: service_completed_successfully
    valkey:
      condition: service_healthy

x-worker-health: &worker-health
  test: [CMD, python, -m, config, ping-worker]
  interval: 60s
  timeout: 30s
  start_period: 60s

services:
  migrate:
    <<: *cairn
    command: [python, -m, config, migrate, --back-up]
    restart: "no"
    depends_on:
      postgres:
        condition: service_healthy

  web:
    <<: *cairn
    command: [python, -m, config, web, --host, 0.0.0.0, --processes, "${WEB_PROCESSES:-2}"]
    ports:
      - 127.0.0.1:8600:8600
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://localhost:8600/readyz', timeout=5)"]
      interval: 10s
      timeout: 10s
      start_period: 60s

  worker:
    <<: *cairn
    command: [python, -m, config, worker, --queues, default]
    healthcheck: *worker-health

  heavy-worker:
    <<: *cairn
    command: [python, -m, config, worker, --queues, heavy]
    healthcheck: *worker-health

  beat:
    <<: *cairn
    command: [python, -m, config, beat]

  postgres:
    image: pgvector/pgvector:pg18
    restart: unless-stopped
    command: [postgres, -c, shared_buffers=512MB, -c, work_mem=16MB, -c, random_page_cost=1.1,
              -c, max_connections=200, -c, log_min_error_statement=panic, -c, log_error_verbosity=terse]
    shm_size: 1gb
    environment:
      POSTGRES_USER: cairn
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?see docker/env.example}
      POSTGRES_INITDB_ARGS: --encoding=UTF8 --locale=C --lc-ctype=C.UTF-8 --locale-provider=builtin --builtin-locale=C.UTF-8
    volumes:
      - postgres:/var/lib/postgresql
    healthcheck:
      # Over TCP: while the image sets itself up, a temporary server answers on the socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=cairn]
      interval: 5s
      start_period: 60s

  valkey:
    image: valkey/valkey:9
    restart: unless-stopped
    command: [valkey-server, --requirepass, "${VALKEY_PASSWORD:?see docker/env.example}", --save, "",
              --maxmemory, 256mb, --maxmemory-policy, volatile-lru]
    environment:
      REDISCLI_AUTH: ${VALKEY_PASSWORD:?see docker/env.example}
    healthcheck:
      test: [CMD-SHELL, valkey-cli ping | grep -q PONG]
      interval: 5s

volumes:
  cache:
  data:
  postgres:
