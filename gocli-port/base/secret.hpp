#pragma once

#include <string>
#include <utility>

namespace kci {

/// What stands in the place of a secret.
inline const std::string secret_mark = "***";

/// A password, a key, or a text that may hold one. It is no string, so formatting it, joining it or putting it in JSON
/// does not compile. `reveal` marks each place that it goes to.
class Secret {
  public:
    Secret() = default;
    explicit Secret(std::string text) : text_(std::move(text)) {}

    [[nodiscard]] const std::string& reveal() const { return text_; }
    [[nodiscard]] bool empty() const { return text_.empty(); }
    bool operator==(const Secret&) const = default;

  private:
    std::string text_;
};

}  // namespace kci
