# shellcheck shell=bash
# What the scripts that run inside a booted root share.
set -Eeuo pipefail
trap 'echo "FAILED at line $LINENO: $BASH_COMMAND"; journalctl -n 60 --no-pager' ERR

await() {
  for _ in {1..600}; do
    if "$@" >/dev/null 2>&1; then return; fi
    sleep 0.1
  done
  return 1
}
pid_of() { systemctl show --value -p MainPID "$1"; }
runs_new_program() { [[ $(readlink "/proc/$(pid_of "$1")/exe") == "/usr/bin/$1" ]]; }

# Follows docs/how-to/set-up-a-cluster.md, for one node.
start_cluster() {
  mkdir /etc/scorewatch
  score keygen /etc/scorewatch/cluster.key
  cat >/etc/scorewatch/cluster.toml <<END
[cluster]
key_file = "cluster.key"
[watch]
address = "127.0.0.1"
timeout = "20s"
[[node]]
name = "$(uname -n)"
address = "127.0.0.1"
slots = 2
END
  systemctl enable --now scwatch scored scbcast
}
