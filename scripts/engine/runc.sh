#!/bin/sh
# The engine's runtime. Docker 20.10 asks for every capability for a privileged container, which fails where
# the machine itself lacks CAP_SYS_RESOURCE. This asks for one less; a kind node does without it.
previous=
for argument; do
	case $previous in
	--bundle) file=$argument/config.json ;;
	--process) file=$argument ;;
	*) file= ;;
	esac
	[ -z "$file" ] || sed -i 's/,"CAP_SYS_RESOURCE"//g; s/"CAP_SYS_RESOURCE",\{0,1\}//g' "$file"
	previous=$argument
done
exec runc "$@"
