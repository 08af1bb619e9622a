# Build from the repository's root: docker build -f operator/Dockerfile -t tfjob-operator .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
COPY cmd/tfjob-operator cmd/tfjob-operator
COPY operator operator
ARG TARGETARCH
ARG VERSION=devel
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    CGO_ENABLED=0 GOOS=linux GOARCH=$TARGETARCH go build -trimpath \
    -ldflags "-s -w -X github.com/tfjoblab/tfjoblab/operator/internal/app.version=$VERSION" \
    -o /tfjob-operator ./cmd/tfjob-operator

FROM scratch
COPY --from=build /tfjob-operator /tfjob-operator
USER 65532:65532
ENTRYPOINT ["/tfjob-operator"]
