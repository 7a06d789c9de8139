# Arithmetic on results, and Markdown.

def median: map(values) | sort | .[length / 2 | floor];

def median(f): map(f) | median;

# Like group_by, in the order of first appearance.
def groups(f): to_entries | group_by(.value | f) | sort_by(.[0].key)[] | map(.value);

def where(condition): map(select(condition));

def count: round | tostring | gsub("(?<digit>\\d)(?=(\\d{3})+$)"; "\(.digit),");

def decimals($places):
  pow(10; $places) as $scale
  | (. * $scale | round) as $scaled
  | "\($scaled / $scale | floor).\($scaled % $scale + $scale | tostring | .[1:])";

def brief: if . >= 99.5 then count elif . >= 9.95 then round | tostring else decimals(1) end;

def duration:
  if . == null then "–" elif . < 0.9995 then "\(. * 1000 | brief) ms" else "\(brief) s" end;

def mib: "\(count) MiB";

def rate: pow(10; (log10 | floor) - 2) as $step | (. / $step | round) * $step | count;

def times: "\(brief)×";

def fabric: "`\(.fabric)`";

def table($heads; rows):
  [$heads, ($heads | map("---")), rows] | map("| \(map(tostring) | join(" | ")) |") | join("\n");

def machine:
  .[0].machine | "\(if .processor == "" then .architecture else .processor end), \(.cores) cores";

def caption: "Measured on \(.[0].machine.date): \(machine).";
