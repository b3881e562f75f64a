#pragma once

#include <cstdint>
#include <string>

namespace kci {

/// The same certificate, for the same key, with a DNS name such as kci-ID in place of any other of that form.
/// All texts are PEM.
std::string reissue_with_name(const std::string& certificate, const std::string& dns_name,
                              const std::string& authority_key);

/// The same certificate, for the same key, valid from now.
std::string reissue_for_a_year(const std::string& certificate, const std::string& authority_key);

/// In Unix seconds.
std::int64_t certificate_expiry(const std::string& certificate);

}  // namespace kci
