#include "weft/wire/catalog.hpp"

#include <vector>

#include "weft/wire/class_port_info.hpp"
#include "weft/wire/performance.hpp"
#include "weft/wire/sa_paths.hpp"
#include "weft/wire/sa_records.hpp"
#include "weft/wire/sa_services.hpp"
#include "weft/wire/virtual_ports.hpp"

namespace weft::wire {
namespace {

template <class... Attributes>
void add_types(std::vector<AttributeType>& types, MgmtClass mgmt_class) {
  (types.push_back(
       {mgmt_class, Attributes::kId, Attributes::kName, Attributes::kSize, Attributes::kFields}),
   ...);
}

std::vector<AttributeType> make_catalog() {
  std::vector<AttributeType> types;
  add_types<Notice, NodeDescription, NodeInfo, SwitchInfo, GuidInfo, PortInfo, PKeyTable,
            SlToVlTable, VlArbitrationTable, LinearForwardingTable, MulticastForwardingTable,
            SmInfo, MlnxPortInfo>(types, MgmtClass::smp);
  add_types<VirtualizationInfo, VPortInfo, VNodeInfo, VPortState, VNodeDescription, VPortGuidInfo,
            VPortPKeyTable>(types, MgmtClass::smp);
  add_types<ClassPortInfo, PortCounters, PortCountersExtended>(types, MgmtClass::performance);
  add_types<ClassPortInfo, Notice, InformInfo, NodeRecord, PortInfoRecord, SlToVlTableRecord,
            SwitchInfoRecord, LinearForwardingTableRecord, MulticastForwardingTableRecord,
            SmInfoRecord, LinkRecord, GuidInfoRecord, ServiceRecord, PKeyTableRecord, PathRecord,
            VlArbitrationTableRecord, McMemberRecord, TraceRecord, MultiPathRecord,
            InformInfoRecord>(types, MgmtClass::sa);
  return types;
}

}  // namespace

std::span<const AttributeType> known_attributes() {
  static const std::vector<AttributeType> types = make_catalog();
  return types;
}

const AttributeType* find_attribute(MgmtClass mgmt_class, AttributeId id) {
  if (is_smp(mgmt_class)) mgmt_class = MgmtClass::smp;
  for (const AttributeType& type : known_attributes()) {
    if (type.mgmt_class == mgmt_class && type.id == id) return &type;
  }
  return nullptr;
}

void for_each_leaf(std::span<const Field> fields, const std::function<void(const Field&)>& visit) {
  for (const Field& field : fields) {
    if (field.format != Format::nested) visit(field);
    for_each_leaf(field.members(), [&](Field member) {
      member.offset += field.offset;
      visit(member);
    });
  }
}

}  // namespace weft::wire
