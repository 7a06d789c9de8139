#!/usr/bin/env bash
# The .deb: what it holds, and that it works where it is unpacked.
# shellcheck source=tests/system/lib.sh
source "$(dirname "$0")/lib.sh"

if [[ -n ${WEFT_SANITIZED:-} ]]; then
  echo "A sanitized program is not packaged."
  exit 0
fi

package=$(DEBEMAIL=${DEBEMAIL:-weft@example.org} "$project/scripts/package" "$build" .)
expect_status 0 lintian --fail-on error "$package"
dpkg-deb --raw-extract "$package" root
expect_no_text root/DEBIAN/postinst '^[^#]*(start|enable)'
expect_text root/DEBIAN/control '^Depends: .*libibumad3.*libsystemd0'
for file in lib/libweft-mad.a include/weft/weft.hpp share/weft/alerts.yml share/doc/weft/moving.md; do
  [[ -n $(find root/usr -path "*/${file#lib/}") ]] || die "the package lacks $file"
done

PATH=$scratch/root/usr/bin:/usr/bin:/usr/sbin
expect_status 0 weft sm --sim fat-tree:radix=4,pods=4 --once
expect_text out 'SUBNET UP'
expect_status 0 weft sim run fat-tree:radix=4,pods=4 -- bash -c 'ibstat; printenv LD_PRELOAD'
expect_text out 'State: Active'
expect_text out "^$scratch/root/usr/lib/.*libweft-shim.so"

for unit in weft.service weft@.service; do
  sed "s|=weft |=$scratch/root/usr/bin/weft |" root/lib/systemd/system/$unit >$unit
  MANPATH=root/usr/share/man expect_status 0 systemd-analyze verify ./${unit/@/@0x101}
  expect_no_text err 'weft.*service'
done
confinement() { sed -n '/^StateDirectoryMode/,$p' "$1"; }
expect_equal "$(confinement weft@.service)" "$(confinement weft.service)" "the two units' confinement"

MANWIDTH=200 expect_status 0 man --warnings -M root/usr/share/man weft-sm
expect_no_text err warning
weft sm --help | grep -oE -- '--[a-z][a-z_-]+' | while read -r flag; do expect_text out "$flag"; done

completions() {
  COMP_WORDS=(weft "$@") COMP_CWORD=$# COMPREPLY=()
  _weft
  echo "${COMPREPLY[*]}"
}
# shellcheck source=/dev/null
source root/usr/share/bash-completion/completions/weft
expect_equal "$(completions ro)" route "a command"
expect_equal "$(completions sim e)" exec "a command of a command"
expect_equal "$(completions sm -o --dry)" --dry-run "an option"
expect_equal "$(completions sm -F '')" "" "a value, which is left to bash"
