#include "base/text.hpp"
#include "catch.hpp"
#include "network-policy/ruleset.hpp"

namespace kci::driver::network_policy {
namespace {

/// "server" runs here. The others differ in namespace, labels and the number behind the port name "web".
struct PolicyBench {
    PolicyBench() {
        add_pod("server", "lab", {{"app", "server"}}, "10.0.1.1", 80)["spec"]["nodeName"] = "here";
        add_pod("red", "lab", {{"colour", "red"}}, "10.0.2.1", 8080);
        add_pod("plain", "lab", nullptr, "10.0.2.2", 8080);
        add_pod("blue", "shop", {{"colour", "blue"}}, "10.0.2.3", 9090);
    }

    Json& add_pod(const char* name, const char* pod_namespace, const Json& labels, const char* address, int web) {
        Json& pod = pods[name];
        pod["metadata"] = {{"namespace", pod_namespace}, {"labels", labels}};
        pod["spec"]["nodeName"] = "there";
        pod["spec"]["containers"][0]["ports"][0] = {{"name", "web"}, {"containerPort", web}, {"protocol", "TCP"}};
        pod["status"]["podIPs"][0]["ip"] = address;
        return pod;
    }

    /// The lines that judge packets by address or port, under a policy with this spec in "lab".
    Strings rules(const std::string& spec) const {
        Summaries summaries;
        for (const auto& [name, pod] : pods) summaries[name] = summarize_pod(pod);
        const Json policy{{"metadata", {{"namespace", "lab"}}}, {"spec", Json::parse(spec)}};
        const Cluster cluster{.policies = {{"uid", summarize_policy(policy)}},
                              .pods = pods_from(summaries, "here"),
                              .namespace_labels = {{"lab", nullptr}, {"shop", {{"team", "sales"}}}},
                              .pod_cidrs = parse_cidrs({"10.0.1.0/24", "fd00:1::/64"})};
        Strings lines = split(ruleset_for(cluster), '\n');
        std::erase_if(lines, [](const std::string& line) {
            return !(contains(line, "addr ") || contains(line, "dport") || contains(line, "l4proto")) ||
                   contains(line, " . ");
        });
        return lines;
    }

    /// How the server's ingress rule matches `peer`.
    std::string sources(const std::string& peer) const {
        const Strings lines = rules(R"({"ingress": [{"from": [)" + peer + "]}]}");
        if (lines == Strings{server_drop}) return "none";
        REQUIRE(lines.size() == 2);
        const auto start = lines[0].find("saddr ") + 6;
        return lines[0].substr(start, lines[0].rfind(" accept") - start);
    }

