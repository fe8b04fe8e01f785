# From the root of the repository: docker build --file deploy/Dockerfile --tag aogrid:0.1.0 .
FROM rust:1.100-bookworm AS build
WORKDIR /src
COPY . .
RUN cargo build --release --locked --bin aogrid

FROM debian:bookworm-slim
COPY --from=build /src/target/release/aogrid /usr/local/bin/aogrid
RUN install --directory --owner=10001 --group=10001 /state
USER 10001:10001
ENTRYPOINT ["aogrid"]
