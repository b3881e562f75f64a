#include "core/config.hpp"

#include <map>
#include <stdexcept>

namespace kci::driver {
namespace {

template <Named Enum>
std::map<std::string, Enum> by_name() {
    std::map<std::string, Enum> choices;
    for (const char* name : names_of(Enum{})) {
        if (*name != 0) choices[name] = *named<Enum>(name);
    }
    return choices;
}

template <typename Value>
Value choose(const std::string& flag, const std::string& text, const std::map<std::string, Value>& choices) {
    if (const auto found = choices.find(text); found != choices.end()) return found->second;
    std::string names;
    for (const auto& choice : choices) names += (names.empty() ? "" : "|") + choice.first;
    throw std::invalid_argument("expected " + flag + "=" + names + ", not '" + text + "'");
}

}  // namespace

void apply_flag(Config& config, const std::string& argument) {
    const auto equals = argument.find('=');
    const std::string flag = argument.substr(0, equals);
    const std::string value = equals == std::string::npos ? "" : argument.substr(equals + 1);
    if (flag == "--mode") {
        config.mode = choose(flag, value, by_name<DeviceApi>());
    } else if (flag == "--api-version") {
        config.api_version = choose(flag, value, by_name<DraVersion>());
    } else if (flag == "--kubevirt-legacy") {
        config.kubevirt_legacy = choose<bool>(flag, value, {{"true", true}, {"false", false}});
    } else if (flag == "--kinds") {
        config.offering.kinds = split(value, ',');
    } else if (flag == "--lanes") {
        for (const auto& name : split(value, ','))
            config.offering.lanes.push_back(choose(flag, name, by_name<DeviceLane>()));
    } else {
        throw std::invalid_argument("unknown option '" + argument + "'");
    }
}

void add_features(Config& config, const std::string& names) {
    for (const auto& name : split(names, ','))
        config.offering.features.push_back(choose("DRA_FEATURES", name, by_name<DraFeature>()));
}

}  // namespace kci::driver
