# export CGRDQN_ADMIN_TOKEN=$(openssl rand -hex 24) && docker compose up --build
services:
  redis:
    image: redis:7-alpine
    command: [redis-server, --appendonly, "yes", --appendfsync, always, --save, ""]
    volumes: [store:/data]
    networks: [store]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 2s
    restart: unless-stopped

  frames:  # Raw frames' content, which need not last, and whose writing must not hold up schedules.
    image: redis:7-alpine
    command: [redis-server, --save, ""]
    networks: [store]
    restart: unless-stopped

  archive:
    image: postgres:17-alpine
    environment:
      POSTGRES_USER: cgrdqn
      POSTGRES_HOST_AUTH_METHOD: trust
    volumes: [archive:/var/lib/postgresql/data]
    networks: [store]
    restart: unless-stopped

  service-1: &replica
    build: .
    command: [serve, --host, 0.0.0.0]
    environment:
      CGRDQN_REDIS_URL: redis://redis:6379
      CGRDQN_FRAMES_REDIS_URL: redis://frames:6379
      CGRDQN_ARCHIVE_URL: postgresql://cgrdqn@archive:5432/cgrdqn
      CGRDQN_ADMIN_TOKEN: ${CGRDQN_ADMIN_TOKEN:?set it to a long random secret}
    networks: [default, store]
    depends_on:
      redis: {condition: service_healthy}
      archive: {condition: service_started}  # Scheduling does not wait for it.
    restart: unless-stopped

  service-2: *replica

  worker:  # Add more with --scale worker=N. For images, mount a model and set CGRDQN_DETECTOR.
    build: .
    command: [worker]
    environment:
      CGRDQN_REDIS_URL: redis://redis:6379
      CGRDQN_FRAMES_REDIS_URL: redis://frames:6379
    networks: [store]
    healthcheck:
      disable: true
    depends_on:
      redis: {condition: service_healthy}
    restart: unless-stopped

  proxy:
    image: haproxy:lts-alpine
    volumes: ["./deploy/haproxy.cfg:/usr/local/etc/haproxy/haproxy.cfg:ro"]
    ports: ["127.0.0.1:8000:8000"]
    depends_on:
      service-1: {condition: service_healthy}
      service-2: {condition: service_healthy}
    restart: unless-stopped

  fleet:
    build: .
    command: [simulate, --url, "http://proxy:8000", --fleet, demo, --scenario, district, --loss, "0.1", --clouds]
    environment:
      CGRDQN_TOKEN: ${CGRDQN_ADMIN_TOKEN:?set it to a long random secret}
    healthcheck:
      disable: true  # The image's check is for the service.
    depends_on: [proxy]
    restart: unless-stopped

networks:
  store:
    internal: true  # Redis and PostgreSQL have no password, so only replicas and workers may reach them.

volumes:
  store:
  archive:
