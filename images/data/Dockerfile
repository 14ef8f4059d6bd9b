# gatecell/data: gatecell/python with numpy, pandas and matplotlib.
ARG BASE=gatecell/python

# `gatecell images build` adds wheels/, fetched by the operator's own pip, so that no index
# setting or credential reaches the engine. Without that folder, pip downloads them here.
FROM $BASE AS install
COPY . /recipe
RUN if [ -d /recipe/wheels ]; then export PIP_NO_INDEX=1 PIP_FIND_LINKS=/recipe/wheels; fi \
    && pip install --root-user-action=ignore --only-binary=:all: --no-compile \
        --requirement /recipe/requirements.txt \
    && rm -rf /usr/local/lib/python3*/dist-packages/pandas/tests \
    && python3 /recipe/prepare_matplotlib.py \
    && python3 -m compileall -q -j0 /usr/local/lib

FROM $BASE
COPY --from=install /usr/local /usr/local
