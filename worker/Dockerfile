# The renewal worker. The build context is this folder, so no edit outside it can change the image.
ARG BASE_IMAGE=docker.io/library/python:3.15.1-slim-bookworm

FROM ${BASE_IMAGE} AS dependencies
COPY requirements.lock /source/
RUN python3 -m venv /opt/installer && python3 -m venv --without-pip /opt/venv \
 && /opt/installer/bin/pip --python /opt/venv install --no-cache-dir --no-deps -r /source/requirements.lock

FROM dependencies AS code
COPY . /source/
RUN /opt/installer/bin/pip --python /opt/venv install --no-cache-dir --no-deps --prefix /opt/code /source \
 && mkdir -p /opt/code/bin \
 && printf '#!/bin/sh\nexec /opt/venv/bin/python -m pinwatch_renewal "$@"\n' > /opt/code/bin/renewal \
 && chmod 755 /opt/code/bin/renewal

# Two layers, so that a release which changes only code pushes and pulls only code.
FROM ${BASE_IMAGE}
COPY --from=dependencies /opt/venv /opt/venv
COPY --from=code /opt/code /opt/venv
ENV PATH=/opt/venv/bin:$PATH PYTHONUNBUFFERED=1 PYTHONDONTWRITEBYTECODE=1
USER 65532:65532
ENTRYPOINT ["python", "-m", "pinwatch_worker", "run"]
CMD ["pinwatch_renewal.app:app"]
