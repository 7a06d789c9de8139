#include "weft/sa/core/selection.hpp"
#include "weft/sa/records/records.hpp"
#include "weft/wire/sa_records.hpp"

namespace weft::sa {
namespace {

using wire::PKeyTableRecord;
using wire::SlToVlTableRecord;
using wire::SmInfoRecord;
using wire::VlArbitrationTableRecord;

/// Has `list(endport, record, wanted, sheet)` add the records of each endport in question.
/// `record` comes with its LID, and `wanted` tells whether the query matches one.
template <class Record, class Attribute, class List>
Questionnaire list_records(const Request& request, const wire::TypedField<Record, Attribute>& field,
                           List list) {
  auto query = request.query<Record>();
  Selection selection(request);
  selection.by_lid(query, Record::Fields::lid);
  // An adapter's LID already names its port, and stock tools give any number for it.
  if (query.has(Record::Fields::lid) && selection.size() == 1 && selection.at(0).number != 0) {
    for (const wire::Field& part : Record::kFields) {
      if (part.name.ends_with("port")) query.mask &= ~part.mask;
    }
  }
  const wire::RecordMatcher wanted(query);
  Questionnaire sheet(request, query, field);
  for (std::size_t i = 0; i < selection.size() && !sheet.is_too_large(); ++i) {
    const PortRef endport = selection.at(i);
    if (!endport) continue;
    Record record;
    record.set_lid(request.view->lid_of(endport));
    list(endport, record, wanted, sheet);
  }
  return sheet;
}

Questionnaire list_sl_to_vl(const Request& request) {
  const SubnetView& view = *request.view;
  const auto query = request.query<SlToVlTableRecord>();
  const bool names_output = query.has(SlToVlTableRecord::Fields::output_port);
  const auto list = [&](PortRef endport, SlToVlTableRecord& record,
                        const wire::RecordMatcher& wanted, Questionnaire& sheet) {
    if (endport.number != 0) {
      if (wanted.matches(record.bytes)) sheet.add_to_read(record, endport, 0);
      return;
    }
    for_each_port_at(view, endport, [&](PortRef out) {
      if (names_output && out.number != query.record.output_port()) return;
      record.set_output_port(out.number);
      for_each_port_at(view, endport, [&](PortRef in) {
        record.set_input_port(in.number);
        if (!wanted.matches(record.bytes)) return;
        sheet.add_to_read(record, out, wire::SlToVlTable::modifier(in.number, out.number));
      });
    });
  };
  return list_records(request, SlToVlTableRecord::Fields::table, list);
}

Questionnaire list_vl_arbitration(const Request& request) {
  const SubnetView& view = *request.view;
  const auto list = [&](PortRef endport, VlArbitrationTableRecord& record,
                        const wire::RecordMatcher& wanted, Questionnaire& sheet) {
    for_each_port_at(view, endport, [&](PortRef port) {
      const wire::PortInfo& info = view.inventory().port(port).info;
      record.set_output_port(port.number);
      for (std::uint8_t block = 1; block <= 4; ++block) {
        const unsigned entries =
            block <= 2 ? info.vl_arbitration_low_cap() : info.vl_arbitration_high_cap();
        const bool exists = entries > (block - 1U) % 2 * wire::VlArbitrationTable::kEntries;
        record.set_block(block);
        if (!wanted.matches(record.bytes)) continue;
        if (exists) {
          sheet.add_to_read(record, port, wire::VlArbitrationTable::modifier(port.number, block));
        } else {
          sheet.add_known(record);  // stock tools expect all four blocks
        }
      }
    });
  };
  return list_records(request, VlArbitrationTableRecord::Fields::table, list);
}

std::size_t p_key_capacity(const fabric::NodeRecord& node, PortNumber port) {
  if (node.switch_info && port != 0) return node.switch_info->partition_enforcement_cap();
  return node.info.partition_cap();
}

Questionnaire list_p_keys(const Request& request) {
  constexpr std::size_t kEntries = wire::PKeyTable::kEntries;
  const SubnetView& view = *request.view;
  const auto list = [&](PortRef endport, PKeyTableRecord& record, const wire::RecordMatcher& wanted,
                        Questionnaire& sheet) {
    if (!request.trusted && endport != request.requester) return;
    for_each_port_at(view, endport, [&](PortRef port) {
      if (!request.trusted && port != endport) return;
      const std::vector<PKey>& known = view.inventory().port(port).p_keys;
      const std::size_t size = p_key_capacity(view.inventory().nodes[port.node], port.number);
      record.set_port(port.number);
      for (std::uint16_t block = 0; block * kEntries < size; ++block) {
        record.set_block(block);
        if (!wanted.matches(record.bytes)) continue;
        if (known.empty()) {
          sheet.add_to_read(record, port, wire::PKeyTable::modifier(port.number, block));
          continue;
        }
        wire::PKeyTable table;
        for (std::size_t i = 0; i < kEntries && block * kEntries + i < known.size(); ++i) {
          table.set_entry(i, known[block * kEntries + i]);
        }
        record.set_table(table);
        sheet.add_known(record);
      }
    });
  };
  return list_records(request, PKeyTableRecord::Fields::table, list);
}

Questionnaire list_managers(const Request& request, wire::SmInfo own) {
  const SubnetView& view = *request.view;
  own.set_guid(view.guid_of(view.local()));
  own.set_sm_key({});
  const auto list = [&](PortRef endport, SmInfoRecord& record, const wire::RecordMatcher&,
                        Questionnaire& sheet) {
    if (endport == view.local()) {
      record.set_sm_info(own);
      sheet.add_known(record);
    } else if (view.inventory().port(endport).info.has(wire::capability::kIsSm)) {
      sheet.add_to_read(record, endport, 0);
    }
  };
  return list_records(request, SmInfoRecord::Fields::sm_info, list);
}

}  // namespace

void serve_device_records(Dispatcher& dispatcher, DeviceReader& reader, const Devices& devices) {
  dispatcher.serve_queries(SlToVlTableRecord::kId, [&](const Request& request) {
    return reader.start(list_sl_to_vl(request));
  });
  dispatcher.serve_queries(VlArbitrationTableRecord::kId, [&](const Request& request) {
    return reader.start(list_vl_arbitration(request));
  });
  dispatcher.serve_queries(SmInfoRecord::kId, [&](const Request& request) {
    return reader.start(list_managers(request, devices.own_sm_info()));
  });
  dispatcher.serve_queries(PKeyTableRecord::kId, [&](const Request& request) {
    // P_Key tables take a key. The well-known one shows a port no more than it can read locally.
    if (!request.key()) return Answer::refuse(wire::sa_status::kInvalidRequest);
    return reader.start(list_p_keys(request));
  });
}

}  // namespace weft::sa