    const std::string server_drop = "ip daddr { 10.0.1.1 } drop";
    std::map<std::string, Json> pods;
};

}  // namespace

TEST_CASE("a policy's networks are written anew from their bits") {
    const auto written = [](const char* text) { return parse_cidr(text).value_or(Cidr{}).text; };
    CHECK(written("10.1.255.3/17") == "10.1.128.0/17");
    CHECK(written("010.001.2.3/32") == "10.1.2.3");
    CHECK(written("1.2.3.4/0") == "0.0.0.0/0");
    CHECK(written("FD00::1:ffff/113") == "fd00:0:0:0:0:0:1:8000/113");
    CHECK(written("::ffff:10.1.2.3/120") == "10.1.2.0/24");
    for (const char* bad : {"", "1.2.3", "1.2.3.256", "1.2.3.4/33", "1.2.3.4/-1", "::/", "1.2.3.4 accept", "::/0;"}) {
        CHECK(written(bad).empty());
    }
}

TEST_CASE_METHOD(PolicyBench, "a policy isolates this node's pods in the directions of its types") {
    const std::string egress_drop = "ip saddr { 10.0.1.1 } drop";
    CHECK(rules("{}") == Strings{server_drop});
    CHECK(rules(R"({"policyTypes": ["Egress"], "ingress": [{}]})") == Strings{egress_drop});
    CHECK(rules(R"({"policyTypes": ["Ingress"], "egress": [{}]})") == Strings{server_drop});
    CHECK(rules(R"({"egress": [{}]})") == Strings{"ip saddr { 10.0.1.1 } accept", egress_drop, server_drop});
    CHECK(rules(R"({"podSelector": {"matchLabels": {"colour": "red"}}})").empty());
    pods["server"]["metadata"]["namespace"] = "shop";
    CHECK(rules("{}").empty());
}

TEST_CASE_METHOD(PolicyBench, "an empty list of rules allows nothing, and one of peers or ports everything") {
    CHECK(rules(R"({"ingress": []})") == Strings{server_drop});
    CHECK(rules(R"({"ingress": [{"from": [], "ports": []}]})") == Strings{"ip daddr { 10.0.1.1 } accept", server_drop});
}

TEST_CASE_METHOD(PolicyBench, "a policy's peers are chosen by pod and by namespace") {
    CHECK(sources(R"({"podSelector": {}})") == "{ 10.0.1.1, 10.0.2.1, 10.0.2.2 }");
    CHECK(sources(R"({"namespaceSelector": {}})") == "{ 10.0.1.1, 10.0.2.1, 10.0.2.2, 10.0.2.3 }");
    CHECK(sources(R"({"podSelector": {"matchLabels": {"colour": "blue"}}})") == "none");
    const std::string red = R"("podSelector": {"matchLabels": {"colour": "red"}})";
    const std::string sales = R"("namespaceSelector": {"matchLabels": {"team": "sales"}})";
    CHECK(sources("{" + red + "}, {" + sales + "}") == "{ 10.0.2.1, 10.0.2.3 }");
    CHECK(sources("{" + red + ", " + sales + "}") == "none");
    pods["blue"]["metadata"]["namespace"] = "not-seen-yet";
    CHECK(sources(R"({"namespaceSelector": {}})") == "{ 10.0.1.1, 10.0.2.1, 10.0.2.2 }");
}

TEST_CASE_METHOD(PolicyBench, "a policy's selectors know four operators") {
    const auto by_colour = [&](const std::string& test) {
        return sources(R"({"namespaceSelector": {}, "podSelector": {"matchExpressions": [{"key": "colour", )" + test +
                       "}]}}");
    };
    CHECK(by_colour(R"("operator": "In", "values": ["green", "red"])") == "{ 10.0.2.1 }");
    CHECK(by_colour(R"("operator": "NotIn", "values": ["red"])") == "{ 10.0.1.1, 10.0.2.2, 10.0.2.3 }");
    CHECK(by_colour(R"("operator": "Exists")") == "{ 10.0.2.1, 10.0.2.3 }");
    CHECK(by_colour(R"("operator": "DoesNotExist")") == "{ 10.0.1.1, 10.0.2.2 }");
}

TEST_CASE_METHOD(PolicyBench, "a block applies to its own family, less its exceptions") {
    CHECK(sources(R"({"ipBlock": {"cidr": "10.0.0.1/8", "except": ["10.1.0.0/16", "10.1.1.0/24"]}})") ==
          "10.0.0.0/8 ip saddr != 10.1.0.0/16 ip saddr != 10.1.1.0/24");
    CHECK(sources(R"({"ipBlock": {"cidr": "10.0.0.0/8", "except": ["nonsense"]}})") == "none");
    CHECK(sources(R"({"ipBlock": {"cidr": "::/0"}})") == "none");
}

TEST_CASE_METHOD(PolicyBench, "a policy's ports have a protocol and may be a range") {
    CHECK(rules(R"({"ingress": [{"ports": [{"port": 1}, {"protocol": "UDP"}, {"protocol": "tcp accept;"},
                                           {"protocol": "SCTP", "port": 5, "endPort": 9}]}]})") ==
          Strings{"tcp dport 1 accept", "meta l4proto udp accept", "sctp dport 5-9 accept",
                  "ip daddr { 10.0.1.1 } jump to_pods_ports_0", server_drop});
}

