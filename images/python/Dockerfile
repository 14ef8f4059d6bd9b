# gatecell/python: Python, a shell and the programs that tools reach for first.
ARG BASE=debian:trixie-slim
FROM $BASE

# The root is read-only in a cell, so bytecode that is not compiled here is compiled on every call.
# A cell is thrown away after one call, so pip has no system to break.
# It cannot uninstall Debian's own packages, so it must not see them, and installs in front of them.
RUN export DEBIAN_FRONTEND=noninteractive \
    && apt-get update \
    && apt-get upgrade --yes \
    && apt-get install --yes --no-install-recommends \
        bash ca-certificates curl git make python-is-python3 python3 python3-pip python3-venv \
    && apt-get clean \
    && rm -rf /var/lib/apt/lists/* /usr/lib/python3*/EXTERNALLY-MANAGED \
    && rm -rf /usr/lib/python3/dist-packages/packaging-*-info /usr/lib/python3/dist-packages/wheel-*-info \
    && printf '[global]\ndisable-pip-version-check = true\nno-cache-dir = true\n' >/etc/pip.conf \
    && python3 -m compileall -q -j0 /usr/lib/python3*

ENV LANG=C.UTF-8
CMD ["python3"]
