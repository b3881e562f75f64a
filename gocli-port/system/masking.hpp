#pragma once

#include "base/json.hpp"
#include "base/secret.hpp"
#include "base/text.hpp"

/// Keeps secrets out of text that kci has not composed, such as other programs' complaints and the nodes' logs.
namespace kci {

/// From now on this process masks the value wherever it turns up. One of fewer than six characters would match too
/// much.
void hide(const Secret& secret);
/// Hides all that `redact` would find in the text.
void hide_secrets_in(std::string_view text);
/// Hides the values of the Secrets among Kubernetes objects.
void hide_secrets_among(const Json& objects);

/// Without the hidden values, and without logins in URLs. Every message goes through this.
std::string masked(std::string_view text);
/// Also without whatever looks like a secret: keys, tokens, and the values of names such as `password`.
std::string redact(std::string_view text);
/// The same for each text in a tree.
Json redact_texts(Json tree);
bool looks_secret(std::string_view text);

}  // namespace kci
