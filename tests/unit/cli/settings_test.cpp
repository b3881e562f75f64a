#include <set>

#include "helpers.hpp"
#include "settings/values.hpp"

using namespace kci;

namespace {

Json value_of(const std::string& variable, const std::string& typed) {
    return settings_for({{variable, typed}})[setting_named(variable)];
}

template <typename Key, const std::string_view& id>
concept compiles_as = requires {
    typename std::bool_constant<(Key(id.data()), true)>;
};
constexpr std::string_view psa_id = "KUBEVIRT_PSA", misspelt_id = "KUBEVIRT_PAS", nvme_id = "--nvme";

std::string refusal_of(const Environment& environment, const Strings& flags = {}) {
    return refusal([&] { settings_for(environment, flags); });
}

std::string warnings_of(const Environment& environment) { return join(settings_for(environment).warnings(), "\n"); }

}  // namespace

TEST_CASE("booleans are read as people type them") {
    for (const char* typed : {"true", "TRUE", "1", "Yes", "on", " true ", "true\r", "true,"})
        CHECK(value_of("KUBEVIRTCI_DRA", typed) == true);
    for (const char* typed : {"false", "False", "0", "NO", "off\r\n"})
        CHECK(value_of("KUBEVIRTCI_DRA", typed) == false);
    for (const char* typed : {"", " ", "\r"}) CHECK(value_of("KUBEVIRTCI_DRA", typed).is_null());
}

TEST_CASE("a memory size has one meaning") {
    for (const char* typed : {"4096", "4096M", "4G", "4g", "4Gi", "4GB", "4GiB", "4 G", "4.0G", "4194304K", "4G,"}) {
        CAPTURE(typed);
        CHECK(value_of("KUBEVIRT_MEMORY_SIZE", typed) == 4 * GiB);
    }
    CHECK(value_of("KUBEVIRT_MEMORY_SIZE", "2.5G") == 2560 * MiB);
    CHECK(value_of("KUBEVIRT_MEMORY_SIZE", "2.3G") == 2356 * MiB);
}

TEST_CASE("a bad value is refused with its name and what is accepted") {
    const std::map<std::string, Strings> bad{
        {"KUBEVIRTCI_DRA", {"ture", "2", "true false", "\"true\""}},
        {"KUBEVIRT_MEMORY_SIZE",
         {"lots", "900M", "4", "-4G", "2,5G", "4GG", "1.2.3G", "G", "2T", "99999999999999999999G", "17179869188G"}},
        {"KUBEVIRT_NUM_NODES", {"0", "33", "-1", "2.0", "two", "1 2", "18446744073709551617"}},
        {"KUBEVIRT_WITH_ETC_CAPACITY", {"1024"}},
        {"KUBEVIRTCI_PREFIX", {"../x", "a b", ".hidden", "-a", "a.partial", std::string(64, 'a')}},
        {"K8S_FEATURE_GATES", {"A", "=true", "A=maybe", "A=true B=true", "A=true,A=false"}},
        {"KUBEVIRT_RESERVED_SYSTEM_CPUS", {"3-1", "-1", "0--0", "a", "0-99999"}},
        {"KUBEVIRTCI_MIRROR", {"mirror", "ftp://mirror", "http://", "http://a b"}},
        {"KUBEVIRTCI_QEMU", {"a\nb", "a\rb"}}};
    for (const auto& entry : bad) {
        for (const auto& typed : entry.second) {
            CAPTURE(typed);
            CHECK_THAT(refusal_of({{entry.first, typed}}), has_text(entry.first + "=\"") && has_text("Give "));
        }
    }
    for (const char* typed : {"xxxx:xx:xx.x", "65:00.8", "65:00"})
        CHECK_THAT(refusal_of({}, {"--gpu", typed}), has_text("a PCI address"));
    CHECK_THAT(refusal_of({{"KUBEVIRTCI_DRA", "true\u00a0"}}), has_text("true\\u00a0"));
    CHECK_THAT(refusal_of({{"KUBEVIRTCI_QEMU", "\xff"}}), has_text("not UTF-8"));
    CHECK_THAT(refusal_of({{"KUBEVIRTCI_QEMU", std::string(100000, 'a')}}), has_text("The limit is 4096"));
    CHECK_THAT(refusal_of({{"KUBEVIRTCI_ACCEL", "kmv"}}), has_text("Did you mean kvm?"));
}

TEST_CASE("values are brought to one form") {
    CHECK(value_of("KUBEVIRT_NUM_NODES", " 2 ") == 2);
    CHECK(value_of("K8S_FEATURE_GATES", ",").is_null());
    CHECK(value_of("KUBEVIRT_SWAP_BEHAVIOR", "limitedswap") == "LimitedSwap");
    CHECK(value_of("KUBEVIRT_RESERVED_SYSTEM_CPUS", "0-1, 3,") == "0-1,3");
    CHECK(value_of("KUBEVIRTCI_MIRROR", "http://127.0.0.1:8/") == "http://127.0.0.1:8");
    CHECK(value_of("KUBEVIRTCI_DROPINS", "/a/./b/") == "/a/b");
    CHECK(value_of("KUBEVIRTCI_DROPINS", "~") == value_of("KUBEVIRTCI_DROPINS", "~/"));
    CHECK(settings_for({}, {"--gpu=6A:00.1"})["--gpu"] == "0000:6a:00.1");
}

