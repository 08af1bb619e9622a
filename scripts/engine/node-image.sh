#!/usr/bin/env bash
# Builds a kind node image from Debian's and conda-forge's packages alone.
# usage: node-image.sh KUBERNETES-VERSION IMAGE WORK-FOLDER RECIPE-CHECKSUM
set -euo pipefail

version=$1 image=$2 work=$3 recipe=$4
here=$(cd "$(dirname "$0")" && pwd)
root=$work/root bin=$work/conda/bin
mkdir -p "$work"

echo "Installing Kubernetes $version, etcd and CoreDNS"
[ -x "$bin/kubeadm" ] || micromamba create -q -y -p "$work/conda" --override-channels -c conda-forge \
	"kubernetes=$version" etcd=3.4.16 coredns=1.8.4

if [ ! -d "$root" ]; then
	echo 'Making the root file system'
	sources=/etc/apt/sources.list.d/debian.sources
	[ -f $sources ] || sources=/etc/apt/sources.list
	rm -rf "$root.new"
	unshare --mount mmdebstrap --quiet --mode=root --variant=essential --skip=chroot/mount \
		--include=containerd,runc,containernetworking-plugins,iptables,tini,busybox-static,iproute2,conntrack,mount,procps \
		--dpkgopt='path-exclude=/usr/share/'{doc,man,locale,info}'/*' \
		bookworm "$root.new" $sources
	rm -f "$root.new/etc/resolv.conf"
	mv "$root.new" "$root"
fi

# Each of kubeadm's images is made under the name that it expects, so that nothing is pulled.
echo 'Making the images of the control plane'
mapfile -t names < <("$bin/kubeadm" config images list --kubernetes-version "v$version")
for name in "${names[@]}"; do
	program=${name##*/} && program=${program%%:*}
	tree=$work/tree
	rm -rf "$tree" && mkdir -p "$tree"/usr/{local/bin,sbin,lib}
	changes=(--change 'ENV PATH=/usr/local/bin:/usr/sbin')
	if [ "$program" != pause ]; then
		cp -L "$bin/$program" "$tree/usr/local/bin/"
		# conda-forge's builds name the ELF loader, though they use no library.
		(cd "$root" && cp -L --parents lib*/ld-linux*.so.* "$tree")
	fi
	case $program in
	pause)
		cp "$root/bin/busybox" "$tree/"
		changes+=(--change 'ENTRYPOINT ["/busybox", "sleep", "2147483647"]')
		sandbox=$name
		;;
	coredns) # kubeadm's Corefile is for a newer CoreDNS, and forwards to a resolver that is not there.
		cp "$root/bin/busybox" "$here/Corefile" "$tree/"
		changes+=(--change 'ENTRYPOINT ["/busybox", "sh", "-c", "exec coredns -conf /Corefile"]')
		;;
	kube-proxy)
		cp -a "$root"/usr/lib/*-linux-gnu "$tree/usr/lib/"
		rm -rf "$tree"/usr/lib/*/{gconv,perl-base}
		cp "$root"/usr/sbin/{xtables-nft-multi,conntrack} "$tree/usr/sbin/"
		for link in ip{,6}tables{,-save,-restore}; do ln -s xtables-nft-multi "$tree/usr/sbin/$link"; done
		;;
	esac
	tar -C "$tree" -c . | docker import "${changes[@]}" - "$name" >/dev/null
done

echo "Making $image"
cp -R "$here/node/." "$root/"
sed -i "s|@SANDBOX@|$sandbox|" "$root/etc/containerd/config.toml"
cp -L "$bin"/{kubeadm,kubelet,kubectl} "$root/usr/local/bin/"
echo "v$version" >"$root/kind/version"
docker save --output "$root/kind/images.tar" "${names[@]}"
docker image rm "${names[@]}" >/dev/null
tar -C "$root" -c . | docker import --change 'ENV PATH=/usr/local/bin:/usr/sbin:/usr/bin' \
	--change "LABEL recipe=$recipe" --change 'ENTRYPOINT ["tini", "--", "entrypoint"]' - "$image" >/dev/null
rm -rf "$work"
