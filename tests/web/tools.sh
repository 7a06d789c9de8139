# shellcheck shell=bash

# install_web_tools PROJECT: what package-lock.json names, unless it is there already.
install_web_tools() {
  [[ $1/node_modules/.package-lock.json -nt $1/package-lock.json ]] ||
    (cd "$1" && npm ci --ignore-scripts --no-audit --no-fund >&2)
}
