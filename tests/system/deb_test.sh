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
for file in lib/libweft-mad.a include/weft/weft.hpp share/weft/{alerts.yml,grafana.json} \
  share/doc/weft/moving.md; do
  [[ -n $(find root/usr -path "*/${file#lib/}") ]] || die "the package lacks $file"
done

# dpkg itself, on an empty root: a removal keeps an edited logrotate file, and a purge the state.
dpkg_here() {
  expect_status 0 dpkg --root "$scratch/machine" --log "$scratch/dpkg.log" \
    --force-not-root,script-chrootless,depends,bad-path "$@"
}
wanted=machine/etc/systemd/system/multi-user.target.wants
mkdir -p machine/var/lib/{dpkg,weft,weft-monitor} $wanted
dpkg_here --install "$package"
cmp "$project/packaging/logrotate" machine/etc/logrotate.d/weft
expect_equal "$(ls $wanted)" "" "units enabled by the installation"
touch $wanted/{weft,weft@0x101,weft-monitor,other}.service machine/var/lib/weft{,-monitor}/kept
echo '# edited' >>machine/etc/logrotate.d/weft
dpkg_here --remove weft
expect_text machine/etc/logrotate.d/weft edited
dpkg_here --purge weft
[[ ! -e machine/etc/logrotate.d/weft ]] || die "a purge left the logrotate file"
expect_equal "$(ls $wanted)" other.service "units enabled after a purge"
ls machine/var/lib/weft{,-monitor}/kept >/dev/null
expect_text root/DEBIAN/prerm 'stop .*weft-monitor\.service'

PATH=$scratch/root/usr/bin:/usr/bin:/usr/sbin
expect_status 0 weft sm --sim fat-tree:radix=4,pods=4 --once
expect_text out 'SUBNET UP'
expect_status 0 weft sim run fat-tree:radix=4,pods=4 -- bash -c 'ibstat; printenv LD_PRELOAD'
expect_text out 'State: Active'
expect_text out "^$scratch/root/usr/lib/.*libweft-shim.so"

for unit in weft.service weft@.service weft-monitor.service; do
  sed "s|=weft |=$scratch/root/usr/bin/weft |" root/lib/systemd/system/$unit >$unit
  MANPATH=root/usr/share/man expect_status 0 systemd-analyze verify ./${unit/@/@0x101}
  expect_no_text err 'weft.*service'
done
confinement() { sed -n '/^#/d; /^StateDirectoryMode/,$p' "$1"; }
for unit in weft@.service weft-monitor.service; do
  expect_equal "$(confinement $unit)" "$(confinement weft.service)" "the confinement of $unit"
done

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
