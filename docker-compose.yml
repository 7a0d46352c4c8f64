# python3 deploy/make_secrets.py && docker compose up --detach --build
name: prepgrade

x-confined: &confined
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  networks: [inside]

x-build: &build
  context: .
  dockerfile: deploy/images/Dockerfile

x-service: &service
  <<: *confined
  init: true
  stop_grace_period: 10m
  environment:
    PREPGRADE_DATABASE_URL: ${PREPGRADE_DATABASE_URL:?run deploy/make_secrets.py}
    PREPGRADE_BROKER_URL: ${PREPGRADE_BROKER_URL:?}
    PREPGRADE_S3_URL: http://minio:9000
    PREPGRADE_S3_ACCESS_KEY: ${PREPGRADE_S3_ACCESS_KEY:?}
    PREPGRADE_S3_SECRET_KEY: ${PREPGRADE_S3_SECRET_KEY:?}
    PREPGRADE_TRITON_ADDRESS: triton:8001
    PREPGRADE_PUBLIC_URL: ${PREPGRADE_PUBLIC_URL:-}
  depends_on:
    migrate: { condition: service_completed_successfully }
  healthcheck:
    test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:9100/readyz')"]
    start_period: 1m

services:
  gateway:
    <<: *service
    build: { <<: *build, args: { SERVICE: gateway } }
    image: prepgrade-gateway:0.1.0
    command: [gateway, --host, 0.0.0.0, --port, "8000", --metrics-port, "9100"]
    stop_grace_period: 45s
    networks: [inside, outside]
    ports: ["${GATEWAY_ADDRESS:-127.0.0.1:8000}:8000"]
    volumes: ["backups:/backups"]

  migrate:
    <<: *service
    build: { <<: *build, args: { SERVICE: gateway } }
    command: [admin, migrate]
    restart: on-failure
    healthcheck: { disable: true }
    depends_on:
      postgres: { condition: service_healthy }
      minio: { condition: service_healthy }

  segmentation:
    <<: *service
    build: { <<: *build, args: { SERVICE: segmentation } }
    image: prepgrade-segmentation:0.1.0
    command: [worker, segmentation, --slots, "${SLOTS:-2}", --host, 0.0.0.0, --metrics-port, "9100"]

  mesh:
    <<: *service
    build: { <<: *build, args: { SERVICE: mesh } }
    image: prepgrade-mesh:0.1.0
    command: [worker, mesh, --slots, "${SLOTS:-2}", --host, 0.0.0.0, --metrics-port, "9100"]

  geometry:
    <<: *service
    build: { <<: *build, args: { SERVICE: geometry } }
    image: prepgrade-geometry:0.1.0
    command: [worker, geometry, --slots, "${SLOTS:-2}", --host, 0.0.0.0, --metrics-port, "9100"]

  triton:
    <<: *confined
    image: nvcr.io/nvidia/tritonserver:24.10-py3
    user: "1000:1000"
    command:
      - tritonserver
      - --model-repository=s3://http://minio:9000/prepgrade/models
      - --model-control-mode=poll
      - --repository-poll-secs=5
      - --strict-readiness=false
      - --exit-on-error=false
    environment:
      AWS_ACCESS_KEY_ID: ${PREPGRADE_S3_ACCESS_KEY:?}
      AWS_SECRET_ACCESS_KEY: ${PREPGRADE_S3_SECRET_KEY:?}
      AWS_DEFAULT_REGION: us-east-1
      AWS_EC2_METADATA_DISABLED: "true"
      ORT_DISABLE_TELEMETRY: "1"
    depends_on:
      migrate: { condition: service_completed_successfully }

  redis:
    <<: *confined
    image: redis:7.2
    user: "999:999"
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?}"]

  postgres:
    <<: *confined
    image: postgres:17
    user: "999:999"
    environment:
      POSTGRES_USER: prepgrade
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, prepgrade]
      interval: 5s
      retries: 20

  minio:
    <<: *confined
    image: ${MINIO_IMAGE:-quay.io/minio/minio:RELEASE.2025-09-07T16-13-09Z}
    command: [server, /data]
    environment:
      MINIO_ROOT_USER: ${PREPGRADE_S3_ACCESS_KEY:?}
      MINIO_ROOT_PASSWORD: ${PREPGRADE_S3_SECRET_KEY:?}
      MINIO_BROWSER: "off"
      MINIO_UPDATE: "off"
    volumes: ["minio:/data"]
    healthcheck:
      test: [CMD, mc, ready, local]
      interval: 5s
      retries: 20

  prometheus:
    <<: *confined
    image: prom/prometheus:v3.5.0
    volumes: ["./deploy/monitoring:/etc/prometheus:ro", "prometheus:/prometheus"]

networks:
  inside: { internal: true }
  outside: {}

volumes:
  backups: {}
  minio: {}
  postgres: {}
  prometheus: {}
