#include "settings/link_values.hpp"

#include "settings/values.hpp"

namespace kci {
namespace {

Json as_path(const std::string& text) { return parse_value({.type = ValueType::path}, text, "a mount"); }

}  // namespace

MountWish split_mount(std::string text) {
    const bool read_only = lower(text).ends_with(":ro");
    if (read_only || lower(text).ends_with(":rw")) text.resize(text.size() - 3);
    const auto colon = text.rfind(':');
    return {trim(text.substr(0, colon)), colon == text.npos ? "" : trim(text.substr(colon + 1)), read_only};
}

Json parse_mounts(const std::string& text) {
    Json mounts = Json::array();
    for (const auto& piece : split_list(text)) {
        const auto [host, node, read_only] = split_mount(piece);
        if (host.empty() || !node.starts_with('/') || piece.find_first_of("\r\n") != piece.npos) return {};
        mounts.push_back(scalar_text(as_path(host)) + ":" + scalar_text(as_path(node)) + (read_only ? ":ro" : ""));
    }
    return mounts;
}

Json parse_port_mappings(const std::string& text) {
    Json mappings = Json::array();
    for (std::string piece : split(lower(text), ',')) {
        const bool udp = piece.ends_with("/udp");
        if (udp || piece.ends_with("/tcp")) piece.resize(piece.size() - 4);
        Strings ports = split(piece, ':');
        if (ports.size() > 2 || std::count(piece.begin(), piece.end(), ':') + 1 != std::ssize(ports)) return {};
        for (auto& port : ports) {
            const auto number = to_integer(port).value_or(0);
            if (number < 1 || number > UINT16_MAX) return {};
            port = std::to_string(number);
        }
        mappings.push_back(join(ports, ":") + (udp ? "/udp" : ""));
    }
    return mappings;
}

}  // namespace kci
