#pragma once

#include "base/secret.hpp"

namespace kci {

/// The parts of an http or https URL. They are empty if it is none.
struct Url {
    static Url of(const std::string& text);

    std::string scheme, host;
    int port = 0;           // the scheme's, unless it names one
    Secret user, password;  // decoded
    std::string without_login;

    /// As it was typed, but for the host.
    [[nodiscard]] std::string with_host(const std::string& other) const;

    Secret typed;
};

}  // namespace kci
