# Debian 12, with the Node that the console's build needs.
FROM node:22-bookworm-slim AS build
WORKDIR /src
COPY . .
RUN scripts/package

FROM debian:12-slim
# ssh refuses to run under a uid that has no name, and libnss-unknown gives any uid one.
# tini reaps the helpers of a git that was killed. The slim image would drop the notices.
RUN --mount=type=bind,from=build,source=/src/build/packages,target=/packages \
    groupadd --gid 65532 drover && \
    useradd --uid 65532 --gid 65532 --create-home drover && \
    apt-get update && \
    DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
      -o 'Dpkg::Options::=--path-include=/usr/share/doc/drover*' \
      /packages/drover_*.deb libnss-unknown openssh-client tini && \
    rm -rf /var/lib/apt/lists/* && \
    install -d -m 1777 /var/cache/drover
ENV XDG_CACHE_HOME=/var/cache
USER 65532:65532
EXPOSE 8080 8082
ENTRYPOINT ["tini", "--", "drover"]
CMD ["--help"]
