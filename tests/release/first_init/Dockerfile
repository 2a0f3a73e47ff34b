ARG BASE_IMAGE=docker.io/library/python:3.11.13-slim-bookworm

FROM ${BASE_IMAGE} AS dependencies
COPY requirements.txt /
RUN python3 -m venv /opt/installer && python3 -m venv --without-pip /opt/venv \
 && /opt/installer/bin/pip --python /opt/venv install --no-cache-dir -r /requirements.txt

FROM ${BASE_IMAGE}
COPY --from=dependencies /opt/venv /opt/venv
WORKDIR /app
COPY vendor/pinwatch_worker pinwatch_worker
# Only what is named here enters the image, so that no secret or history does by accident.
COPY shop shop
ENV PATH=/opt/venv/bin:$PATH PYTHONUNBUFFERED=1 PYTHONDONTWRITEBYTECODE=1
# The workflow sandbox imports these modules anew for each run, and would compile them each time.
RUN python -m compileall -q -f --invalidation-mode checked-hash .
USER 65532:65532
ENTRYPOINT ["python", "-m", "pinwatch_worker", "run", "shop.app:app"]
