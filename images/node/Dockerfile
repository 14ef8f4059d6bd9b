# gatecell/node: gatecell/python with Node.js and npm.
ARG BASE=gatecell/python
FROM $BASE

RUN export DEBIAN_FRONTEND=noninteractive \
    && apt-get update \
    && apt-get install --yes --no-install-recommends nodejs npm \
    && apt-get clean \
    && rm -rf /var/lib/apt/lists/*

# Otherwise each call would ask the registry for a newer npm, which no cell can keep.
ENV NPM_CONFIG_UPDATE_NOTIFIER=false
