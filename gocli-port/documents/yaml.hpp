#pragma once

#include <functional>
#include <map>

#include "base/json.hpp"
#include "base/text.hpp"

namespace kci {

inline constexpr std::size_t max_yaml_depth = 64;
inline constexpr std::size_t max_yaml_nodes = 1'000'000;
/// With its aliases written out, a text may be this many times as large, and this many bytes more.
inline constexpr std::int64_t max_yaml_growth = 16, yaml_room_for_aliases = 256 * KiB;

/// What the files of one setting may come to together, so that many small ones cannot add up to too much.
class YamlBudget {
  public:
    static constexpr std::int64_t most_values = 5'000'000, most_added = 16 * MiB;
    using Place = std::function<std::string()>;

    void count_value(const Place& where);
    /// For bytes that stand nowhere in the files.
    void count_added(std::int64_t bytes, const Place& where);
    /// Once it has refused, further files need not be read.
    [[nodiscard]] bool spent() const { return values_ > most_values || added_ > most_added; }

  private:
    std::int64_t values_ = 0, added_ = 0;
};

struct YamlDocument {
    Json tree;
    std::string origin;
    std::map<std::string, int> lines;  // by JSON pointer; `read_yaml` keeps only the first

    /// "file:line" of the value at `pointer`, or of its nearest ancestor.
    [[nodiscard]] std::string where(std::string pointer) const;
};

/// The non-empty documents of a YAML text, with scalars typed as Kubernetes types them.
/// Bad syntax is refused with `origin` and the line.
std::vector<YamlDocument> read_yaml(std::string_view text, const std::string& origin, YamlBudget* budget = nullptr);
/// One of kci's own files, whose scalars are read by `cautious_scalar`. Refuses a text with no document or several.
YamlDocument read_one_yaml(std::string_view text, const std::string& origin);
/// Gives an unquoted scalar its meaning, which may depend on its JSON pointer.
using ScalarReader = std::function<Json(const std::string& text, const std::string& pointer)>;
YamlDocument read_one_yaml(std::string_view text, const std::string& origin, const ScalarReader& read_scalar,
                           YamlBudget* budget = nullptr);
/// All documents as one list.
Json parse_yaml_list(std::string_view text, const std::string& origin);

std::string to_yaml(const Json& tree);
std::string to_yaml_documents(const Json& list);

/// Refuses anything but a map of `allowed` keys at `pointer`.
void require_keys(const YamlDocument& document, const std::string& pointer, const Strings& allowed);

}  // namespace kci
