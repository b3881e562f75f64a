#pragma once

#include "base/json.hpp"

namespace kci {

/// Calls `visit` for each value below `tree`, with the key of the nearest map around it.
template <typename Tree, typename Visit>
void walk(Tree& tree, const std::string& key, const Visit& visit) {
    visit(tree, key);
    if (!tree.is_structured()) return;
    for (auto& item : tree.items()) walk(item.value(), tree.is_array() ? key : item.key(), visit);
}

/// An image's name without its tag or digest.
inline std::string untagged(const std::string& image) {
    return image.substr(0, image.find_first_of(":@", image.rfind('/') + 1));
}

}  // namespace kci
