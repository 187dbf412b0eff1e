# Gets programs at a given version. Each function prints the folder to put on PATH.
tools=${TMPDIR:-/tmp}/source-recheck-ci-$EUID
mkdir -p "$tools"

# Takes a conda-forge package, such as nodejs=24.
conda_folder() {
  local home=$tools/${1/=/-}
  [ -d "$home/bin" ] || micromamba create -y -q --copy -p "$home" --override-channels -c conda-forge "$1" >&2 || return
  echo "$home/bin"
}

# Takes npm's major version.
npm_folder() {
  local home=$tools/npm-$1
  [ -d "$home/bin" ] || npm install --global --prefix "$home" --loglevel=error "npm@$1" >&2 || return
  echo "$home/bin"
}

# Runs two commands side by side, and fails if either does. The second one's output is held back until both have ended.
together() {
  local log first second
  log=$(mktemp)
  "$1" &
  first=$!
  "$2" >"$log" 2>&1 &
  second=$!
  local status=0
  wait "$first" || status=$?
  wait "$second" || status=$?
  cat "$log"
  rm "$log"
  return "$status"
}