TEST_CASE_METHOD(PolicyBench, "a port's name is looked up on the destination, with its protocol") {
    const std::string jump = "ip daddr { 10.0.1.1 } jump to_pods_ports_0";
    CHECK(rules(R"({"ingress": [{"ports": [{"port": "web"}]}]})") ==
          Strings{"ip daddr { 10.0.1.1 } tcp dport 80 accept", jump, server_drop});
    CHECK(rules(R"({"ingress": [{"ports": [{"port": "web", "protocol": "UDP"}, {"port": "other"}]}]})") ==
          Strings{jump, server_drop});

    // An init container serves only if it is a sidecar.
    for (const char* name : {"plain", "blue"})
        pods[name]["spec"]["initContainers"].swap(pods[name]["spec"]["containers"]);
    pods["blue"]["spec"]["initContainers"][0]["restartPolicy"] = "Always";
    CHECK(rules(R"({"policyTypes": ["Egress"],
                    "egress": [{"to": [{"ipBlock": {"cidr": "10.0.2.0/24"}}], "ports": [{"port": "web"}]}]})") ==
          Strings{"ip daddr { 10.0.1.1 } tcp dport 80 accept", "ip daddr { 10.0.2.1 } tcp dport 8080 accept",
                  "ip daddr { 10.0.2.3 } tcp dport 9090 accept",
                  "ip saddr { 10.0.1.1 } ip daddr 10.0.2.0/24 jump from_pods_ports_0", "ip saddr { 10.0.1.1 } drop"});
}

TEST_CASE_METHOD(PolicyBench, "policies pass over pods that have finished or use the node's network") {
    pods["red"]["status"]["phase"] = GENERATE("Succeeded", "Failed");
    pods["plain"]["spec"]["hostNetwork"] = true;
    CHECK(sources(R"({"podSelector": {}})") == "{ 10.0.1.1 }");
    pods["server"]["spec"]["hostNetwork"] = true;
    CHECK(rules("{}").empty());
}

TEST_CASE_METHOD(PolicyBench, "addresses without an owner are closed while an isolated pod awaits its own") {
    Json& starting = add_pod("starting", "lab", {{"app", "new"}}, "", 80);
    starting.erase("status");
    CHECK(rules("{}") == Strings{server_drop});
    starting["spec"]["nodeName"] = "here";
    CHECK(rules(R"({"podSelector": {"matchLabels": {"app": "server"}}})") == Strings{server_drop});
    CHECK(rules(R"({"podSelector": {"matchLabels": {"app": "new"}}})") ==
          Strings{"ip daddr 10.0.1.0/24 ip daddr != { 10.0.1.1 } drop", "ip6 daddr fd00:1:0:0:0:0:0:0/64 drop"});
}

TEST_CASE_METHOD(PolicyBench, "a pod that has lost its sandbox awaits another address than it shows") {
    Json& rebooted = add_pod("rebooted", "lab", {{"app", "new"}}, "10.0.1.9", 80);
    rebooted["spec"]["nodeName"] = "here";
    rebooted["status"]["conditions"][0] = {{"type", "PodReadyToStartContainers"}, {"status", "True"}};
    const std::string policy = R"({"podSelector": {"matchLabels": {"app": "new"}}})";
    CHECK(rules(policy) == Strings{"ip daddr { 10.0.1.9 } drop"});
    rebooted["status"]["conditions"][0]["status"] = "False";
    CHECK(rules(policy).at(0) == "ip daddr 10.0.1.0/24 ip daddr != { 10.0.1.1 } drop");
}

TEST_CASE_METHOD(PolicyBench, "an isolated pod may reach itself") {
    const Cluster cluster{.policies = {{"uid", {{"namespace", "lab"}, {"spec", Json::object()}}}},
                          .pods = pods_from({{"uid", summarize_pod(pods["server"])}}, "here")};
    CHECK_THAT(ruleset_for(cluster), has_text("ip saddr . ip daddr { 10.0.1.1 . 10.0.1.1 } accept"));
}

}  // namespace kci::driver::network_policy
