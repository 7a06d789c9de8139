# shellcheck shell=bash
# What the SA's system tests share. Each fabric is served at ./sim.sock, in a folder of its own.
# shellcheck source=tests/system/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/lib.sh"
export WEFT_SIM_SOCKET=sim.sock

# start_fabric FOLDER FABRIC: enters the folder.
start_fabric() {
  mkdir "$scratch/$1"
  cd "$scratch/$1" || exit
  weft sim serve "$2" --socket sim.sock >sim.log 2>&1 &
  await_text sim.log ready
}

# start_weft OPTION...: leaves its process in $manager.
start_weft() {
  rm -f sm.log
  weft sim exec -- weft sm --state-dir state "$@" >sm.log 2>&1 &
  # shellcheck disable=SC2034
  manager=$!
  await_text sm.log 'SUBNET UP'
}

# on NODE COMMAND...
on() {
  weft sim exec --node "$1" -- "${@:2}"
}

build_sa_send() {
  cc -o "$scratch/sa_send" "$project/tests/system/sa_send.c" -libumad
}

# register NODE: a service, a subscription and an alias GUID.
register() {
  local guid lid
  guid=$(on "$1" ibstat -p | cut -c3-)
  lid=$(on "$1" ibstat | awk '/Base lid/ { printf "%04x", $3 }')
  on "$1" "$scratch/sa_send" 2 0x31 0x77 \
    "0000000000001234 fe80000000000000$guid ffff0000 ffffffff 0102030405060708090a0b0c0d0e0f10 6e6673"
  on "$1" "$scratch/sa_send" 2 0x03 0 \
    "00000000000000000000000000000000 ffff0000 00000101 ffff0081 00000012 00ffffff"
  on "$1" "$scratch/sa_send" 2 0x30 0x23 "${lid}0000 00000000 0000000000000000 00000000000a11a5"
} >/dev/null
