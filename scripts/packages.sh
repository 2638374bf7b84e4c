# shellcheck shell=bash
# The packages that Scorewatch needs on Debian 12 and Ubuntu 24.04. Source this, then call install_packages.

BUILD_PACKAGES=(g++ cmake ninja-build ccache pkg-config libprotobuf-dev protobuf-compiler libevent-dev
  libssl-dev libsqlite3-dev libtomlplusplus-dev libcli11-dev libfmt-dev nlohmann-json3-dev libexpected-dev
  libmnl-dev libibverbs-dev librdmacm-dev ibverbs-providers libibnetdisc-dev libibmad-dev libibumad-dev
  libyaml-cpp-dev libre2-dev libncurses-dev libpmix-dev libzstd-dev libelf-dev libutf8proc-dev libsystemd-dev
  libpopt-dev libxxhash-dev libgit2-dev libhwloc-dev libcurl4-openssl-dev libdw-dev)
# Boost must be 1.81 or later, and Debian 12's default is 1.74.
if grep -qs '^12\.' /etc/debian_version; then
  BUILD_PACKAGES+=(libboost1.81-dev libboost-log1.81-dev)
  # Version 22 skips system headers, which makes it several times faster.
  : "${CLANG_TIDY:=clang-tidy-22}"
else
  BUILD_PACKAGES+=(libboost-dev libboost-log-dev)
  : "${CLANG_TIDY:=clang-tidy-19}"
fi
TEST_PACKAGES=(libgtest-dev libgmock-dev iproute2 nftables util-linux procps mpich libmpich-dev ibsim-utils opensm
  infiniband-diags netplan.io graphviz tmux systemd curl libopenmpi-dev python3-mpi4py e2fsprogs mount
  man-db openssh-server dbus-daemon dbus-system-bus-common rsync)
# For what scripts/container-engines unpacks, and the tests' image. gnupg brings what Podman's libgpgme needs.
TEST_PACKAGES+=(libdevmapper1.02.1 libseccomp2 gnupg busybox-static)
# For the lab's guests, which run this machine's programs, and so are x86-64 only.
if [[ $(uname -m) == x86_64 ]]; then
  TEST_PACKAGES+=(qemu-system-x86 kmod cpio xz-utils zstd iputils-ping)
fi
# hwloc and hwloc-nox have the same tools, and exclude each other.
command -v hwloc-annotate >/dev/null || TEST_PACKAGES+=(hwloc-nox)

# On a machine that belongs to a Slurm cluster, these could replace or hide that cluster's own version.
if [[ ${CI:-} == true ]] || ! command -v srun >/dev/null; then
  TEST_PACKAGES+=(slurmd slurmctld slurm-client munge)
fi
# Not every distribution has these. Without one, its tests skip.
OPTIONAL_TEST_PACKAGES=(chromium python3-torch)
LINT_PACKAGES=(clang-format-19 "$CLANG_TIDY" shellcheck pyflakes3 mypy eslint node-typescript git)
# llvm-19 has the symbolizer, which puts names in a stack trace.
FUZZ_PACKAGES=(clang-19 libclang-rt-19-dev llvm-19)
# These find the libraries that the .deb depends on.
DEB_PACKAGES=(dpkg-dev file)

is_installed() {
  dpkg-query --show --showformat='${db:Status-Status}\n' "$1" 2>/dev/null | grep -x installed >/dev/null
}

is_available() {
  LC_ALL=C apt-cache policy "$1" | grep 'Candidate: [0-9]' >/dev/null
}

# A fresh container has none, and then every package looks unavailable.
has_package_lists() {
  [[ -n $(apt-get indextargets 'Created-By: Packages') ]]
}

NO_SERVICES=$(realpath "$(dirname "${BASH_SOURCE[0]}")/no-services")

# No package may start or enable a service: opensm, for one, would take over the machine's live fabric. Nor may
# needrestart restart one.
run_apt() {
  local sudo=()
  ((EUID == 0)) || sudo=(sudo)
  if [[ $NO_SERVICES == *:* ]] || ! "${sudo[@]}" "$NO_SERVICES/invoke-rc.d" any start; then
    echo "Root cannot run the programs in $NO_SERVICES, which keep new packages from starting services." \
      "Move the checkout to a local disk, and to a path without a colon." >&2
    return 1
  fi
  # Never remove anything: where Boost 1.74 is installed, 1.81 would silently replace it.
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive NEEDRESTART_MODE=l apt-get -q -y -o DPkg::Lock::Timeout=120 \
    -o "DPkg::Path=$NO_SERVICES:/usr/sbin:/usr/bin:/sbin:/bin" \
    -o APT::Get::Remove=false -o APT::Install-Recommends=false "$@" >&2
}

# Installing Open MPI would make it the system's mpicc and mpirun, in place of the one that is there.
keep_default_mpi() {
  local sudo=() name current
  ((EUID == 0)) || sudo=(sudo)
  for name in mpi mpirun "mpi-$(uname -m)-linux-gnu"; do
    current=$(readlink "/etc/alternatives/$name") || continue
    "${sudo[@]}" update-alternatives --quiet --set "$name" "$current" || true
  done
}

# install_packages PURPOSE...: installs what is missing for build, test, lint, fuzz, package or platforms.
# Each includes build.
install_packages() {
  local required=("${BUILD_PACKAGES[@]}") optional=() missing=() extras=() package
  if [[ " $* " == *" test "* ]]; then
    required+=("${TEST_PACKAGES[@]}")
    optional+=("${OPTIONAL_TEST_PACKAGES[@]}")
  fi
  if [[ " $* " == *" lint "* ]]; then required+=("${LINT_PACKAGES[@]}"); fi
  if [[ " $* " == *" fuzz "* ]]; then required+=("${FUZZ_PACKAGES[@]}"); fi
  if [[ " $* " == *" package "* ]]; then required+=("${DEB_PACKAGES[@]}"); fi
  if [[ " $* " == *" platforms "* ]]; then required+=(debootstrap git); fi

  if ! command -v apt-get >/dev/null; then
    echo "This system has no apt, so nothing is installed for you. If the build fails, install your" \
      "distribution's equivalents of these, with Boost 1.81 or later: ${required[*]}" >&2
    return 0
  fi

  for package in "${required[@]}"; do
    is_installed "$package" || missing+=("$package")
  done
  for package in "${optional[@]}"; do
    if is_installed "$package"; then continue; fi
    if is_available "$package" || ! has_package_lists; then extras+=("$package"); fi
  done
  ((${#missing[@]} + ${#extras[@]} > 0)) || return 0

  if ((EUID != 0)) && ! command -v sudo >/dev/null; then
    echo "Packages are missing, and there is no sudo. As root, run: apt-get install ${missing[*]} ${extras[*]}" >&2
    return $((${#missing[@]} > 0))
  fi
  echo "Installing ${missing[*]} ${extras[*]}" >&2
  if [[ " ${missing[*]} " == *" libopenmpi-dev "* ]]; then keep_default_mpi; fi
  # One unreachable source fails the update, though the others may have all that we need.
  run_apt update || echo "apt-get update failed; going on with the package lists at hand." >&2
  if ((${#missing[@]} > 0)) && ! run_apt install "${missing[@]}"; then
    echo "Could not install ${missing[*]}. Debian 12 and Ubuntu 24.04 have them all." \
      "If they would replace other packages, run apt-get install yourself, and see which." >&2
    return 1
  fi
  for package in "${extras[@]}"; do
    run_apt install "$package" || echo "Without $package, its tests will skip." >&2
  done
}
