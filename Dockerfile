FROM rust:1.95-trixie AS build
WORKDIR /src
COPY . .
RUN cargo build --locked --release --package allot-daemon

FROM debian:trixie-slim
RUN useradd --uid 10001 --user-group --no-create-home --shell /usr/sbin/nologin allot \
    && install -d -o allot -g allot /var/lib/allot
COPY --from=build /src/target/release/allot /src/target/release/allot-kubernetes /usr/local/bin/
# A folder below the volume's root, which belongs to root wherever a cluster mounts one.
ENV ALLOT_STATE_DIR=/var/lib/allot/state
USER 10001:10001
EXPOSE 8088
ENTRYPOINT ["allot"]
CMD ["serve", "--config", "/etc/allot/allot.yaml"]
