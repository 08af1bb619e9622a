#!/usr/bin/env bash
# Writes dist/: an archive for each platform, the operator's install manifest, and their checksums.
# VERSION, PLATFORMS and IMAGE (the operator's image, as the manifest names it) override the defaults.
set -euo pipefail
cd "$(dirname "$0")/.."

version=${VERSION:-$(git describe --tags --always --dirty)}
platforms=${PLATFORMS:-linux/amd64 linux/arm64 darwin/amd64 darwin/arm64}
image=${IMAGE:-tfjob-operator:$version}
ldflags="-s -w -X main.version=$version -X $(go list -m)/operator/internal/app.version=$version"

rm -rf dist
for platform in $platforms; do
	name=tfjoblab_${version}_${platform/\//_}
	echo "Building $name"
	CGO_ENABLED=0 GOOS=${platform%/*} GOARCH=${platform#*/} go build -trimpath -o "dist/$name/" -ldflags "$ldflags" ./cmd/...
	# On kind, these two run in Linux containers.
	[ "${platform%/*}" = linux ] || CGO_ENABLED=0 GOOS=linux GOARCH=${platform#*/} go build -trimpath -o "dist/$name/linux/" \
		-ldflags "$ldflags" ./cmd/faketf ./cmd/tfjob-operator
	cp LICENSE README.md "dist/$name"
	tar -czf "dist/$name.tar.gz" -C dist "$name"
	rm -r "dist/$name"
done

go run sigs.k8s.io/kustomize/kustomize/v5@v5.8.2 build operator/deploy |
	sed "s|image: tfjob-operator\$|image: $image|" >dist/tfjob-operator.yaml

cd dist
checksums=$(shasum -a 256 -- *)
echo "$checksums" | tee checksums.txt
