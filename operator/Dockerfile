# The operator, with the commands that on-call needs. The build context is the repository's root.
ARG BASE_IMAGE=docker.io/library/python:3.15.1-slim-bookworm

FROM ${BASE_IMAGE} AS dependencies
COPY operator/requirements.lock /
RUN python3 -m venv /opt/installer && python3 -m venv --without-pip /opt/venv \
 && /opt/installer/bin/pip --python /opt/venv install --no-cache-dir --no-deps -r /requirements.lock

FROM dependencies AS code
COPY . /source/
RUN /opt/installer/bin/pip --python /opt/venv install --no-cache-dir --no-deps --prefix /opt/code /source

FROM ${BASE_IMAGE}
COPY --from=dependencies /opt/venv /opt/venv
COPY --from=code /opt/code /opt/venv
# kopf asks for the user's name, and this user has no entry in /etc/passwd.
ENV PATH=/opt/venv/bin:$PATH PYTHONUNBUFFERED=1 PYTHONDONTWRITEBYTECODE=1 USER=pinwatch
USER 65532:65532
WORKDIR /tmp
ENTRYPOINT ["pinwatch"]
CMD ["operator"]
