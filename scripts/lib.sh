# shellcheck shell=bash
# Shared by the scripts beside it.

# need COMMAND:PACKAGE... installs the Debian package of each missing command, as
# root or through sudo. Where it cannot, it names them and goes on.
need() {
  local pair missing=() as_root=()
  for pair; do
    PATH=$PATH:/usr/sbin command -v "${pair%%:*}" > /dev/null || missing+=("${pair#*:}")
  done
  ((${#missing[@]} > 0)) || return 0
  [[ $EUID == 0 ]] || as_root=(sudo)
  echo "Installing ${missing[*]}" >&2
  if ! { "${as_root[@]}" apt-get update -qq &&
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${missing[@]}"; } > /dev/null; then
    echo "Could not install ${missing[*]}; what needs them will say so." >&2
  fi
}
