#!/usr/bin/env bash
# Writes dist/: an archive for each platform, images of the operator and faketf for each architecture, the
# Helm chart, the operator's install manifest, and their checksums. It needs no container engine and no Helm.
# VERSION, PLATFORMS, REGISTRY (what the images' names begin with) and IMAGE (the operator's image, as the manifest
# names it) override the defaults.
set -euo pipefail
cd "$(dirname "$0")/.."
export CGO_ENABLED=0

version=${VERSION:-$(git describe --tags --always --dirty)}
platforms=${PLATFORMS:-linux/amd64 linux/arm64 darwin/amd64 darwin/arm64}
prefix=${REGISTRY:+${REGISTRY%/}/}
tag=${version//[^[:alnum:]_.-]/_}
image=${IMAGE:-${prefix}tfjob-operator:$tag}
ldflags="-s -w -X main.version=$version -X $(go list -m)/operator/internal/app.version=$version"

rm -rf dist
for platform in $platforms; do
	os=${platform%/*} arch=${platform#*/}
	name=tfjoblab_${version}_${os}_$arch
	echo "Building $name"
	GOOS=$os GOARCH=$arch go build -trimpath -o "dist/$name/" -ldflags "$ldflags" ./cmd/...
	linux=dist/$name
	if [ "$os" != linux ]; then # On kind, these two run in Linux containers.
		linux+=/linux
		GOOS=linux GOARCH=$arch go build -trimpath -o "$linux/" -ldflags "$ldflags" ./cmd/faketf ./cmd/tfjob-operator
	fi
	cp -R LICENSE README.md CONTRIBUTING.md docs "dist/$name"
	tar -czf "dist/$name.tar.gz" -C dist "$name"
	for program in tfjob-operator faketf; do
		archive=dist/$program-image_${tag}_linux_$arch.tar
		[ -e "$archive" ] || go run ./conformance/internal/site/docker/image/write --name "$prefix$program:$tag" --out "$archive" "$linux/$program"
	done
	rm -r "dist/$name"
done

# Helm takes only a semantic version.
chart_version=${version#v}
[[ $chart_version =~ ^[0-9]+\.[0-9]+\.[0-9]+([-+]|$) ]] || chart_version=0.0.0-g${version//[^[:alnum:]]/-}
cp -RL operator/chart dist/tfjob-operator
cp LICENSE dist/tfjob-operator
sed "s|^version: .*|version: $chart_version|; s|^appVersion: .*|appVersion: \"$tag\"|" operator/chart/Chart.yaml >dist/tfjob-operator/Chart.yaml
sed "s|repository: tfjob-operator\$|repository: ${prefix}tfjob-operator|" operator/chart/values.yaml >dist/tfjob-operator/values.yaml
COPYFILE_DISABLE=1 tar -czf "dist/tfjob-operator-$chart_version.tgz" -C dist tfjob-operator
rm -r dist/tfjob-operator

go run sigs.k8s.io/kustomize/kustomize/v5@v5.8.2 build operator/deploy |
	sed "s|image: tfjob-operator\$|image: $image|" >dist/tfjob-operator.yaml

cd dist
checksums=$(shasum -a 256 -- *)
echo "$checksums" | tee checksums.txt
