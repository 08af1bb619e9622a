#!/usr/bin/env bash
# Tries both ways to install, as a user with no checkout would: from the archive in dist/ (run
# `make dist` first), and by `go install` of the last commit. Arguments go to `tfjoblab certify`.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
module=$(cd "$checkout" && go list -m)
work=$(mktemp -d)
trap 'chmod -R u+w "$work" && rm -rf "$work"' EXIT
mkdir "$work"/{archive,installed,home}
[ $# -gt 0 ] || set -- --focus ps-outlives-job,suspend-with-ttl

die() {
	echo "try-install.sh: $*" >&2
	exit 1
}

[ -f "$checkout/dist/checksums.txt" ] || die 'there is no archive to try; run: make dist'
(cd "$checkout/dist" && shasum -a 256 --check --quiet checksums.txt)
archive=$(echo "$checkout"/dist/tfjoblab_*_"$(go env GOOS)_$(go env GOARCH)".tar.gz)
tar -xzf "$archive" -C "$work/archive" --strip-components 1
version=$(basename "$archive" | cut -d_ -f2)
for program in tfjoblab tfjob-operator faketf; do
	"$work/archive/$program" --version | grep -F "$version"
done

# Git fetches the module's URL from the checkout.
export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0="url.file://$checkout.insteadOf" GIT_CONFIG_VALUE_0="https://$module" GOPRIVATE=$module
unset CGO_ENABLED
GOBIN=$work/installed go install "$module/cmd/tfjoblab@$(git -C "$checkout" rev-parse HEAD)"
"$work/installed/tfjoblab" --version
go version -m "$work/installed/tfjoblab" | grep -F CGO_ENABLED=1 ||
	die 'go install gave a static binary, and most users get a dynamic one; install a C compiler, and run: go env -u CGO_ENABLED'

# Kind needs static programs, so the installed tfjoblab must build its own. The doctor is given no engine, and so exits with 1.
go_cache=$(go env GOCACHE)
for way in archive installed; do
	DOCKER_HOST=unix://$work/no-engine XDG_CACHE_HOME=$work/cache GOCACHE=$go_cache "$work/$way/tfjoblab" doctor --cluster kind >"$work/checks" || true
	if [ "$(grep -cE '^ok +(faketf|target) ' "$work/checks")" != 2 ]; then
		cat "$work/checks"
		die "the $way tfjoblab has no programs to make images of"
	fi
done
built=$(echo "$work"/cache/tfjoblab/linux-v1/*)
for program in tfjob-operator faketf; do
	"$built/$program" --version | grep -F "${built##*/}"
done

as_user=()
if [ "$(id -u)" = 0 ]; then
	chown -R nobody "$work"
	as_user=(setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups)
fi
for way in archive installed; do
	echo "== $way"
	"${as_user[@]}" mkdir "$work/empty-$way"
	(cd "$work/empty-$way" && "${as_user[@]}" env -u XDG_CACHE_HOME -u KUBEBUILDER_ASSETS HOME="$work/home" "$work/$way/tfjoblab" certify "$@")
done
