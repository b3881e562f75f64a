#pragma once

#include "image/image_store.hpp"
#include "plan/plan.hpp"
#include "store/warm_traits.hpp"

namespace kci {

/// Covers everything that shapes the guests, and nothing of one instance.
WarmTraits warm_traits(const Plan& plan, const NodeImage& image, const HostFacts& host);

std::string warm_key_with_addons(std::string bare_key, const std::vector<Addon>& addons);

}  // namespace kci
