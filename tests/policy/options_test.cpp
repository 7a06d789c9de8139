#include "weft/policy/options.hpp"

#include <gmock/gmock.h>

#include <set>

#include "weft/policy/option_table.hpp"
#include "weft/policy/other_options.hpp"

namespace weft::policy {
namespace {

using testing::HasSubstr;
using testing::Not;

Result<OptionFile> option_file(std::string_view text) {
  LineReader lines("opensm.conf", text);
  return read_options(lines);
}

OptionVerdict verdict_on(std::string_view line) { return option_file(line).value().verdicts.at(0); }

TEST(Options, ValuesAreReadAsUsersSaveThem) {
  const Options options = option_file(
                              "\xEF\xBB\xBF# site\r\nM_KEY\t0X1234 # secret\r\n\r\n lmc  2\r\n"
                              "qos true\r\nlog_file \"/var/log/my sm.log\"\r\npart_enforce IN\r\n"
                              "partition_config_file (null)\r\nlmc 3\r\nsa_key 0x99")
                              .value()
                              .options;
  EXPECT_EQ(options.m_key, Secret(0x1234));
  EXPECT_EQ(options.sa_key, Secret(0x99));
  EXPECT_EQ(options.lmc, 3);
  EXPECT_TRUE(options.qos);
  EXPECT_EQ(options.log_file, "/var/log/my sm.log");
  EXPECT_EQ(options.partition_config_file, "");
  EXPECT_TRUE(options.enforce_inbound);
  EXPECT_FALSE(options.enforce_outbound);
  EXPECT_EQ(options.priority, 0);
}

TEST(Options, AWellKnownSaKeyIsNoKey) {
  for (const char* line : {"sa_key 0x0000000000000001", "sa_key 0x0100000000000000"}) {
    EXPECT_FALSE(option_file(line)->options.sa_key);
    EXPECT_EQ(verdict_on(line).treatment, Treatment::not_supported);
  }
}

TEST(Options, LanesOfOneKindOfPortOverrideTheGeneralOnes) {
  const Options options =
      option_file(
          "qos_ca_sl2vl 1, 2\nqos_sl2vl 3\nqos_high_limit 9\n"
          "qos_ca_high_limit -1\nqos_swe_vlarb_low 1:128,2:64\nqos_vlarb_low (null)")
          .value()
          .options;
  const Lanes& adapter = options.lanes_of(PortKind::adapter);
  const Lanes& external = options.lanes_of(PortKind::switch_external);
  EXPECT_EQ(adapter.lane_of_sl, (std::array<std::uint8_t, 16>{1, 2}));
  EXPECT_EQ(external.lane_of_sl, (std::array<std::uint8_t, 16>{3}));
  EXPECT_EQ(adapter.high_limit, 9);
  EXPECT_EQ(adapter.low, Lanes().low);
  EXPECT_EQ(external.low, (std::vector<ArbitrationEntry>{{1, 128}, {2, 64}}));
}

TEST(Options, TablesAreCutAndFoldedToFitAPort) {
  Lanes lanes{.lane_of_sl = {0, 5, 15}, .low = std::vector<ArbitrationEntry>(64, {6, 9})};
  wire::PortInfo port;
  port.set_vl_cap(wire::DataLanes::eight);
  port.set_operational_vls(wire::DataLanes::four);
  port.set_vl_arbitration_low_cap(34);
  EXPECT_EQ(sl_to_vl_table(lanes, port).entry(1), 1);
  EXPECT_EQ(sl_to_vl_table(lanes, port).entry(2), kDropLane);
  EXPECT_EQ(arbitration_block(lanes, port, 2).entry(1), 0x0209);
  EXPECT_EQ(arbitration_block(lanes, port, 2).entry(2), 0);
  EXPECT_EQ(arbitration_entries(port, 3), 0);
}

TEST(Options, TheVerdictDependsOnWhatIsAskedFor) {
  const std::pair<std::string_view, Treatment> cases[] = {
      {"routing_engine ftree", Treatment::honoured},
      {"root_guid_file /etc/roots", Treatment::not_needed},
      {"congestion_control FALSE", Treatment::not_needed},
      {"congestion_control TRUE", Treatment::not_supported},
      {"override_create_mcg_sl 0xff", Treatment::not_needed},
      {"max_rate_enum 0x3f", Treatment::honoured},
      {"routing_engine dfsssp", Treatment::honoured},
      {"routing_engine ar_updn", Treatment::not_supported},
      {"routing_engine ftree, DFP2", Treatment::not_supported},
      {"sa_enhanced_trust_model TRUE", Treatment::honoured},
      {"sa_etm_max_num_mcg 128", Treatment::refused},
      {"sa_rate_treshold 100", Treatment::refused},
      {"m_key_per_port TRUE", Treatment::honoured},
      {"tenants_policy_enabled FALSE", Treatment::not_needed},
      {"tenants_policy_enabled TRUE", Treatment::refused},
      {"tenants_policy_enabled yes", Treatment::refused},
      {"allowed_sm_guids (null)", Treatment::honoured},
      {"allowed_sm_guids 0x1,0x2", Treatment::honoured},
      {"allowed_sm_guid 0x1", Treatment::refused},
      {"sweep_intervall 5", Treatment::unknown},
      {"colour blue", Treatment::unknown},
      {"mkey 0x5", Treatment::refused},
      {"m_kye 0x5", Treatment::refused},
      {"sm-key 0x5", Treatment::refused},
      {"part_enforc both", Treatment::refused},
      {"partiton_config_file /etc/p", Treatment::refused},
      {"sa_enhanced_trust_modle TRUE", Treatment::refused},
      {"future_class_key_enable 2", Treatment::refused},
      {"future_class_key_enable 0", Treatment::unknown},
  };
  for (const auto& [line, treatment] : cases)
    EXPECT_EQ(verdict_on(line).treatment, treatment) << line;
  EXPECT_THAT(verdict_on("sweep_intervall 5").reason, HasSubstr("\"sweep_interval\"?"));
  EXPECT_THAT(verdict_on("routing_engine ftree").reason, HasSubstr("weft's own routing"));
}

TEST(Options, AFlagOverridesTheFileAndGetsTheVerdictOfItsOption) {
  const auto read = [](const std::vector<OptionOverride>& flags) {
    LineReader lines("opensm.conf", "lmc 1\nlog_flags 0x07");
    return read_options(lines, flags);
  };
  const OptionFile file =
      read({{"-l", "lmc", "2"}, {"-v", "log_flags"}, {"-I", "sm_inactive", "TRUE"}}).value();
  EXPECT_EQ(file.options.lmc, 2);
  EXPECT_EQ(file.options.log_flags, 0x0F);
  EXPECT_EQ(file.verdicts.back().treatment, Treatment::refused);
  EXPECT_EQ(file.verdicts.back().name_and_place(), "sm_inactive (-I)");
  EXPECT_EQ(read({{"-l", "lmc", "8"}}).error().message, "-l: lmc must be from 0 to 7, and not 8.");
}

TEST(Options, LossesAreWhatTheLinesInForceTurnOn) {
  const auto losses = [](std::string_view text) { return option_file(text).value().losses; };
  EXPECT_EQ(losses("routing_engine ar_ftree\nar_sl_mask 0xffff\nsharp_enabled 2\nvirt_enabled 1"),
            (Losses{{Feature::adaptive_routing, {"routing_engine (line 1)", "ar_sl_mask (line 2)"}},
                    {Feature::sharp, {"sharp_enabled (line 3)"}}}));
  EXPECT_EQ(losses("routing_engine ftree\nar_sl_mask 0xffff"), Losses());
  EXPECT_EQ(losses("virt_enabled 2\nvirt_enabled 0\nprefix_routes_file /etc/routes"), Losses());
}

TEST(Options, AFileOfUnknownNamesIsNotTheRightOne) {
  std::string text;
  for (int line = 0; line < 500; ++line) text += "colour blue\n";
  EXPECT_TRUE(option_file(text));
  EXPECT_THAT(option_file(text + "shape round").error().message, HasSubstr(":501: more than 500"));
}

TEST(Options, BadValuesNameTheLineAndNeverAKey) {
  for (const char* line :
       {"lmc 8", "lmc", "lmc = 2", "qos yes", "part_enforce bothh", "sm_priority <%= 5 %>",
        "qos_sl2vl 0,,1", "qos_sl2vl 16", "qos_vlarb_low 15:1", "qos_vlarb_low 1", "m_key 0xfeedz",
        "m_key=0xfeed", "0xfeed", "m_key0xfeed", "sa_key feed"}) {
    const auto file = option_file(std::string("\n") + line);
    ASSERT_FALSE(file) << line;
    EXPECT_THAT(file.error().message, HasSubstr("opensm.conf:2: "));
    EXPECT_THAT(file.error().message, Not(HasSubstr("feed")));
  }
}

TEST(Options, AProtectionJoinedToTheLineBeforeStopsTheStartUnseen) {
  for (const char* first : {"routing_engine ftree", "lmc 1", "qos TRUE", "log_file /var/log/sm",
                            "qos_sl2vl 0,1", "root_guid_file /etc/top", "colour blue"}) {
    for (const char* gap : {" ", "\t", ""}) {
      for (const std::string name : {"m_key", "sm_key", "cc_key", "part_enforce"}) {
        for (const char* value : {" 0xfeed", "=0xfeed"}) {
          const std::string line = first + (gap + name) + value;
          const auto file = option_file(line);
          ASSERT_FALSE(file) << line;
          EXPECT_THAT(file.error().message, HasSubstr(" holds " + name + " in its value"));
          EXPECT_THAT(file.error().message, Not(HasSubstr("feed")));
        }
      }
    }
  }
  EXPECT_TRUE(option_file("log_file /var/m_key/m_key"));
}

TEST(Options, OnlyTheFirstWordOfAValueIsShown) {
  for (const std::string first : {"lmc 1", "qos TRUE", "part_enforce in", "qos_sl2vl 0,1",
                                  "qos_vlarb_low 0:1", "log_file /var/log/sm"}) {
    const auto file = option_file(first + " mkey 0xfeed");
    ASSERT_FALSE(file) << first;
    EXPECT_THAT(file.error().message, Not(HasSubstr("feed")));
  }
  EXPECT_EQ(verdict_on("routing_engine ftree mkey 0xfeed").reason,
            "\"ftree ...\" selects weft's own routing.");
}

TEST(Options, EachNumberIsWrittenAsItWasReadAndNamedAsChanged) {
  std::size_t numbers = 0;
  for (const OptionSection& section : option_table()) {
    for (const OptionRow& row : section.rows) {
      const auto file = option_file(row.name + " 4");
      if (!file || row.name.starts_with("qos") || row.name == "routing_engine") continue;
      ++numbers;
      EXPECT_THAT(name_changed_options({}, file->options), testing::ElementsAre(row.name))
          << row.name;
      EXPECT_THAT(name_changed_options(file->options,
                                       option_file(option_file_text(file->options))->options),
                  testing::IsEmpty())
          << row.name;
    }
  }
  EXPECT_GT(numbers, 30U);
}

TEST(Options, NoOptionIsListedTwice) {
  std::set<std::string_view> names;
  for (const OtherOption& option : other_options()) {
    EXPECT_TRUE(names.insert(option.name).second) << option.name;
    EXPECT_EQ(verdict_on(std::string(option.name) + " 7777").treatment, option.treatment)
        << option.name;
  }
}

}  // namespace
}  // namespace weft::policy
