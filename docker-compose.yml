# docs/operations.md has the variables to set. `docker compose up --scale judge=3` runs three judges.

x-service: &service
  build: .
  restart: unless-stopped
  # A folder and not one file, so that the router still sees a config that an editor has replaced.
  volumes:
    - &config ${SECONDTAKE_CONFIG_DIR:-./examples/campus}:/config:ro
  # Longer than the drain, so that answers in flight are finished.
  stop_grace_period: 130s

x-shared-environment: &shared-environment
  SECONDTAKE_CONFIG: /config/secondtake.yaml
  SECONDTAKE_SERVICE_TOKEN: ${SECONDTAKE_SERVICE_TOKEN:?set it to a long random secret}
  SECONDTAKE_METRICS_TOKEN: ${SECONDTAKE_METRICS_TOKEN:-}

x-provider-environment: &provider-environment
  <<: *shared-environment
  OPENAI_API_KEY: ${OPENAI_API_KEY:-}
  ANTHROPIC_API_KEY: ${ANTHROPIC_API_KEY:-}
  SECONDTAKE_REDIS: redis://redis:6379

x-database-environment: &database-environment
  <<: *shared-environment
  SECONDTAKE_DATABASE: postgresql://secondtake@postgres/secondtake
  PGPASSWORD: ${POSTGRES_PASSWORD:?set it to a long random secret}
  SECONDTAKE_HASH_KEY: ${SECONDTAKE_HASH_KEY:?set it to a long random secret, and keep it}
  SECONDTAKE_OPERATOR_TOKEN: ${SECONDTAKE_OPERATOR_TOKEN:?set it to a long random secret}

services:
  router:
    <<: *service
    command: [serve, router, --host, 0.0.0.0, --metrics-port, "9090", --port, "50051", --http-port, "8080"]
    volumes:
      - *config
      - spool:/spool
    environment:
      <<: *database-environment
      # With `callers` in the config, list their variables in place of this one.
      SECONDTAKE_TOKEN: ${SECONDTAKE_TOKEN:?set it to a long random secret}
      SECONDTAKE_RETRIEVER_TOKEN: ${SECONDTAKE_RETRIEVER_TOKEN:-}
      SECONDTAKE_SPOOL: /spool/spool.db
      # Docker's DNS gives one address for each replica.
      SECONDTAKE_GENERATOR_ADDRESS: dns:///generator:50052
      SECONDTAKE_JUDGE_ADDRESS: dns:///judge:50053
    ports:
      - 127.0.0.1:50051:50051
      - 127.0.0.1:8080:8080
    healthcheck:
      test: [CMD, python, -c, "import socket; socket.create_connection(('127.0.0.1', 50051))"]
      interval: 5s
    depends_on:
      generator: {condition: service_healthy}
      judge: {condition: service_healthy}
      postgres: {condition: service_healthy}

  generator:
    <<: *service
    command: [serve, generator, --host, 0.0.0.0, --metrics-port, "9090", --port, "50052"]
    environment: *provider-environment
    healthcheck:
      test: [CMD, python, -c, "import socket; socket.create_connection(('127.0.0.1', 50052))"]
      interval: 5s

  judge:
    <<: *service
    command: [serve, judge, --host, 0.0.0.0, --metrics-port, "9090", --port, "50053"]
    environment: *provider-environment
    healthcheck:
      test: [CMD, python, -c, "import socket; socket.create_connection(('127.0.0.1', 50053))"]
      interval: 5s

  console:
    <<: *service
    command: [serve, console, --host, 0.0.0.0, --metrics-port, "9090", --port, "50054", --console-port, "8050"]
    environment:
      <<: *database-environment
      SECONDTAKE_ROUTER_ADDRESS: dns:///router:50051
      SECONDTAKE_JUDGE_ADDRESS: dns:///judge:50053
    ports:
      - 127.0.0.1:50054:50054
      - 127.0.0.1:8050:8050
    depends_on:
      postgres: {condition: service_healthy}

  redis:
    image: redis:8
    restart: unless-stopped
    # It holds only the last minute's counts.
    command: [redis-server, --save, ""]

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: secondtake
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it to a long random secret}
    volumes:
      - answers:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the first start runs a temporary server on the socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, secondtake]
      interval: 2s
      retries: 30

volumes:
  answers:
  spool:
