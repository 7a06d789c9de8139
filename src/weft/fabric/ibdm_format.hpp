#pragma once

// The files that ibdmchk, of the ibutils, reads.

#include "weft/base/scanner.hpp"
#include "weft/fabric/format.hpp"
#include "weft/fabric/link_list.hpp"
#include "weft/fabric/write.hpp"

namespace weft::fabric {

/// Reads opensm-subnet.lst, and ibdiagnet's .lst: a line for each cable, with both its nodes.
class SubnetListFormat final : public Format {
 public:
  explicit SubnetListFormat(const LineReader& file) : file_(file), links_(file) {}

  std::string_view name() const override { return "an opensm-subnet.lst"; }
  bool recognises(std::string_view line) const override;
  Result<void> read(std::string_view line) override;
  Result<const Records*> finish() override { return &links_.records(); }

 private:
  Result<LinkList::End> read_end(Scanner& line);

  const LineReader& file_;
  LinkList links_;
};

/// opensm-subnet.lst: each cable, once from either end.
void write_ibdm_links(const Topology& topology, const TextSink& sink);

/// opensm.fdbs, without the hop counts, which ibdmchk works out for itself.
void write_ibdm_tables(const Topology& topology, const ForwardingTables& tables,
                       const TextSink& sink);

/// opensm-path-sl.dump: the SL from each node to each LID, which is 0 as in the SA's answers.
void write_ibdm_path_levels(const Topology& topology, const TextSink& sink);

}  // namespace weft::fabric
