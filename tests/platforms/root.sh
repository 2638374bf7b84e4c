# shellcheck shell=bash
# Makes a fresh Debian root from the mirror that this machine uses. Source this file from the checkout's top folder.

source scripts/common.sh

debian_mirror() {
  # shellcheck disable=SC2016  # apt expands it
  apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | sed -n 1p
}

own_release() {
  sed -n 's/^VERSION_CODENAME=//p' /etc/os-release
}

# make_root SUITE: makes a root with debootstrap's smallest variant, and sets $root to it. It is removed at exit.
make_root() {
  ((EUID == 0)) || { echo "$0 needs root" >&2 && exit 2; }
  install_packages platforms
  root=$(mktemp -d /var/tmp/scorewatch-root.XXXXXX)
  trap 'rm -rf --one-file-system "$root"' EXIT
  chmod 755 "$root"
  debootstrap --variant=minbase "$1" "$root" "$(debian_mirror)" >/dev/null
  cp /etc/hosts "$root/etc/"
  # This keeps packages from starting their services in the new root.
  printf '#!/bin/sh\nexit 101\n' >"$root/usr/sbin/policy-rc.d"
  chmod +x "$root/usr/sbin/policy-rc.d"
}

# in_root SCRIPT: runs the script in the root. Its mounts and processes end with it. A chroot would not do, because a
# process that enters a mount namespace leaves its chroot.
in_root() {
  # shellcheck disable=SC2016  # the inner shell expands them
  unshare --mount --pid --fork --kill-child bash -ec '
    mount --bind "$0" "$0" && cd "$0"
    mount -t proc proc proc && mount --rbind /sys sys && mount --rbind /dev dev
    pivot_root . mnt && cd / && /usr/bin/umount -l /mnt
    exec /usr/bin/env -i HOME=/root PATH=/usr/sbin:/usr/bin DEBIAN_FRONTEND=noninteractive bash -exc "$1"' "$root" "$1"
}

# Clones the committed tree into /root/scorewatch in the root.
clone_into_root() {
  git clone -q "file://$PWD" "$root/root/scorewatch"
}
