#pragma once

#include <fmt/format.h>

#include <stdexcept>

namespace kci {

/// Something went wrong while working. Exit status 1.
struct Error : std::runtime_error {
    using std::runtime_error::runtime_error;
};

/// The command line, a setting or a user's file is wrong. Exit status 2.
struct UsageError : Error {
    using Error::Error;
};

/// A peer could not be reached or dropped the connection, so trying again may help.
struct TransportError : Error {
    using Error::Error;
};

/// The peer has answered no, or has ended. Unlike other failures to reach it, this is not what a slow one does.
struct Rebuff : TransportError {
    using TransportError::TransportError;
};

/// Input is past a stated limit.
struct TooLarge : UsageError {
    using UsageError::UsageError;
};

/// Stored data is proven to be wrong, so trying again cannot help.
struct Damaged : Error {
    using Error::Error;
};

/// A signal asked us to stop. Not an `Error`, so that no fallback swallows it.
struct Interrupted : std::runtime_error {
    explicit Interrupted(int number) : std::runtime_error("interrupted"), signal(number) {}
    int signal;
};

template <typename Kind = Error, typename... Args>
[[noreturn]] void fail(fmt::format_string<Args...> text, Args&&... args) {
    throw Kind(fmt::format(text, std::forward<Args>(args)...));
}

template <typename... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> text, Args&&... args) {
    throw UsageError(fmt::format(text, std::forward<Args>(args)...));
}

}  // namespace kci
