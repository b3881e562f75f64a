#include "system/masking.hpp"

#include <re2/re2.h>

#include <boost/algorithm/string/replace.hpp>
#include <deque>
#include <mutex>
#include <set>

#include "base/digest.hpp"
#include "system/waiting.hpp"

namespace kci {
namespace {

/// Its one group is the secret.
struct Sign {
    explicit Sign(const std::string& text, bool only_by_name = false)
        : pattern(text, RE2::Latin1), named(only_by_name) {}

    RE2 pattern;
    bool named;
};

const Sign& url_login() {
    static const Sign sign(R"((?:https?|socks\w+|ftp|oci)://([^/?#\s"]+)@)");
    return sign;
}

const std::deque<Sign>& other_signs() {
    static const std::deque<Sign> signs = [] {
        const std::string name =
            R"((?i:passw(?:or)?d|passphrase|[-_.]pass|secret|token|credentials?|auth|authorization|dockerconfigjson|)"
            R"((?:api|access|secret|private)[-_]?key|key-data))";
        const std::string value = R"(("[^"\n]+"|'[^'\n]+'|[^\s"',;}]+))";
        std::deque<Sign> all;
        all.emplace_back(R"((-----BEGIN [A-Z ]*PRIVATE KEY-----(?s:.*?)(?:PRIVATE KEY-----|\z)))");
        all.emplace_back(R"(://[^/?#\s":@]*:([^/?#\s"]+)@)");  // as of a database
        all.emplace_back(R"((eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,}))");
        all.emplace_back(R"(\b([a-f0-9]{6}\.[a-f0-9]{16})\b)");
        all.emplace_back(R"([Tt]oken[:= ]{1,2}"?([a-z0-9]{6}\.[a-z0-9]{16}))");
        all.emplace_back(R"(\b(?:Basic|Bearer) ([\w+/.~-]+[A-Z0-9=][\w+/=.~-]*))");
        all.emplace_back(R"(\bsecret,\S*data=([^\s,']+))");  // QEMU's
        all.emplace_back(name + R"([ \t]*=[ \t]*)" + value, true);
        all.emplace_back(name + R"(["'][ \t]*:[ \t]*)" + value, true);
        all.emplace_back(R"((?m:^[ \t-]*|[{,] *)[\w.-]*)" + name + R"(:[ \t]+)" + value, true);
        all.emplace_back(name + R"(["']?,?\s+"?value"?:[ \t]*)" + value, true);  // a container's variable
        return all;
    }();
    return signs;
}

/// Beside such a name may also stand a switch, a path, a variable, or the start of more YAML.
bool is_harmless(std::string_view value) {
    return contains("/${[|>*", value.substr(0, 1)) || includes(Strings{"true", "false", "null", "none"}, lower(value));
}

/// Each is a part of `text`, in order.
std::vector<std::string_view> find_all(std::string_view text, const Sign& sign) {
    std::vector<std::string_view> found;
    std::array<re2::StringPiece, 2> match;
    for (std::size_t at = 0;
         sign.pattern.Match({text.data(), text.size()}, at, text.size(), RE2::UNANCHORED, match.data(), 2);) {
        std::string_view value(match[1].data(), match[1].size());
        at = value.data() + value.size() - text.data();
        if (sign.named && contains("\"'", value.substr(0, 1))) value = value.substr(1, value.size() - 2);
        if (!sign.named || !is_harmless(value)) found.push_back(value);
    }
    return found;
}

std::string without(std::string_view text, const Sign& sign) {
    std::string result;
    const char* kept = text.data();
    for (const auto value : find_all(text, sign)) {
        result.append(kept, value.data()).append(secret_mark);
        kept = value.data() + value.size();
    }
    return result.append(kept, text.data() + text.size());
}

std::vector<std::string_view> secrets_in(std::string_view text) {
    auto found = find_all(text, url_login());
    for (const Sign& sign : other_signs()) {
        for (const auto value : find_all(text, sign)) found.push_back(value);
    }
    return found;
}

struct HiddenValues {
    std::mutex guard;
    /// By length, so that one which holds another goes first.
    std::set<std::pair<std::size_t, std::string>, std::greater<>> values;
};

HiddenValues& hidden_values() {
    static HiddenValues hidden;
    return hidden;
}

}  // namespace

void hide(const Secret& secret) {
    constexpr std::size_t shortest = 6;
    const std::string value = trim(secret.reveal());
    const std::scoped_lock lock(hidden_values().guard);
    if (value.size() >= shortest) hidden_values().values.emplace(value.size(), value);
}

void hide_secrets_in(std::string_view text) {
    for (const auto value : secrets_in(text)) hide(Secret(std::string(value)));
    for (const auto login : find_all(text, url_login())) hide(Secret(std::string(login.substr(login.find(':') + 1))));
}

void hide_secrets_among(const Json& objects) {
    const Strings public_keys{"ca.crt", "tls.crt", "namespace", "user", "username"};
    for (const auto& object : objects) {
        if (dig(object, "/kind") != "Secret") continue;
        for (const std::string field : {"/data", "/stringData"}) {
            for (const auto& item : dig(object, field).items()) {
                if (includes(public_keys, item.key())) continue;
                const std::string stored = scalar_text(item.value());
                std::string plain = stored;
                if (field == "/data") breakage_of([&] { plain = base64_decode(stored); });
                hide(Secret(stored));
                hide(Secret(plain));
                hide_secrets_in(plain);
            }
        }
    }
}

std::string masked(std::string_view text) {
    std::string result = contains(text, "://") ? without(text, url_login()) : std::string(text);
    const std::scoped_lock lock(hidden_values().guard);
    for (const auto& value : hidden_values().values) {
        if (contains(result, value.second)) boost::replace_all(result, value.second, secret_mark);
    }
    return result;
}

std::string redact(std::string_view text) {
    std::string result = masked(text);
    for (const Sign& sign : other_signs()) result = without(result, sign);
    return result;
}

Json redact_texts(Json tree) {
    if (tree.is_string()) return redact(tree.get_ref<const std::string&>());
    if (!tree.is_structured()) return tree;
    for (auto& value : tree) value = redact_texts(std::move(value));
    return tree;
}

bool looks_secret(std::string_view text) { return !secrets_in(text).empty(); }

}  // namespace kci
