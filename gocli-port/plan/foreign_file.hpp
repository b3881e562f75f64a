#pragma once

#include <string>

namespace kci {

/// Many programs read *.conf. Refuses such a file that is plainly not the kubelet's, and says where it belongs.
void require_not_foreign(const std::string& text, const std::string& origin);

}  // namespace kci