TEST_CASE("every range in the table includes its ends and no more") {
    for (const auto& setting : setting_table()) {
        if (setting.type != ValueType::integer) continue;
        CAPTURE(setting.id());
        const auto parse = [&](std::int64_t number) { return parse_value(setting, std::to_string(number), "it"); };
        const auto least = static_cast<std::int64_t>(setting.least), most = static_cast<std::int64_t>(setting.most);
        CHECK(parse(least) == least);
        CHECK(parse(most) == most);
        CHECK_THROWS_AS(parse(least - 1), UsageError);
        CHECK_THROWS_AS(parse(most + 1), UsageError);
    }
}

TEST_CASE("the table names each setting once") {
    std::set<std::string> names;
    for (const auto& setting : setting_table()) {
        CAPTURE(setting.id());
        CHECK_FALSE(setting.help.empty());
        if (!setting.variable.empty()) CHECK(names.emplace(setting.variable).second);
        for (const auto& flag : split(setting.flag, ',')) CHECK(names.insert(flag).second);
    }
}

TEST_CASE("a setting is read only under its own name and type") {
    STATIC_REQUIRE(compiles_as<BooleanSetting, psa_id>);
    STATIC_REQUIRE(compiles_as<SizesSetting, nvme_id>);
    STATIC_REQUIRE_FALSE(compiles_as<BooleanSetting, misspelt_id>);
    STATIC_REQUIRE_FALSE(compiles_as<NumberSetting, psa_id>);
    const Settings settings = settings_for({{"KUBEVIRT_PSA", "true"}});
    CHECK(settings.on(setting_named("KUBEVIRT_PSA")));
    CHECK_THROWS_WITH(settings.number(setting_named("KUBEVIRT_PSA")), has_text("a type that it does not have"));
    CHECK_THROWS_WITH(setting_named("KUBEVIRT_PAS"), has_text("no setting KUBEVIRT_PAS"));
    for (const auto& setting : setting_table()) CHECK(find_setting(setting.id()) == &setting);
}

TEST_CASE("what kubevirtci's scripts always pass is taken in silence") {
    CHECK(value_of("KUBEVIRT_SWAP_SIZE_IN_GB", "0") == 1);
    CHECK(value_of("KUBEVIRT_SWAPPINESS", "0") == 0);
    CHECK(warnings_of({{"KUBEVIRTCI_TAG", "latest"}}).empty());
    CHECK_THAT(warnings_of({{"KUBEVIRTCI_RUNTIME", "podman"}}), has_text("has no effect"));
}

TEST_CASE("flags win over extra arguments, which win over variables") {
    Environment environment{{"KUBEVIRT_NUM_NODES", "2"}};
    CHECK(settings_for({}).number("KUBEVIRT_NUM_NODES") == 1);
    CHECK(settings_for(environment).number("KUBEVIRT_NUM_NODES") == 2);
    environment["KUBEVIRT_PROVIDER_EXTRA_ARGS"] = "--nodes 3 --nvme 1G --nvme=2G --kernel-args 'a=$HOME b'";
    CHECK(settings_for(environment).number("KUBEVIRT_NUM_NODES") == 3);
    CHECK(settings_for(environment).sizes("--nvme") == std::vector{GiB, 2 * GiB});
    CHECK(settings_for(environment).text("--kernel-args") == "a=$HOME b");
    const Settings with_flags = settings_for(environment, {"--nodes", "4", "--nvme", "5M,6M"});
    CHECK(with_flags.quote("KUBEVIRT_NUM_NODES") == "--nodes=4");
    CHECK(with_flags.sizes("--nvme") == std::vector{5 * MiB, 6 * MiB});
    CHECK(settings_for({{"KUBEVIRTCI_DRA", "true"}}, {"--dra=false"})["KUBEVIRTCI_DRA"] == false);
}

TEST_CASE("flags take gocli's forms") {
    for (const Strings& flags : {Strings{"-m", "2.5G"}, {"-m2.5G"}, {"-m=2.5G"}, {"--memory=2.5G"}})
        CHECK(settings_for({}, flags)["KUBEVIRT_MEMORY_SIZE"] == 2560 * MiB);
    CHECK(settings_for({}, {"--qemu-args", "-no-hpet"})["--qemu-args"] == Json::array({"-no-hpet"}));
    CHECK_THAT(refusal_of({}, {"--memroy=4G"}), has_text("unknown flag --memroy. Did you mean --memory?"));
    CHECK_THAT(refusal_of({}, {"--memory"}), has_text("memory"));
    CHECK_THAT(refusal_of({}, {"--nvme=1G,1G,1G,1G,1G", "--nvme=1G,1G,1G,1G"}), has_text("at most 8"));
    CHECK_THAT(refusal_of({{"KUBEVIRT_PROVIDER_EXTRA_ARGS", "--kernel-args a b"}}),
               has_text("\"b\" belongs to no flag"));
}

