# A team's MLflow server on PostgreSQL.
#
#   POSTGRES_PASSWORD=... docker compose -f cluster/compose.yaml up -d
#   emostudy run STUDY --tracking-uri http://localhost:5000
#
# The server has no login, so it listens on loopback. To open it to a network that you trust, set
# MLFLOW_IP to this machine's address and MLFLOW_NAME to the name or address that people use for it.
name: emostudy

services:
  database:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: mlflow
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, mlflow]
      interval: 2s
      retries: 30

  mlflow:
    build: {context: .., dockerfile: cluster/Dockerfile}
    restart: unless-stopped
    depends_on:
      database: {condition: service_healthy}
    command: [mlflow, server, --host, 0.0.0.0, --port, "5000", --workers, "1"]
    environment:
      # The password stays out of the URI, and so out of command lines and logs.
      MLFLOW_BACKEND_STORE_URI: postgresql+psycopg2://mlflow@database/mlflow
      PGPASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
      MLFLOW_ARTIFACTS_DESTINATION: /artifacts
      MLFLOW_SERVER_ALLOWED_HOSTS: localhost:5000,127.0.0.1:5000,${MLFLOW_NAME:-localhost}:5000
      MLFLOW_SERVER_CORS_ALLOWED_ORIGINS: http://${MLFLOW_NAME:-localhost}:5000
      MLFLOW_SERVER_ENABLE_JOB_EXECUTION: "false"
    ports: ["${MLFLOW_IP:-127.0.0.1}:5000:5000"]
    volumes: ["artifacts:/artifacts"]

volumes:
  database:
  artifacts:
