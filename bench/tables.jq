# The tables of docs/figures.md and the README. The input maps the name of a section to its results.
include "format";

def of($manager; f): where(.manager == $manager) | median(f);

def both(f; show): of("weft"; f), of("opensm"; f) | show;

def advantage(f): of("opensm"; f) / of("weft"; f) | times;

def fabrics: where(.fabric) | groups(.fabric);

def heading: .[0] | fabric, (.hosts | count);

def cold_start:
  (map(.ibsim_smps_per_s) | max) as $rate
  | table(["Fabric", "Hosts", "weft", "OpenSM", "Faster", "weft's floor", "weft's SMPs",
      "OpenSM's SMPs", "weft's memory", "OpenSM's memory"];
      fabrics | [heading, both(.cold_s; duration), advantage(.cold_s),
        (of("weft"; .cold_smps) / $rate | duration), both(.cold_smps; count), both(.peak_mib; mib)])
    + "\n\nThe floor takes \($rate | rate) SMPs a second.";

def pulled_uplink:
  table(["Fabric", "weft", "OpenSM", "Faster", "weft's SMPs", "OpenSM's SMPs"];
    fabrics | [(.[0] | fabric), both(.repair_s; duration), advantage(.repair_s),
      both(.repair_smps; count)]);

def path_queries:
  table(["Fabric", "weft, a second", "OpenSM, a second", "weft's CPU for each", "OpenSM's"];
    fabrics | [(.[0] | fabric), both(.paths_per_s; rate), both(.path_cpu_us; "\(brief) µs")]);

def routing:
  table(["Fabric", "Hosts", "weft", "weft's memory", "OpenSM's ftree", "Faster"];
    fabrics | [heading, (of("weft"; .route_s) | duration), (of("weft"; .peak_mib) | mib),
      if of("opensm"; .route_s) then (of("opensm"; .route_s) | duration), advantage(.route_s)
      else "–", "–" end]);

def opensm_largest:
  table(["Fabric", "Router", "Time", "Memory"];
    fabrics | groups(.manager)
    | [(.[0] | fabric, {weft: "weft", opensm: "OpenSM's ftree"}[.manager]),
      (median(.route_s) | duration), (median(.peak_mib) | mib)]);

def growth:
  def sizes: [(.[0] | .switches * (.hosts + .switches) / 1048576),
    median(.route_s), median(.peak_mib), median(.cold_s), median(.manager_mib)];
  ([fabrics][0] | sizes) as $first
  | table(["Hosts", "Tables", "Routing", "Its memory", "Bring-up", "Its memory"];
      fabrics | sizes as $each
      | def grown($nth; show): "\($each[$nth] | show) (\($each[$nth] / $first[$nth] | times))";
      [(.[0].hosts | count), grown(0; "\(brief) MiB"), grown(1; duration), grown(2; mib),
        grown(3; duration), grown(4; mib)]);

def verdict:
  .outcome // ([(.bandwidth | decimals(3)), (select(.host_credit_loop) | "loop"),
    (select(.lost_host_pairs > 0) | "lost")] | join(", "));

def quality:
  [where(.engine) | groups(.engine)[0].engine] as $engines
  | table(["Fabric"] + $engines;
      where(.fabric) | groups([.fabric, .is_uneven, .lanes]) | INDEX(.engine) as $by_engine
      | [(.[0] | fabric + if .lanes then " with `--lanes \(.lanes)`" else "" end
          + if .is_uneven then ", four spines at half rate" else "" end),
        ($by_engine[$engines[]] | if . then verdict else "" end)]);

def largest:
  "\(.[1] | fabric) has \(.[1].hosts | count) hosts and \(.[1].switches | count) switches.\n\n"
  + table(["Phase", "Time", "SMPs", "Peak memory so far", "Slowest SMInfo", "Slowest NodeInfo"];
    .[1:][] | [.phase + if .full_sweep then " (by a full sweep)" else "" end,
      (.seconds | duration), (.smps | if . then count else "–" end), (.peak_mib | mib),
      (.sm_info_s | duration) + if .sm_info_lost > 0 then ", \(.sm_info_lost) lost" else "" end,
      (.node_info_s | duration)]);

def repair:
  table(["Fabric", "Event", "Reroute", "Order the writes", "Writes"];
    fabrics | groups(.event) | [(.[0] | fabric, .event),
      (median(.reroute_s), median(.schedule_s) | duration), (median(.writes) | count)]);

