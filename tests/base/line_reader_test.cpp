#include "weft/base/line_reader.hpp"

#include <gmock/gmock.h>
#include <unistd.h>

#include <fstream>
#include <string>
#include <vector>

#include "weft/base/suggestion.hpp"

namespace weft {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::vector<std::string> lines_of(LineReader& reader) {
  std::vector<std::string> lines;
  while (const auto line = reader.next()) lines.emplace_back(*line);
  return lines;
}

Result<LineReader> open_saved(const std::string& content, std::uint64_t max_bytes) {
  const std::string path = testing::TempDir() + "weft-lines-" + std::to_string(getpid());
  std::ofstream(path) << content;
  Result<LineReader> reader = LineReader::open(path, max_bytes);
  unlink(path.c_str());
  return reader;
}

TEST(LineReader, HidesHowTheFileWasSaved) {
  LineReader reader("f",
                    "\xEF\xBB\xBFone\r\n\ttwo \r\r\n\nthree\r\x1B[1;32mfour\x1B[0m\xC2\xA0more");
  EXPECT_THAT(lines_of(reader), ElementsAre("one", "two", "", "three", "four more"));
  EXPECT_TRUE(reader.status());
  EXPECT_EQ(reader.fail("{} is wrong", 7).value().message, "f:5: 7 is wrong");
}

TEST(LineReader, JoinsLinesAndLineEndsAcrossReads) {
  // Lines of seven bytes put every one of their bytes at the end of some read.
  std::string content;
  for (int i = 0; i < 80'000; ++i) content += "hello\r\n";
  Result<LineReader> reader = open_saved(content, 1U << 20U);
  EXPECT_TRUE(lines_of(reader.value()) == std::vector<std::string>(80'000, "hello"));
  EXPECT_TRUE(reader->status());
}

TEST(LineReader, RefusesWhatIsNotTextOrIsTooLarge) {
  EXPECT_THAT(LineReader::open("/no/such", 9).error().message, HasSubstr("No such file"));
  EXPECT_THAT(open_saved(std::string(2U << 20U, '\n'), 1U << 20U).error().message,
              HasSubstr("limit of 1 MiB"));
  const auto refusal = [](Result<LineReader> reader) {
    lines_of(reader.value());
    return reader->status() ? "" : reader->status().error().message;
  };
  EXPECT_THAT(refusal(LineReader::open("/", 1U << 20U)), HasSubstr("Is a directory"));
  EXPECT_THAT(refusal(LineReader::open("/dev/zero", 1U << 20U)),
              HasSubstr(":1: this is not plain"));
  EXPECT_THAT(refusal(open_saved("\n" + std::string(2U << 20U, 'x'), 1U << 30U)),
              HasSubstr(":2: the line is longer"));
}

TEST(Suggestion, OffersOnlyTheNearestNames) {
  const std::vector<std::string_view> names{"leaf1", "leaf10", "spine1", "node7 mlx5_0"};
  EXPECT_EQ(did_you_mean("spin1", names), " Did you mean \"spine1\"?");
  EXPECT_EQ(did_you_mean("LEAF", names), " Did you mean \"leaf1\" or \"leaf10\"?");
  EXPECT_THAT(nearest_names("noed7", names), ElementsAre("node7 mlx5_0"));
  EXPECT_EQ(did_you_mean("router", names), "");
}

}  // namespace
}  // namespace weft
