services:
  main:
    environment:
      DATABASE_URL: postgresql://shop:shop@db/shop
    depends_on:
      db:
        condition: service_healthy
  db:
    image: postgres:17
    environment:
      POSTGRES_USER: shop
      POSTGRES_PASSWORD: shop
    volumes:
      - ./db:/docker-entrypoint-initdb.d:ro
    healthcheck:
      test: pg_isready --host 127.0.0.1
