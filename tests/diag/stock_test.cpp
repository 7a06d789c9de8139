#include "weft/diag/stock.hpp"

#include <gmock/gmock.h>

namespace weft::diag {
namespace {

/// Bytes 128 to 255 of a plug, by the addresses that the standards give.
struct UpperPage {
  void put(std::size_t address, std::string_view text) {
    std::ranges::copy(text, bytes.begin() + static_cast<std::ptrdiff_t>(address - 128));
  }
  std::array<std::uint8_t, 128> bytes{};
};

TEST(Plug, IsReadAsSff8636LaysItOut) {
  UpperPage page;
  page.put(128, "\x11");
  page.put(146, "\x03");
  page.put(148, "Acme            ");
  page.put(168, "QSFP28-3M       ");
  page.put(196, "SN\x1b[2J42        ");
  const Stock::Plug plug = decode_plug(page.bytes).value();
  EXPECT_EQ(plug.vendor, "Acme");
  EXPECT_EQ(plug.part, "QSFP28-3M");
  EXPECT_EQ(plug.serial, printable("SN\x1b[2J42"));
  EXPECT_EQ(plug.metres, 3);
}

TEST(Plug, IsReadAsCmisLaysItOut) {
  UpperPage page;
  page.put(128,
           "\x19"
           "Acme            ");
  page.put(148, "OSFP-1.5M       ");
  page.put(166, "SN42            ");
  page.put(202, "\x0f");  // in tenths of a metre
  const Stock::Plug plug = decode_plug(page.bytes).value();
  EXPECT_EQ(plug.vendor, "Acme");
  EXPECT_EQ(plug.part, "OSFP-1.5M");
  EXPECT_EQ(plug.serial, "SN42");
  EXPECT_DOUBLE_EQ(plug.metres, 1.5);
}

TEST(Plug, OfAnUnknownKindIsNotGuessedAt) {
  UpperPage page;
  page.put(148, "Acme");
  EXPECT_FALSE(decode_plug(page.bytes));
}

}  // namespace
}  // namespace weft::diag
