FROM node:22-bookworm-slim AS build
WORKDIR /build
COPY . .
# Both installs follow the lock file. What is optional is for the adapters and for Node 20.
RUN npm ci --ignore-scripts && npm run build && npm ci --ignore-scripts --omit=dev --omit=optional
RUN mkdir -p image/bin && mv package.json LICENSE dist node_modules image \
  && ln -s ../dist/src/cli/main.js image/bin/source-recheck \
  && ln -s ../dist/migrate/main.js image/bin/storage-migrate \
  && chmod +x image/bin/*

FROM node:22-bookworm-slim
# For the git provider.
RUN apt-get update && apt-get install -y --no-install-recommends git ca-certificates && rm -rf /var/lib/apt/lists/*
COPY --from=build /build/image /opt/source-recheck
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
