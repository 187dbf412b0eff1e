services:
  gateway:
    build: .
    environment:
      DATABASE: postgres://recheck@postgres/recheck
      PGPASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}
      SOURCE_RECHECK_ADMIN_KEY: ${SOURCE_RECHECK_ADMIN_KEY:?set SOURCE_RECHECK_ADMIN_KEY}
    ports: ["127.0.0.1:8787:8787"]
    volumes:
      - gateway:/data
      - ${SOURCES:-./docs}:/sources:ro
    depends_on:
      postgres: { condition: service_healthy }
    restart: unless-stopped

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: recheck
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, recheck]
      interval: 2s
      retries: 30
    restart: unless-stopped

volumes:
  gateway:
  postgres:
