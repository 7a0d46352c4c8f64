# docker compose --file docker-compose.yml --file docker-compose.gpu.yml up --detach
services:
  triton:
    deploy:
      resources:
        reservations:
          devices: [{ driver: nvidia, count: 1, capabilities: [gpu] }]
