# shellcheck shell=bash
# Boots systemd in a fresh root that has no network. Source this file from the checkout's top folder.

source tests/platforms/root.sh

# make_bootable_root PACKAGE: makes a root with systemd and this .deb installed, and sets $root and $cgroup.
make_bootable_root() {
  make_root "$(own_release)"
  cp "$1" "$root/root/scorewatch.deb"
  cp tests/platforms/{booted.sh,under-systemd,at-boot,under-upgrade} "$root/root/"
  in_root 'apt-get -qq update
    apt-get -qq install --no-install-recommends systemd libpam-systemd dbus needrestart procps /root/scorewatch.deb >/dev/null
    rm /usr/sbin/policy-rc.d'
  cgroup=$(findmnt -nft cgroup2 -o TARGET)$(sed -n 's/^0:://p' /proc/self/cgroup)/${root##*/}
  trap 'remove_cgroup; rm -rf --one-file-system "$root"' EXIT
}

remove_cgroup() { [[ ! -d $cgroup ]] || find "$cgroup" -depth -type d -exec rmdir {} +; }

# boot SCRIPT: boots the root, runs the script, and shuts down.
boot() {
  printf '%s\n' '[Unit]' Wants=multi-user.target After=multi-user.target {Success,Failure}Action=exit \
    '[Service]' "ExecStart=/root/$1" StandardOutput=truncate:/root/log >"$root/etc/systemd/system/check.service"
  cat /proc/sys/kernel/random/uuid >"$root/root/boot-id"
  remove_cgroup
  mkdir "$cgroup"
  local status=0
  (
    echo "$BASHPID" >"$cgroup/cgroup.procs"
    # As in a container, this systemd sees only its own cgroups and a few devices, and cannot change the kernel's
    # settings.
    # shellcheck disable=SC2016  # the inner shell expands them
    exec timeout -s KILL 5m unshare --mount --pid --net --uts --ipc --cgroup --fork --kill-child bash -ec '
      mount --bind "$0" "$0" && cd "$0"
      mount -t proc proc proc && mount --bind -o ro proc/sys proc/sys
      mount --bind root/boot-id proc/sys/kernel/random/boot_id
      mount -t sysfs -o ro sysfs sys && mount -t cgroup2 cgroup2 sys/fs/cgroup
      mount -t tmpfs tmpfs dev && cp -a /dev/{null,zero,full,random,urandom} dev/
      pivot_root . mnt && cd / && /usr/bin/umount -l /mnt
      exec /usr/bin/env -i container=other /usr/bin/setpriv --bounding-set=-sys_module,-sys_time,-sys_boot,-sys_rawio \
        /lib/systemd/systemd --unit=check.service' "$root"
  ) || status=$?
  cat "$root/root/log"
  return "$status"
}