def failover:
  table(["Fabric", "Event", "Master after", "Subnet up after", "Table writes"];
    fabrics | groups(.event) | [(.[0] | fabric, .event),
      (map(.master_s), map(.up_s) | max | duration), (map(.table_writes) | max | count)]);

def administrator:
  table(["Fabric", "Slow links", "Paths a second", "First path after a change"];
    fabrics | groups(.slow_links) | [(.[0] | fabric, .slow_links), (median(.paths_per_s) | rate),
      (median(.publish_s + .first_path_s) | duration)]);

def library:
  table(["Work", "Rate"];
    (.[] | select(.items_per_second)
      | ["Transactions, \(.name | split(":")[1] | tonumber | count) outstanding",
        "\(.items_per_second | rate)/s"]),
    (.[] | select(.bytes_per_second) | ["RMPP", "\(.bytes_per_second / 1e6 | rate) MB/s"]),
    ["NodeInfo on ibsim, `SmpClient`", "\(median(.weft_per_s) | rate)/s"],
    ["NodeInfo on ibsim, libibmad", "\(median(.libibmad_per_s) | rate)/s"]);

def simulator:
  def pair(f): where(.simulator == "weft"), where(.simulator == "ibsim") | median(f);
  table([(.[1] | fabric), "weft sim", "ibsim"];
    ["Time to load", (pair(.load_s) | duration)],
    ["Memory", (pair(.peak_mib) | mib)],
    (where(.in_flight) | groups(.in_flight)
      | ["SMPs a second, \(.[0].in_flight) in flight", (pair(.smps_per_s) | rate)]));

def map_page:
  table(["Action", (fabrics[0] | fabric)];
    where(.action) | groups(.action) | [.[0].action, (.[].seconds | duration)]);

# The largest generated fabric, and every file.
def showcases: [fabrics] | (where(.[0].fabric | test(":")) | max_by(.[0].hosts)),
  where(.[0].fabric | test(":") | not)[];

def place: "\(if .fabric | test(":") then "fat tree" else fabric end) of \(.hosts | count) hosts";

def best_safe_engine:
  where(.engine != "weft" and .lost_host_pairs == 0 and (.host_credit_loop | not))
  | max_by(.bandwidth) | if . then "\(.bandwidth | decimals(3)) (\(.engine))" else "none is safe" end;

def headline:
  table(["", "weft", "OpenSM"];
    (.ibsim | showcases | (.[0] | place) as $place
      | ["Cold start, \($place)", both(.cold_s; duration)],
        ["Repair of a pulled cable there", both(.repair_s; duration)],
        ["Peak memory there", both(.peak_mib; mib)]),
    (.["opensm-largest"] // .routing | values
      | [fabrics | select(of("opensm"; .route_s))] | max_by(.[0].hosts)
      | ["Routing, \(.[0] | place)", both(.route_s; duration)]),
    (.quality | values | fabrics | select(.[0] | .failed_percent == 5 or (.fabric | test(":") | not))
      | ["Bandwidth without deadlock, \(.[0] | place)"
          + (.[0].failed_percent | if . then ", \(.)% of cables failed" else "" end),
        (.[0] | verdict), best_safe_engine]))
  + "\n\nMeasured on simulators, on \(.ibsim | machine).";

def tables:
  def from($section; $name; render): .[$section] | values | {($name): "\(render)\n\n\(caption)"};
  def plot($name; $title): "\n\n![\($title)](figures-\($name).svg)";
  [ from("ibsim"; "cold-start";
      cold_start + plot("time"; "Time against size") + plot("memory"; "Memory against size")),
    from("ibsim"; "pulled-uplink"; pulled_uplink),
    from("ibsim"; "path-queries"; path_queries),
    from("routing"; "routing"; routing),
    from("opensm-largest"; "opensm-largest"; opensm_largest),
    from("growth"; "growth"; growth),
    from("quality"; "quality"; quality + plot("bandwidth"; "Bandwidth against failed cables")),
    from("largest"; "largest"; largest),
    from("repair"; "repair"; repair),
    from("failover"; "failover"; failover),
    from("administrator"; "administrator"; administrator),
    from("library"; "library"; library),
    from("simulator"; "simulator"; simulator),
    from("map"; "map"; map_page),
    (select(.ibsim) | {headline: headline})
  ] | add;
