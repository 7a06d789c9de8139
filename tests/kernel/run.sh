#!/usr/bin/env bash
# Boots a real kernel with soft RoCE under QEMU, with no network, and runs the program given in it.
program=$(realpath "$1")
# shellcheck source=tests/system/lib.sh
source "$(dirname "$0")/../system/lib.sh"

"$project/scripts/fetch-kernel"
kernel=$project/build/peers/kernel

mkdir -p root/{bin,dev,proc,sys,tmp,etc/libibverbs.d}
cp -r "$kernel/modules" root/
cp "$program" root/bin/kernel_tests
tools=("$(command -v busybox)" "$(command -v ip)" "$(command -v rdma)")
cp "${tools[@]}" root/bin/
cp /etc/libibverbs.d/rxe.driver root/etc/libibverbs.d/
provider=$(echo /usr/lib/*/libibverbs/librxe-rdmav*.so)
{ ldd "$program" "${tools[@]}" "$provider" 2>/dev/null || true; } |
  grep -oE '/[^ ]+ \(' | tr -d ' (' | sort -u | xargs cp -L --parents -t root "$provider"

cat >root/init <<'INIT'
#!/bin/busybox sh
busybox mount -t proc proc /proc
busybox mount -t sysfs sysfs /sys
busybox mount -t devtmpfs devtmpfs /dev
for module in /modules/*; do busybox insmod "$module"; done
/bin/ip link set lo up
/bin/ip link add d0 type dummy
/bin/ip link set d0 up
/bin/ip address add fd00::1/64 dev d0 nodad
/bin/rdma link add rxe0 type rxe netdev d0
busybox uname -sr
kernel_tests --gtest_color=no
echo "exit status $?"
busybox poweroff -f
INIT
chmod +x root/init
(cd root && find . | cpio -o -H newc --quiet) >initramfs

# On a busy host the kernel would take its slow timer for a broken one, and panic.
timeout 400 qemu-system-x86_64 -accel tcg -smp 1 -m 1024 -nic none -display none -serial stdio \
  -no-reboot -kernel "$kernel/vmlinuz" -initrd initramfs \
  -append "console=ttyS0 quiet panic=-1 no_timer_check PATH=/bin" </dev/null | tr -d '\r' | tee console
expect_text console '^\[  PASSED  \] [1-9]'
expect_text console '^exit status 0$'
