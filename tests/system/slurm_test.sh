#!/usr/bin/env bash
# The files of `weft slurm`, read by Slurm's own parser: what it understands must be the fabric.
# shellcheck source=tests/system/ops_lib.sh
source "$(dirname "$0")/ops_lib.sh"

plugins=$(compgen -G "$project/build/peers/usr/lib/*/slurm-wlm") || die "run scripts/setup test"
cc -o slurm_read "$project/tests/system/slurm_read.c" -L"$plugins" -lslurmfull -Wl,-rpath,"$plugins"
export SLURM_CONF=$scratch/slurm.conf LC_ALL=C

# ./adapters describes a fabric, by lines of "HOST ADAPTER LEAF".

# write_fabric: every leaf has a cable to each of two spines.
write_fabric() {
  awk '
    function cable(a, a_port, b, b_port) {
      ports[a] = ports[a] sprintf("[%d] \"%s\"[%d]\n", a_port, b, b_port)
      ports[b] = ports[b] sprintf("[%d] \"%s\"[%d]\n", b_port, a, a_port)
    }
    function add(kind, id, description) {
      order[++nodes] = id
      heads[id] = sprintf("%s \"%s\" # \"%s\"\n", kind, id, description)
    }
    BEGIN { for (i = 1; i <= 2; ++i) add("Switch 40", "spine" i, "MF0;spine" i ":MQM8700/U1") }
    !($3 in heads) {
      add("Switch 40", $3, "MF0;" $3 ":MQM8700/U1")
      cable($3, 39, "spine1", ++leaves)
      cable($3, 40, "spine2", leaves)
    }
    {
      add("Ca 1", "adapter" NR, $1 " " $2)
      cable("adapter" NR, 1, $3, ++used[$3])
    }
    END { for (i = 1; i <= nodes; ++i) print heads[order[i]] ports[order[i]] }
  ' adapters >fabric.net
}

start() {
  rm -rf "$state"
  serve "$1"
  manage weft sim exec -- weft sm
}

stop() {
  stop_manager
  stop_server
}

# slurm_reads tree|block [OPTION OF weft slurm...]: leaves the outcome in ./understood, and Slurm's
# complaints in ./err. Slurm knows the hosts of ./adapters by their full names.
slurm_reads() {
  {
    printf '%s\n' ClusterName=test SlurmctldHost=localhost "PluginDir=$plugins" \
      "SlurmUser=$(id -un)" TopologyPlugin=topology/tree
    cut -d' ' -f1 adapters | sort -u | sed 's/^/NodeName=/'
  } >slurm.conf
  ask slurm "${@:2}" >topology.conf
  expect_status 0 ./slurm_read "$1"
  sort out >understood
}

# expect_understood WHAT: the lines on standard input, in any order.
expect_understood() {
  sort -u | diff - understood >difference ||
    die "Slurm has misunderstood $1:"$'\n'"$(cat difference topology.conf)"
}

under_both_spines() { awk '{ print $1, 0, $3; print $1, 1, "spine1"; print $1, 1, "spine2" }'; }
in_blocks() { cut -d' ' -f1,3; }
on_leaf() { printf "%s mlx5_0 $1\n" "${@:2}"; }

# Names that a range could spoil: gaps, more digits, zeros in front, several numbers, and none.
{
  on_leaf leaf1 gpu{01..16}
  on_leaf leaf2 gpu{17..19} gpu21 gpu{098..101} n{8..11} n008 n09 n0 n00
  on_leaf leaf9 r{1,2}n{1..3} cn{1..3}-ib login login1 a_b 7 8
  on_leaf leaf10 big{4294967295..4294967297}
} >adapters
write_fabric
start fabric.net
slurm_reads tree
expect_no_text err .
expect_text topology.conf '^SwitchName=leaf1 Nodes=gpu\[01-16\]$'
under_both_spines <adapters | expect_understood "the tree"
slurm_reads block --block
expect_no_text err .
in_blocks <adapters | expect_understood "the blocks"

# A host that boots, or is down, keeps its place.
act rename 'gpu07 mlx5_0' 'MT4123 ConnectX6 Mellanox Technologies'
act reboot 'gpu07 mlx5_0'
act unlink 'gpu08 mlx5_0'
has_seen_both() {
  on 'gpu01 mlx5_0' saquery NR >records && grep -q MT4123 records && ! grep -q gpu08 records
}
await has_seen_both
await_poll
slurm_reads tree
expect_no_text err .
under_both_spines <adapters | expect_understood "the tree while hosts boot"
stop

# Two groups of hosts with two rails each, and a storage leaf that spans both. The storage adapters
# come first, so they have the lowest GUIDs.
for host in gpu{1..6}; do echo "$host mlx5_4 storage"; done >adapters
for rail in 1 0; do
  for i in {1..6}; do echo "gpu$i mlx5_$rail group$(((i + 2) / 3))-rail$rail"; done
done >>adapters
write_fabric
start fabric.net
slurm_reads tree
expect_text topology.conf '^#.*storage'
under_both_spines <adapters | expect_understood "all adapters"
slurm_reads tree --adapters 'mlx5_[0-3]'
expect_text err 'Multiple leaf switches contain nodes: gpu\[1-6\]'
grep -v storage adapters | under_both_spines | expect_understood "the rails"
slurm_reads tree --adapters mlx5_0
expect_no_text err .
grep mlx5_0 adapters | under_both_spines | expect_understood "one rail"
slurm_reads block --block
grep mlx5_0 adapters | in_blocks | expect_understood "the blocks of the first adapters"
slurm_reads block --block --adapters 'mlx5_[1-3]'
grep mlx5_1 adapters | in_blocks | expect_understood "the blocks of the second rail"
stop

# Deeper fabrics, with the cables as ibnetdiscover finds them. Slurm lets a job span only hosts that
# have a switch in common, so one must be above them all.
for shape in fat-tree:radix=4,pods=4 torus:dims=3x3,hosts=2; do
  start $shape
  on 'node0 mlx5_0' ibnetdiscover --ports |
    sed -nE "s/^CA .*\( '([^ ]+) ([^']+)' - '([^']+)' \)$/\1 \2 \3/p" >adapters
  slurm_reads tree
  expect_no_text err .
  mv understood levels
  awk '$2 == 0 { print $1, $3 }' levels >understood
  in_blocks <adapters | expect_understood "the leaves of $shape"
  widest=$(cut -d' ' -f3 levels | sort | uniq -c | sort -n | awk 'END { print $1 }')
  expect_equal "$widest" "$(wc -l <adapters)" "hosts below the top of $shape"
  stop
done
