#include "base/text.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>
#include <utf8.h>

#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/split.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <charconv>

namespace kci {
namespace {

/// Edit distance in which swapping two neighbours counts as one mistake.
std::size_t mistakes(const std::string& a, const std::string& b) {
    std::vector cost(a.size() + 1, std::vector<std::size_t>(b.size() + 1));
    for (std::size_t i = 0; i <= a.size(); ++i) {
        for (std::size_t j = 0; j <= b.size(); ++j) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            cost[i][j] =
                std::min({cost[i - 1][j] + 1, cost[i][j - 1] + 1, cost[i - 1][j - 1] + (a[i - 1] != b[j - 1])});
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
                cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
            }
        }
    }
    return cost[a.size()][b.size()];
}

}  // namespace

bool is_utf8(std::string_view text) { return utf8::is_valid(text.begin(), text.end()); }

std::string unix_text(std::string_view text) {
    std::string result(text.substr(text.starts_with("\ufeff") ? 3 : 0));
    // A carriage return ends a line just before a line feed, or after the last one. Elsewhere it is data.
    std::replace(result.begin() + static_cast<std::ptrdiff_t>(result.rfind('\n') + 1), result.end(), '\r', '\n');
    return boost::replace_all_copy(result, "\r\n", "\n");
}

std::string trim(std::string_view text) { return boost::trim_copy_if(std::string(text), boost::is_any_of(" \t\r\n")); }

std::string lower(std::string_view text) {
    std::string result(text);
    for (char& c : result) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    return result;
}

Strings split(std::string_view text, char separator) {
    Strings pieces;
    boost::split(pieces, text, [&](char c) { return c == separator; });
    std::transform(pieces.begin(), pieces.end(), pieces.begin(), trim);
    std::erase(pieces, "");
    return pieces;
}

std::string join(const Strings& pieces, std::string_view separator) {
    return fmt::to_string(fmt::join(pieces, separator));
}

std::string last_lines(std::string_view text, std::size_t count) {
    Strings lines = split(text, '\n');
    if (lines.size() > count) lines.erase(lines.begin(), lines.end() - static_cast<std::ptrdiff_t>(count));
    return join(lines, "\n");
}

std::string indent(std::string_view text) { return "  " + join(split(text, '\n'), "\n  "); }

std::string printable(std::string_view text, std::size_t longest) {
    std::size_t shown = std::min(text.size(), longest);
    while (shown > 0 && shown < text.size() && (text[shown] & 0xc0) == 0x80) --shown;  // not within a character
    std::string result;
    for (const unsigned char c : text.substr(0, shown)) {
        result += c < ' ' || c == 0x7f ? fmt::format("\\x{:02x}", c) : std::string(1, static_cast<char>(c));
    }
    // These come along when text is pasted, and cannot be seen.
    for (const auto& [bytes, name] : {std::pair{"\u00a0", "\\u00a0"}, {"\u200b", "\\u200b"}, {"\ufeff", "\\ufeff"}}) {
        boost::replace_all(result, bytes, name);
    }
    return shown < text.size() ? result + "..." : result;
}

std::optional<std::int64_t> to_integer(std::string_view text) {
    std::int64_t value = 0;
    const auto parsed = std::from_chars(text.data(), text.data() + text.size(), value);
    if (parsed.ec != std::errc{} || parsed.ptr != text.data() + text.size()) return std::nullopt;
    return value;
}

std::string size_text(std::uint64_t bytes) {
    for (const auto& [unit, letter] : {std::pair{TiB, 'T'}, {GiB, 'G'}, {MiB, 'M'}, {KiB, 'K'}}) {
        if (bytes >= unit && bytes % unit == 0) return fmt::format("{}{}", bytes / unit, letter);
    }
    return fmt::format("{}B", bytes);
}

std::string rounded_size_text(std::uint64_t bytes) {
    if (bytes >= GiB) return fmt::format("{:.1f} GiB", static_cast<double>(bytes) / GiB);
    return fmt::format("{} MiB", bytes / MiB);
}

std::string time_text(std::int64_t unix_seconds) {
    return fmt::format("{:%Y-%m-%dT%H:%M:%SZ}", fmt::gmtime(static_cast<std::time_t>(unix_seconds)));
}

std::optional<std::int64_t> to_unix_time(const std::string& text) {
    std::tm parts{};
    if (::strptime(text.c_str(), "%FT%TZ", &parts) == nullptr) return std::nullopt;
    return ::timegm(&parts);
}

std::optional<std::string> nearest(std::string_view word, const Strings& candidates) {
    constexpr std::size_t longest_name = 128;
    if (word.size() > longest_name) return std::nullopt;
    std::optional<std::string> best;
    std::size_t limit = std::clamp<std::size_t>(word.size() / 3, 1, 3);
    for (const auto& candidate : candidates) {
        if (candidate.size() > word.size() + limit || word.size() > candidate.size() + limit) continue;
        const std::size_t distance = mistakes(lower(word), lower(candidate));
        if (distance < limit || (distance == limit && !best)) {
            best = candidate;
            limit = distance;
        }
    }
    return best;
}

std::string suggestion(std::string_view word, const Strings& candidates) {
    const auto match = nearest(word, candidates);
    return match ? fmt::format(" Did you mean {}?", *match) : "";
}

}  // namespace kci
