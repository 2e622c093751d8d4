services:
  main:
    environment:
      HELPDESK_URL: http://helpdesk:8000
      HELPDESK_TOKEN: demo-token
    depends_on:
      helpdesk:
        condition: service_healthy
  helpdesk:
    image: python:3.12-slim
    command: python3 /srv/server.py
    environment:
      TOKEN: demo-token
    volumes:
      - ./helpdesk:/srv:ro
    healthcheck:
      test: ["CMD", "bash", "-c", ": </dev/tcp/127.0.0.1/8000"]
