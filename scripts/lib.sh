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

# need_python makes a cached venv with the programs that check mrfs's tables, Parquet and
# Avro, and exports its interpreter as MRFS_PYTHON. One that is set already is kept.
need_python() {
  [[ -z ${MRFS_PYTHON:-} ]] || return 0
  local packages=(duckdb==2.0.1 pyarrow==27.0.0 fastavro==1.14.0 rapidgzip==0.16.2 cramjam==2.15.1 'backports.zstd==1.9.0; python_version < "3.14"') venv
  venv=${XDG_CACHE_HOME:-$HOME/.cache}/mrfs/python-$(cksum <<< "${packages[*]}" | cut -d' ' -f1)
  if [[ ! -e $venv/ready ]]; then
    # Debian leaves the venv module's installer out of python3, and has no command to find it by.
    /usr/bin/python3 -c 'import ensurepip' 2> /dev/null || need ensurepip:python3-venv
    echo "Installing ${packages[*]}" >&2
    if ! { /usr/bin/python3 -m venv --clear "$venv" && "$venv/bin/pip" install --quiet "${packages[@]}"; } >&2; then
      echo "Could not install ${packages[*]}; what needs them will say so." >&2
      return 0
    fi
    touch "$venv/ready"
  fi
  export MRFS_PYTHON=$venv/bin/python
}
