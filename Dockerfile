FROM node:22-bookworm AS build
WORKDIR /build
COPY . .
RUN npm ci && npm pack && npm install --global --prefix /opt/source-recheck ./source-recheck-*.tgz

FROM node:22-bookworm-slim
# For the git provider.
RUN apt-get update && apt-get install -y --no-install-recommends git ca-certificates && rm -rf /var/lib/apt/lists/*
COPY --from=build /opt/source-recheck /opt/source-recheck
COPY deploy/source-recheck.yaml /etc/source-recheck/source-recheck.yaml
RUN install -d -o node -g node /data /sources
ENV PATH=/opt/source-recheck/bin:$PATH DATABASE=/data/recheck.db
USER node
WORKDIR /etc/source-recheck
VOLUME /data
EXPOSE 8787
HEALTHCHECK CMD ["node", "-e", "fetch('http://127.0.0.1:8787/readyz').then((reply) => process.exit(reply.ok ? 0 : 1))"]
ENTRYPOINT ["source-recheck"]
CMD ["serve"]
