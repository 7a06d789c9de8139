#include "weft/console/losses.hpp"

#include "weft/console/formats.hpp"
#include "weft/diag/drains.hpp"

namespace weft::console {

Event describe_loss(const View& view, const orders::Loss& loss) {
  const diag::Chart& chart = *view.chart;
  const policy::Partitions& partitions = view.wanted->partitions;
  const Guid guid(loss.subject[0]);
  diag::NamedPlace where;
  std::string what = "an acknowledgement";
  if (loss.topic == orders::Topic::policy) what = "the files";
  if (loss.topic == orders::Topic::partition) what = partitions.name(PKey(loss.subject[0]));
  if (loss.topic == orders::Topic::drain) {
    const Place part(guid, loss.subject[1]);
    where = diag::name_place(chart, part);
    what = diag::name_part(chart, part);
  }
  if (loss.topic == orders::Topic::member) {
    if (const PortRef port = view.hosts->endport_with(guid)) where = name_place(chart, port);
    what =
        fmt::format("the port {}{} {} {}", guid, where ? " (" + where.name + ")" : "",
                    loss.verb == "added" ? "to" : "from", partitions.name(PKey(loss.subject[1])));
  }
  return {diag::Gravity::warning, where,
          fmt::format("Lost: the change of {} that {} {}. Another master decided otherwise while "
                      "the two were apart. Make it again if it still holds.",
                      clock_time(static_cast<double>(loss.stamp.time) / 1e6), loss.verb, what)};
}

}  // namespace weft::console
