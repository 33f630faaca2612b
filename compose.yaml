# PostgreSQL and two replicas. Its variables are kept in a .env beside it: see docs/deployment.md.
x-deskhand: &deskhand
  build: .
  env_file:
    - path: ${PROJECT_FOLDER:?the project's folder}/.env
      required: false
  environment:
    DESKHAND_DATABASE_URL: postgresql://deskhand:${POSTGRES_PASSWORD:?letters and digits}@database/deskhand
    # A proxy on the host arrives from this network's gateway, and not from 127.0.0.1.
    FORWARDED_ALLOW_IPS: ${FORWARDED_ALLOW_IPS:-${SUBNET:-172.29.87.0/24}}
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
    # The image's own user could not read a file that only the folder's owner may, such as .env.
    user: ${PROJECT_OWNER:-deskhand}
    volumes:
      - ${PROJECT_FOLDER}:/project:ro

networks:
  default:
    ipam:
      config:
        - subnet: ${SUBNET:-172.29.87.0/24}

volumes:
  database:
