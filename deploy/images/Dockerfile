# One image for each service: docker build --build-arg SERVICE=mesh --file deploy/images/Dockerfile .
FROM python:3.11-slim-bookworm AS build
ARG SERVICE
WORKDIR /source
RUN python -m venv --without-pip /opt/prepgrade
COPY constraints.txt deploy/images/*.txt ./
RUN pip --python /opt/prepgrade install --no-cache-dir --constraint constraints.txt --requirement "${SERVICE}.txt"
COPY . .
RUN pip --python /opt/prepgrade install --no-cache-dir --no-deps .

FROM python:3.11-slim-bookworm
COPY --from=build /opt/prepgrade /opt/prepgrade
RUN install --directory --owner 10001 --group 10001 /backups
ENV PATH=/opt/prepgrade/bin:$PATH HOME=/tmp
USER 10001:10001
ENTRYPOINT ["prepgrade"]
