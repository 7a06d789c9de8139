#!/bin/bash
# weft check reads the files that stock tools and OpenSM leave behind, and compares with a plan.
# shellcheck source=tests/system/sim_lib.sh
source "$(dirname "$0")/sim_lib.sh"

shape=fat-tree:radix=8,leaves=6
host='node0 mlx5_0'
serve "$shape"
start_opensm -R ftree -D 0x43
on "$host" ibnetdiscover >site.net
on "$host" iblinkinfo >site.iblinkinfo
on "$host" iblinkinfo -l >site.lines
on "$host" dump_fts >site.fts
on "$host" weft survey >surveyed.net
await test -s opensm.fdbs

for file in site.iblinkinfo site.lines opensm-subnet.lst surveyed.net; do
  expect_status 0 weft check "$file" --plan site.net --json
  expect_equal "$(jq -c '[.switches, .hosts, .links, .missing_lids, .plan.cables]' out)" '[10,24,48,0,48]' "$file"
done
lines_of() { sed -e '/^#/d' -e 's/[[:space:]]\+/ /g' -e 's/ $//' "$1" | sort; }
expect_equal "$(lines_of surveyed.net)" "$(lines_of site.net)" "a survey, beside ibnetdiscover's"

# ftree leaves out the routes between spines.
for files in 'site.net site.fts' 'opensm-subnet.lst opensm.fdbs'; do
  read -r fabric tables <<<"$files"
  expect_status 0 weft check "$fabric" "$tables"
  expect_text out '^Note: +12 routes are missing between switches that have no hosts'
  expect_text out '^Verdict: +OK'
done

db_csv=$project/fuzz/fabric/db_csv.txt
expect_status 0 weft route "$db_csv" --out routes
expect_text routes/fabric.net '^\[3\].*"twin, the first HCA-1" lid 4 2xNDR'
sed 's/,1,0,2,1,4$/,x,0,2,1,4/' "$db_csv" >damaged.db_csv
expect_status 2 weft check damaged.db_csv
expect_text err 'damaged.db_csv:10: '
! grep -ri 5ec2e7 err routes || die "an M_Key is shown"

act degrade leaf1 2 1x
await on "$host" sh -c 'iblinkinfo | grep -q "1X.*Active"'
expect_status 0 on "$host" weft check --cabling
expect_text out '^Verdict: +DEGRADED: 1 slow link$'
expect_status 1 on "$host" weft check --cabling --strict
on "$host" weft survey >slow.net
expect_status 1 weft check slow.net --plan slow.net --strict
expect_text out '^Verdict: +DEGRADED: 1 slow link$'

act unlink leaf2 5
act move 'node9 mlx5_0' 1 leaf2 5
act rename 'node9 mlx5_0' '=cmd|calc'
act unlink leaf3 8
expect_status 1 on "$host" weft check --cabling --plan site.net --json
expect_equal "$(jq -c '.plan | [.missing, .extra, .miscabled, .slow] | map(length)' out)" '[1,0,2,1]' "what has changed"
expect_status 1 on "$host" weft check --cabling --plan site.net --csv
expect_equal "$(python3 -c '
import csv
print(*((row["problem"], row["from"], row["from_port"]) for row in csv.DictReader(open("out")) if row["problem"] != "miscabled"))')" \
  "('missing', 'leaf3', '8') ('slow', 'leaf1', '2')" "the installer's list"
expect_no_text out '(^|,)"?='

stop_opensm
stop_server
