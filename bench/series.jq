# The lines of each plot. The input maps the name of a section to its results.
include "format";

def line($title; x; y): {$title, points: [group_by(x)[] | [(.[0] | x), median(y)]]};

def intact_trees($manager):
  . // [] | where(.manager == $manager and (.fabric | test("^fat-tree:") and (test("fail=") | not)));

def routing_runs: .routing + .["opensm-largest"];

def time_series:
  (.ibsim | intact_trees("weft") | line("weft, cold start"; .hosts; .cold_s)),
  (.ibsim | intact_trees("opensm") | line("OpenSM, cold start"; .hosts; .cold_s)),
  (routing_runs | intact_trees("weft") | line("weft, routing"; .hosts; .route_s)),
  (routing_runs | intact_trees("opensm") | line("OpenSM, routing"; .hosts; .route_s));

def memory_series:
  ((.ibsim | intact_trees("weft")) + (.largest // [] | where(.phase == "bring-up"))
    | line("weft sm"; .hosts; .peak_mib)),
  (.ibsim + .["opensm-largest"] | intact_trees("opensm") | line("OpenSM"; .hosts; .peak_mib)),
  (routing_runs | intact_trees("weft") | line("weft route"; .hosts; .peak_mib));

def bandwidth_series:
  .quality // [] | where(.failed_percent and .bandwidth) | groups(.engine)
  | line(.[0].engine; .failed_percent; .bandwidth);

def for_gnuplot(lines):
  [lines | select(.points != []) | [.title, (.points[] | @tsv)] | join("\n")] | join("\n\n\n");
