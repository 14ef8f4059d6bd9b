# gatecell/guest: the interpreter that runs the guest in an image with no Python of its own.
# No cell starts from this image. Its one folder is copied into others.
ARG BASE=gatecell/python

FROM $BASE AS relocate
RUN export DEBIAN_FRONTEND=noninteractive \
    && apt-get update \
    && apt-get install --yes --no-install-recommends patchelf
COPY relocate.py /
RUN python3 /relocate.py /.gatecell/python

FROM scratch
COPY --from=relocate /.gatecell /.gatecell
