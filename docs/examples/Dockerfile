# From the top of a clone: docker build -f docs/examples/Dockerfile -t mcpgate .
FROM golang:1.26 AS build
WORKDIR /src
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -o bin/mcpgate ./cmd/mcpgate

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /src/bin/mcpgate /mcpgate
USER 65532:65532
ENTRYPOINT ["/mcpgate"]
CMD ["run", "--config", "/etc/mcpgate/mcpgate.yaml"]
