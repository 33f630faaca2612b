# PostgreSQL and two replicas. docs/deployment.md says how to use it.
x-deskhand: &deskhand
  build: .
  env_file:
    - path: ${PROJECT_FOLDER:?the project's folder}/.env
      required: false
  environment:
    DESKHAND_DATABASE_URL: postgresql://deskhand:${POSTGRES_PASSWORD:?letters and digits}@database/deskhand
  depends_on:
    database:
      condition: service_healthy

x-replica: &replica
  <<: *deskhand
  command: [serve, --host, 0.0.0.0, --project, "${PROJECT_NAME:?the name in deskhand.yaml}"]
  restart: unless-stopped
  stop_grace_period: 40s

services:
  database:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: deskhand
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, deskhand]
      interval: 2s
      retries: 30

  one:
    <<: *replica
    ports: ["127.0.0.1:8001:8000"]

  two:
    <<: *replica
    ports: ["127.0.0.1:8002:8000"]

  # For commands that need the folder: docker compose run --rm cli publish
  cli:
    <<: *deskhand
    profiles: [cli]
    volumes:
      - ${PROJECT_FOLDER}:/project:ro

volumes:
  database:
