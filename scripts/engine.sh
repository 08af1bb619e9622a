#!/usr/bin/env bash
# A Docker engine and a kind node image for a Debian 12 machine that can reach no image registry. See docs/clusters.md.
# The engine has a network namespace of its own with no route out, so the host's network stays as it is.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
state=${XDG_CACHE_HOME:-$HOME/.cache}/tfjoblab/engine-v1
kubernetes=1.34.3
export DOCKER_HOST=unix://$state/docker.sock
export TFJOBLAB_NODE_IMAGE=localhost/tfjoblab/node:v$kubernetes
unset DOCKER_CONTEXT DOCKER_TLS_VERIFY

die() {
	echo "engine.sh: $*" >&2
	exit 2
}

# Prints the engine's pid. The file alone could name a stranger after a crash.
engine_pid() {
	local pid
	pid=$(cat "$state/dockerd.pid" 2>/dev/null) && grep -qsF -- "$state/dockerd.pid" "/proc/$pid/cmdline" && echo "$pid"
}

start() {
	echo '{}' >"$state/daemon.json"
	rm -f "$state/dockerd.pid"
	cp "$here/engine/runc.sh" "$state/" # The engine may outlive this checkout.
	setsid unshare --net sh -c 'ip link set lo up && exec "$@"' sh \
		dockerd --config-file "$state/daemon.json" --host "$DOCKER_HOST" --pidfile "$state/dockerd.pid" \
		--data-root "$state/data" --exec-root "$state/run" --dns 127.0.0.1 \
		--add-runtime "tfjoblab=$state/runc.sh" --default-runtime tfjoblab \
		</dev/null >"$state/dockerd.log" 2>&1 &
	for _ in $(seq 120); do
		docker version >/dev/null 2>&1 && return
		kill -0 $! 2>/dev/null || break
		sleep 0.5
	done
	tail "$state/dockerd.log" >&2
	die "the engine did not start; its log is $state/dockerd.log"
}

up() {
	[ "$(id -u)" = 0 ] || die 'the engine needs root'
	for program in dockerd docker mmdebstrap ip; do
		command -v $program >/dev/null || die "$program is missing: apt-get install docker.io mmdebstrap iproute2"
	done
	mkdir -p "$state"
	engine_pid >/dev/null || start
	# An image that was made from other files is made again.
	recipe=$(cd "$here/engine" && find . -type f | LC_ALL=C sort | xargs cat | sha256sum | cut -c1-12)
	if [ "$(docker image inspect --format '{{.Config.Labels.recipe}}' "$TFJOBLAB_NODE_IMAGE" 2>/dev/null)" != "$recipe" ]; then
		command -v micromamba >/dev/null || die 'micromamba is missing; it installs Kubernetes from conda-forge'
		"$here/engine/node-image.sh" "$kubernetes" "$TFJOBLAB_NODE_IMAGE" "$state/build" "$recipe"
	fi
	echo "The engine is up and holds $TFJOBLAB_NODE_IMAGE. Use it with: $0 run COMMAND"
}

# Published ports exist only in the engine's namespace, so the command joins it.
run() {
	local pid
	pid=$(engine_pid) || die "the engine is not running: $0 up"
	exec nsenter --target "$pid" --net -- "$@"
}

down() {
	local pid
	pid=$(engine_pid) || { echo 'The engine is not running.' && return; }
	docker ps --all --quiet | xargs --no-run-if-empty docker rm --force --volumes >/dev/null
	kill "$pid"
	for _ in $(seq 120); do
		engine_pid >/dev/null || { echo "The engine is down. Its images stay in $state." && return; }
		sleep 0.5
	done
	die "process $pid has not ended"
}

case ${1:-}:$# in
up:1 | down:1) "$1" ;;
run:[2-9] | run:[1-9][0-9]*) "$@" ;;
*) die 'usage: engine.sh up | run COMMAND... | down' ;;
esac
