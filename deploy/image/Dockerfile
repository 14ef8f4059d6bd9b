# The gatecell server, with every extra. deploy/image/build gathers the wheels that this installs.
ARG BASE=debian:trixie-slim

FROM $BASE AS system
RUN export DEBIAN_FRONTEND=noninteractive \
    && apt-get update \
    && apt-get upgrade --yes \
    && apt-get install --yes --no-install-recommends ca-certificates python3 \
    && apt-get clean \
    && rm -rf /var/lib/apt/lists/* \
    && find / -xdev -type f -perm /6000 -exec chmod a-s {} + \
    && useradd --uid 7411 --user-group --home-dir /var/lib/gatecell --shell /usr/sbin/nologin gatecell \
    && install --directory --owner gatecell --group gatecell --mode 700 /var/lib/gatecell

# pip stays behind in this stage. It compiles bytecode, which a read-only root could not keep later.
FROM system AS libraries
RUN apt-get update \
    && apt-get install --yes --no-install-recommends python3-pip \
    && python3 -m venv --without-pip /opt/gatecell
COPY libraries /wheels
RUN pip --python /opt/gatecell/bin/python install --no-index --no-deps /wheels/*.whl

FROM libraries AS package
COPY package /package
RUN pip --python /opt/gatecell/bin/python install --no-index --no-deps --root /staged /package/*.whl

FROM system
COPY --from=libraries /opt/gatecell /opt/gatecell
COPY --from=package /staged /
ENV PATH=/opt/gatecell/bin:$PATH \
    LANG=C.UTF-8 \
    GATECELL_CONFIG=/etc/gatecell/gatecell.yaml \
    GATECELL_STATE=/var/lib/gatecell/state
USER 7411:7411
WORKDIR /var/lib/gatecell
EXPOSE 7411 7412
ENTRYPOINT ["gatecell"]
CMD ["serve"]
