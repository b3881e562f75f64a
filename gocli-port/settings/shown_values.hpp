#pragma once

#include "base/secret.hpp"
#include "settings/setting.hpp"

namespace kci {

/// A value as it was typed, valid or not, with a mark in the place of each secret.
std::string shown_value(const Setting& setting, const std::string& typed);
/// For a URL or a reference that may begin with `user:password@`.
std::string with_masked_login(const std::string& address);

/// One `key=value` of `helm --set`. Both parts keep their backslashes.
struct Assignment {
    std::string key;
    Secret value;
};
/// A piece without `=` is a value with no key.
std::vector<Assignment> split_assignments(const Secret& text);

}  // namespace kci
