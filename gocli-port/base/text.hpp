#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kci {

using Strings = std::vector<std::string>;

inline constexpr std::uint64_t KiB = 1024, MiB = 1024 * KiB, GiB = 1024 * MiB, TiB = 1024 * GiB;

bool is_utf8(std::string_view text);
/// Without a byte-order mark, and with line feeds as line ends.
std::string unix_text(std::string_view text);

std::string trim(std::string_view text);
std::string lower(std::string_view text);
/// The trimmed, non-empty pieces between separators.
Strings split(std::string_view text, char separator);
std::string join(const Strings& pieces, std::string_view separator);
std::string last_lines(std::string_view text, std::size_t count);
std::string indent(std::string_view text);
/// Escapes control characters, so that a bad value can be shown in a message.
std::string printable(std::string_view text, std::size_t longest = 200);
std::optional<std::int64_t> to_integer(std::string_view text);
/// The largest unit that divides the size, such as 500M or 1G.
std::string size_text(std::uint64_t bytes);
std::string rounded_size_text(std::uint64_t bytes);
std::string time_text(std::int64_t unix_seconds);
/// The reverse.
std::optional<std::int64_t> to_unix_time(const std::string& text);

/// The candidate a few typing mistakes away from `word`, if there is one.
std::optional<std::string> nearest(std::string_view word, const Strings& candidates);
/// " Did you mean X?", or nothing.
std::string suggestion(std::string_view word, const Strings& candidates);

inline bool contains(std::string_view text, std::string_view part) { return text.find(part) != text.npos; }

inline bool is_hex(std::string_view text, std::size_t digits) {
    return text.size() == digits && text.find_first_not_of("0123456789abcdef") == text.npos;
}

template <typename Item, typename Wanted>
bool includes(const std::vector<Item>& items, const Wanted& wanted) {
    return std::find(items.begin(), items.end(), wanted) != items.end();
}

inline void append(Strings& target, const Strings& more) { target.insert(target.end(), more.begin(), more.end()); }

}  // namespace kci
