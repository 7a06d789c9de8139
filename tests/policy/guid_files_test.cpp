#include "weft/policy/guid_files.hpp"

#include <gmock/gmock.h>

namespace weft::policy {
namespace {

using testing::HasSubstr;
using testing::Not;
using testing::Pair;
using testing::UnorderedElementsAre;

template <class Read>
auto read_text(Read read, std::string_view text) {
  LineReader lines("file", text);
  return read(lines);
}

TEST(GuidFiles, LidsAreTheFirstOfEachRange) {
  EXPECT_THAT(
      read_text(read_guid_to_lid, "0x0000000000000011 0x0004 0x0007\r\n\r\n0x12 9 9").value(),
      UnorderedElementsAre(Pair(Guid(0x11), Lid(4)), Pair(Guid(0x12), Lid(9))));
  for (const char* bad : {"\n0x11 0xc000 0xc000", "\n0x11 0x5 0x4", "\n0x11 0x5", "\nlid 5 5"}) {
    EXPECT_THAT(read_text(read_guid_to_lid, bad).error().message, HasSubstr("file:2: ")) << bad;
  }
}

TEST(GuidFiles, ErrorsDoNotShowKeys) {
  EXPECT_EQ(read_text(read_guid_to_m_key, "0x11 0xabcdef\n").value().at(Guid(0x11)),
            Secret(0xABCDEF));
  for (const char* bad : {"0x11 0xabcdefg", "0x11,0xabcdef"}) {
    EXPECT_THAT(read_text(read_guid_to_m_key, bad).error().message, Not(HasSubstr("abcdef")));
  }
}

TEST(GuidFiles, NeighborsAreTwoEndsOnEachLine) {
  using End = fabric::CableEnd;
  EXPECT_THAT(read_text(read_neighbors, "0x11:1 0x20:36\r\n\r\n0X20:36\t0x11:1 # a\n").value(),
              UnorderedElementsAre(Pair(End{Guid(0x11), 1}, End{Guid(0x20), 36}),
                                   Pair(End{Guid(0x20), 36}, End{Guid(0x11), 1})));
  for (const char* bad :
       {"\n0x11:1", "\n0x11 0x20", "\n0x11:1 0x20:255", "\n0:1 0x20:1", "\n0x11:1 0x20:2 0x30:3"}) {
    EXPECT_THAT(read_text(read_neighbors, bad).error().message, HasSubstr("file:2: ")) << bad;
  }
}

}  // namespace
}  // namespace weft::policy