TEST_CASE("commands on an existing cluster read only where it is") {
    const Environment environment{{"KUBEVIRT_MEMORY_SIZE", "lots"},
                                  {"KUBEVIRT_PROVIDER_EXTRA_ARGS", "--nvme huge --prefix lab"}};
    CHECK(settings_for(environment, {}, Scope::location).text("KUBEVIRTCI_PREFIX") == "lab");
    CHECK(settings_for(environment, {"--prefix=other"}, Scope::location).text("KUBEVIRTCI_PREFIX") == "other");
    CHECK_FALSE(
        settings_for({{"KUBEVIRT_PROVIDER_EXTRA_ARGS", "'unclosed"}}, {}, Scope::location).is_set("KUBEVIRTCI_PREFIX"));
}

TEST_CASE("what kci does not offer is refused, unless it is left at its default") {
    for (const auto& setting : setting_table()) {
        if (setting.role != Role::refused || setting.variable.empty()) continue;
        const std::string name(setting.variable);
        Environment given{{name, setting.fallback == "true" ? "false" : "true"}};
        if (!setting.needs.empty()) given[std::string(setting.needs)] = "true";
        CHECK_THAT(refusal_of(given), has_text(name) && has_text(std::string(setting.help)));
        CHECK(warnings_of({{name, std::string(setting.fallback)}}).empty());
    }
    CHECK(warnings_of({{"KUBEVIRT_DEPLOY_ISTIO", "false"}}).empty());
}

TEST_CASE("a setting that would have no effect gets a warning") {
    CHECK_THAT(warnings_of({{"KUBEVIRTCI_DAR", "true"}}), has_text("Did you mean KUBEVIRTCI_DRA?"));
    CHECK_THAT(warnings_of({{"kubevirt_num_nodes", "2"}}), has_text("Did you mean KUBEVIRT_NUM_NODES?"));
    CHECK_THAT(warnings_of({{"KUBEVIRT_SWAP_SIZE_IN_GB", "4"}}), has_text("without KUBEVIRT_SWAP_ON=true"));
    const Environment extra_prefix{{"KUBEVIRT_PROVIDER_EXTRA_ARGS", "--prefix mine"}};
    CHECK_THAT(join(settings_for(extra_prefix, {"--prefix", "k8s-1.34"}).warnings(), ""),
               has_text("set KUBEVIRTCI_PREFIX"));
    CHECK(warnings_of(extra_prefix).empty());
    CHECK(warnings_of({{"KUBECONFIG", "/a"}, {"KUBEVIRT_E2E_FOCUS", "a"}, {"KUBERNETES_SERVICE_HOST", "a"}}).empty());
}

TEST_CASE("a request compares meanings, not spellings") {
    const auto request =
        settings_for({{"KUBEVIRT_MEMORY_SIZE", "4096"}, {"KUBEVIRT_NUM_NODES", "1"}, {"KUBEVIRTCI_WARM", "no"}})
            .request();
    CHECK(request == settings_for({}, {"--memory=4Gi"}).request());
    CHECK(request != settings_for({}, {"--memory=5Gi"}).request());
}

TEST_CASE("property: any size reads back in any spelling") {
    Dice dice(1);
    for (int round = 0; round < 1000; ++round) {
        const std::uint64_t number = 1 + dice.below(100000), power = dice.below(4),
                            bytes = number * (KiB << (10 * power));
        std::string typed = std::to_string(number) + dice.one_of({"", " "});
        typed += "KMGTkmgt"[power + 4 * dice.below(2)];
        typed += dice.one_of({"", "i", "B", "iB", "b"});
        CAPTURE(typed);
        REQUIRE(parse_size(typed, 0) == bytes);
        REQUIRE(parse_size(size_text(bytes), 0) == bytes);
    }
}

TEST_CASE("property: any gate list reads back in any spelling") {
    const Setting setting{.variable = "GATES", .type = ValueType::switches};
    Dice dice(2);
    for (int round = 0; round < 300; ++round) {
        Json gates;
        std::string typed;
        for (auto count = 1 + dice.below(6); count > 0; --count) {
            const std::string name = dice.text({"A", "b", "7", ".", "/"}, 8) + std::to_string(count);
            const bool on = dice.below(2) == 1;
            gates[name] = on;
            typed += name + dice.one_of({"=", " = "});
            typed += on ? dice.one_of({"true", "TRUE", "1", "on"}) : dice.one_of({"false", "No", "0"});
            typed += dice.one_of({",", ", ", ",,", ",\r\n"});
        }
        CAPTURE(typed);
        REQUIRE(parse_value(setting, typed, "it") == gates);
        REQUIRE(parse_value(setting, value_text(setting, gates), "it") == gates);
    }
}
