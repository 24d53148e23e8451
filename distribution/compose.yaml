# The scaled layout on one host. Only PostgreSQL and SeaweedFS keep anything. See docs/deploy.md.
name: tarn

x-node: &node
  build: {context: .., dockerfile: distribution/Dockerfile}
  restart: unless-stopped
  depends_on:
    postgres: {condition: service_healthy}
    bucket: {condition: service_completed_successfully}
  environment:
    TARN_URL: ${TARN_URL:-http://localhost:7480}
    TARN_POSTGRES: postgres://tarn@postgres/tarn
    PGPASSWORD: ${POSTGRES_PASSWORD:?choose a password}
    TARN_SECRET_KEY: ${TARN_SECRET_KEY:-}
    TARN_S3_ENDPOINT: http://s3:8333
    TARN_S3_BUCKET: telemetry
    AWS_REGION: us-east-1
    AWS_ACCESS_KEY_ID: tarn
    AWS_SECRET_ACCESS_KEY: ${S3_SECRET:?choose a secret}

x-writer: &writer
  <<: *node
  command: [--config, /etc/tarn/scaled.yaml, --config, /etc/tarn/writer.yaml]

services:
  writer-1:
    <<: *writer
    ports: ["127.0.0.1:4317:4317", "127.0.0.1:4318:4318"]
  writer-2:
    <<: *writer
    ports: ["127.0.0.1:14317:4317", "127.0.0.1:14318:4318"]
  maintainer:
    <<: *node
    command: [--config, /etc/tarn/scaled.yaml, --config, /etc/tarn/maintainer.yaml]
    deploy: {replicas: 2}
  replica:
    <<: *node
    command: [--config, /etc/tarn/scaled.yaml, --config, /etc/tarn/replica.yaml]
    ports: ["127.0.0.1:7480:7480"]

  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: tarn
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck: {test: [CMD, pg_isready, -h, 127.0.0.1, -U, tarn], interval: 2s, retries: 30}
  s3:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    command: [server, -dir=/data, -ip=s3, -s3, -master.telemetry=false, -master.peers=none, -master.volumeSizeLimitMB=1024, -volume.max=0]
    environment:
      AWS_ACCESS_KEY_ID: tarn
      AWS_SECRET_ACCESS_KEY: ${S3_SECRET:?choose a secret}
    volumes: [s3:/data]
  bucket:
    image: chrislusf/seaweedfs:4.18
    depends_on: [s3]
    entrypoint: [sh, -c]
    command:
      - until echo s3.bucket.list | weed shell -master=s3:9333 | grep -q telemetry;
        do echo s3.bucket.create -name telemetry | weed shell -master=s3:9333; sleep 1; done

volumes:
  postgres:
  s3:
