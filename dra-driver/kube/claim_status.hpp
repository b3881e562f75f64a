#pragma once
// This driver's entries in a claim's `status.devices`.

#include "core/node.hpp"

namespace kci::driver {

/// The binding conditions of a device that attaches.
inline const std::string attached_condition = "Attached", attach_failed_condition = "AttachFailed";

/// Without the times that would make every comparison fail.
Json our_statuses(const Config& config, const Json& object);
Json with_statuses(const Config& config, Json object, const Json& ours);

Json prepared_statuses(const Node& node, const Claim& claim, const Json& object);

/// Whether the scheduler waits for this node to attach one of the claim's devices.
bool awaits_attachment(const Config& config, const Json& object);
/// For such a claim. `fault` is what is left of the one that is set.
Json attachment_statuses(const Node& node, const Json& object, const side_channel::Fault& fault);

}  // namespace kci::driver
