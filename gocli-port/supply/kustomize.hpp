#pragma once

#include <map>

#include "base/json.hpp"

namespace kci {

/// Finds the entries of an add-on's `patches` that are for an object.
class PatchIndex {
  public:
    explicit PatchIndex(const Json& patches);
    /// Their places in the list.
    [[nodiscard]] std::vector<std::size_t> of(const Json& object) const;

  private:
    std::multimap<Json, std::size_t> places_;  // by kind and name, which is null for all of a kind
};

/// What `kubectl kustomize` makes of the objects under the customisation's namespace, patches and images.
Json kustomized(const Json& objects, const Json& customisation);

}  // namespace kci
