// The requests that UFM's open clients send, in their spellings.

#include "memory/tenant_site.hpp"

namespace weft::test {
namespace {

constexpr PKey kTenant{0xA5};

struct Ufm : testing::Test, TenantSite {
  void SetUp() override { start_both(); }

  std::string bare(std::size_t index) const { return fmt::format("{:016x}", guid(index).value); }
  int add(const Json& guids) {
    return send("POST", "/resources/pkeys",
                {{"pkey", "0x00A5"},
                 {"guids", guids},
                 {"index0", true},
                 {"ip_over_ib", true},
                 {"membership", "full"}});
  }
};

TEST_F(Ufm, GivesAVersionUnderBothPrefixesWithOrWithoutASlash) {
  for (const char* path : {"/ufmRest/app/ufm_version", "/ufmRestV3/app/ufm_version/"}) {
    EXPECT_EQ(send_text(host, "GET", path, ""), 200);
    EXPECT_TRUE(ufm_answer["ufm_release_version"].is_string());
  }
}

TEST_F(Ufm, AddsAndRemovesAsOftenAsAsked) {
  for (int time = 0; time < 2; ++time) {
    EXPECT_EQ(add({bare(1), "0x" + bare(2), bare(3), bare(4), "0200000000000007"}), 200);
    EXPECT_EQ(count_talking_pairs(kTenant), 12U);
    EXPECT_EQ(network.port(hosts[1]).p_key_at(0), as_full_member(kTenant));
  }
  for (int time = 0; time < 2; ++time) {
    EXPECT_EQ(
        send("POST", "/actions/remove_guids_from_pkey", {{"pkey", "0x00A5"}, {"guids", {bare(4)}}}),
        200);
    EXPECT_EQ(count_talking_pairs(kTenant), 6U);
  }
  EXPECT_EQ(send("DELETE", fmt::format("/resources/pkeys/0xa5/guids/{},{}", bare(2), bare(3))),
            200);
  EXPECT_EQ(count_talking_pairs(kTenant), 0U);
}

TEST_F(Ufm, ReplacesTheMembers) {
  add({bare(1), bare(2)});
  EXPECT_EQ(send("PUT", "/resources/pkeys/",
                 {{"pkey", "0xa5"},
                  {"guids", {bare(2), bare(3), bare(4)}},
                  {"memberships", {"full", "limited", "limited"}}}),
            200);
  EXPECT_EQ(count_talking_pairs(kTenant), 4U);
  EXPECT_FALSE(talks(1, 2, kTenant) || talks(3, 4, kTenant));
}

TEST_F(Ufm, ReplacesTheMembersThatTheFileNamesToo) {
  reload(tenants(8));
  EXPECT_EQ(send("PUT", "/resources/pkeys", {{"pkey", "0x10"}, {"guids", {bare(1), bare(9)}}}),
            200);
  EXPECT_EQ(count_talking_pairs(kRed), 2U);
}

TEST_F(Ufm, ChangesJustTheSettingsThatARequestGives) {
  send("POST", "/resources/pkeys/add", {{"pkey", "0xa5"}, {"ip_over_ib", false}, {"mtu_limit", 4}});
  add({bare(1)});
  send("PUT", "/resources/pkeys/qos_conf", {{"pkey", "0xa5"}, {"rate_limit", 100}});
  send("PUT", "/resources/pkeys/qos_conf", {{"pkey", "0xa5"}, {"service_level", 0}});
  send("GET", "/resources/pkeys/0xa5", {}, {{"qos_conf", "true"}});
  EXPECT_EQ(ufm_answer["ip_over_ib"], true);
  EXPECT_EQ(ufm_answer["qos_conf"],
            Json({{"mtu_limit", 4}, {"service_level", 0}, {"rate_limit", 100}}));
}

TEST_F(Ufm, CreatesSetsQosAndDeletes) {
  EXPECT_EQ(send("POST", "/resources/pkeys/add",
                 {{"pkey", "0xa5"}, {"partition_name", "blue"}, {"index0", false}}),
            200);
  const Json qos{{"mtu_limit", 4}, {"service_level", 0}, {"rate_limit", 100}};
  Json body = qos;
  body["pkey"] = "0xa5";
  EXPECT_EQ(send("PUT", "/resources/pkeys/qos_conf", body), 200);
  EXPECT_EQ(
      send("GET", "/resources/pkeys/0xa5", {}, {{"guids_data", "true"}, {"qos_conf", "true"}}),
      200);
  EXPECT_EQ(ufm_answer, Json({{"partition", "blue"},
                              {"ip_over_ib", true},
                              {"guids", Json::array()},
                              {"qos_conf", qos}}));
  add({bare(1)});
  const auto groups = host.groups().snapshot();
  EXPECT_TRUE(std::ranges::any_of(groups, [](const auto& group) {
    return partition_of(group->record.p_key()) == kTenant &&
           group->record.mtu() == wire::Mtu::bytes_4096;
  }));

  EXPECT_EQ(send("DELETE", "/resources/pkeys/0xa5"), 200);
  EXPECT_EQ(send("DELETE", "/resources/pkeys/0xa5"), 404);
  EXPECT_EQ(send("GET", "/resources/pkeys/0xa5"), 404);
  EXPECT_EQ(send("PUT", "/resources/pkeys/qos_conf", body), 404);
}

TEST_F(Ufm, ListsPartitionsInBothShapes) {
  add({bare(1)});
  EXPECT_EQ(send("GET", "/resources/pkeys"), 200);
  EXPECT_EQ(ufm_answer, Json::array({"0xa5", "0x7fff"}));
  EXPECT_EQ(send("GET", "/resources/pkeys/", {}, {{"guids_data", "True"}, {"qos_conf", "False"}}),
            200);
  const Json member{{"guid", bare(1)}, {"index0", true}, {"membership", "full"}};
  EXPECT_EQ(ufm_answer["0xa5"], Json({{"partition", "api_pkey_0xa5"},
                                      {"ip_over_ib", true},
                                      {"guids", Json::array({member})}}));
  EXPECT_EQ(ufm_answer["0x7fff"], Json({{"partition", "management"},
                                        {"ip_over_ib", true},
                                        {"guids", Json::array()},
                                        {"membership", "limited"}}));
}

TEST_F(Ufm, ListsTheAdaptersPorts) {
  EXPECT_EQ(send("GET", "/resources/ports", {}, {{"sys_type", "Computer"}}), 200);
  ASSERT_EQ(ufm_answer.size(), hosts.size());
  const Json shown =
      *std::ranges::find(ufm_answer, Json(bare(3)), [](const Json& each) { return each["guid"]; });
  EXPECT_EQ(shown["lid"], network.port_info(hosts[3]).lid().value);
  EXPECT_EQ(shown["system_name"], "node3");
  EXPECT_EQ(shown["logical_state"], "Active");
  for (const char* name : {"name", "systemID", "dname", "physical_state"})
    EXPECT_TRUE(shown.at(name).is_string());
}

TEST_F(Ufm, MasksTheKeys) {
  policy::Options options;
  options.m_key = Secret(0xAB12);
  options.sm_key = Secret(0xCD34);
  host.policy = policy_of(kClosed, options);
  standby.kill();
  restart();
  EXPECT_EQ(send("GET", "/app/smconf"), 200);
  EXPECT_EQ(ufm_answer, Json({{"subnet_prefix", "0xfe80000000000000"},
                              {"m_key", "0xffffffffffffffff"},
                              {"sm_key", "0xffffffffffffffff"},
                              {"sa_key", "0xffffffffffffffff"},
                              {"m_key_per_port", false}}));
}

TEST_F(Ufm, ChangesNothingForAWrongRequest) {
  const Json good{{"pkey", "0xa5"}, {"guids", {bare(1)}}};
  const std::vector<std::pair<std::string, Json>> flaws{{"guids", {bare(1), "12"}},
                                                        {"guids", {"0x" + bare(1).substr(0, 15)}},
                                                        {"guids", {bare(1), 12}},
                                                        {"guids", {bare(1), "0000000000000000"}},
                                                        {"guids", bare(1)},
                                                        {"guids", nullptr},
                                                        {"pkey", 165},
                                                        {"pkey", "165"},
                                                        {"pkey", "0x7fff"},
                                                        {"pkey", "0x0"},
                                                        {"pkey", "0x80a5"},
                                                        {"membership", "both"},
                                                        {"memberships", {"full", "full"}},
                                                        {"index0", "yes"},
                                                        {"mtu_limit", 3},
                                                        {"service_level", 16},
                                                        {"rate_limit", 7}};
  for (const auto& [name, value] : flaws) {
    Json body = good;
    body[name] = value;
    EXPECT_EQ(send("POST", "/resources/pkeys", body), 400) << body;
  }
  for (const std::string& text :
       {std::string(), std::string("[]"), good.dump().substr(0, 30), std::string(100'000, '[')})
    EXPECT_EQ(send_text(host, "POST", "/ufmRest/resources/pkeys", text), 400);
  EXPECT_EQ(send("DELETE", "/resources/pkeys"), 405);
  EXPECT_EQ(send("POST", "/cloudx/Network", good), 404);
  EXPECT_TRUE(host.store.kinds["partition"].empty() &&
              host.store.kinds["partition member"].empty());
}

TEST_F(Ufm, FailsOnAFullDiskAndOnAStandby) {
  host.store.full = true;
  EXPECT_EQ(add({bare(1)}), 503);
  EXPECT_EQ(send_text(standby, "GET", "/ufmRest/resources/pkeys", ""), 503);
  EXPECT_THAT(ufm_answer["error"], HasSubstr("node0 mlx5_0"));
}

}  // namespace
}  // namespace weft::test
