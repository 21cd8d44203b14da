#!/usr/bin/env bash
# Follows docs/operating.md word for word, on a fresh Debian with real systemd in an emulated
# machine that has no network. That one machine is both the head and gpu001.

# shellcheck source=tests/deploy/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"
enter_scratch
deb=$(package DEB "$build")
fresh_debian system

# The guide's installation finds its dependencies there already. The cloud kernel needs no initrd.
# shellcheck disable=SC2016  # The inner shell expands them.
within system sh -ec "$ADD_SUDO_USER"'
  apt-get -qq satisfy -y --no-install-recommends systemd-sysv "$0" "$1"
  cd /tmp
  apt-get -qq download $(apt-cache depends linux-image-cloud-amd64 | sed -n "s/ *Depends: //p")
  dpkg-deb --fsys-tarfile linux-image-*.deb | tar -xO --wildcards "./boot/vmlinuz-*" >/vmlinuz
  rm -r /tmp/* /var/lib/apt/lists/* /var/cache/apt/archives/*.deb' \
  "$(dpkg-deb --field "$deb" Depends)" "$(dpkg-deb --field "$deb" Recommends)" >log 2>&1 ||
  fail "$(tail log)"
cp "$deb" system/home/user
cp "$root/tests/deploy/operating_guest.sh" system/guest.sh
# shellcheck disable=SC2016  # These are Markdown's backquotes.
sed -n '/^```sh$/,/^```$/{/^```/!p}' "$root/docs/operating.md" >system/guide.sh
rm system/etc/resolv.conf
echo gpu001 >system/etc/hostname
echo '127.0.0.1 localhost head gpu001' >system/etc/hosts
cat >system/etc/systemd/system/guide.service <<'UNIT'
[Unit]
SuccessAction=poweroff-force
FailureAction=poweroff-force
[Service]
ExecStart=/bin/bash /guest.sh
StandardOutput=file:/dev/ttyS1
UNIT
mkfs.ext4 -q -d system disk 2G

timeout 40m qemu-system-x86_64 -nodefaults -display none -nic none -no-reboot -cpu Nehalem -m 2G \
  -drive file=disk,if=none,id=disk,format=raw,cache=unsafe -device nvme,drive=disk,serial=0 \
  -serial file:boot.log -serial file:guide.log -kernel system/vmlinuz \
  -append 'root=/dev/nvme0n1 rw console=ttyS0 panic=-1 systemd.unit=guide.service' || true
cat guide.log
grep -q '^the guide works' guide.log || fail "the guide stopped short"
