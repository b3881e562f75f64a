#pragma once

#include "cluster/cluster.hpp"
#include "store/saved_image.hpp"

/// The one way from a cluster to a saved image.
namespace kci {

/// Pauses all nodes at one moment.
void stand_still(const Cluster& cluster);
/// The same with nothing unwritten, so that their disks also boot without their memory.
void pause_for_saving(const Cluster& cluster, const std::string& last_command = ":");
/// Pauses them for as long as `save` takes. The saved nodes let the keys of `copies` in, and the cluster's own do not.
void pause_for_copies(const Cluster& cluster, const std::vector<ClusterPaths>& copies,
                      const std::function<void()>& save);
/// The nodes must be paused, and stay so. No device may be hot-plugged. Of a node that maps the RAM of
/// `base`, only the pages that it has written are copied.
void save_memories(const Cluster& cluster, const SavedImageDraft& draft, SavedForm form,
                   const std::optional<SavedImage>& base = {});

enum class Disks { all, without_hot_plugged };
/// The nodes must be paused or stopped.
void save_disks(const Cluster& cluster, SavedImageDraft& draft, SavedForm form, Disks which);

/// The nodes must be paused, or stopped unless `with_memory`. The draft shares what they still have of `origin`.
void save_changes(const Cluster& cluster, SavedImageDraft& draft, const std::optional<SavedImage>& origin,
                  bool with_memory);

/// Fails unless every node runs, and QEMU can save its devices once those that are hot-plugged are out.
void require_savable(const Cluster& cluster, const std::string& action, const std::string& remedy);
/// Takes the hot-plugged devices out of a running cluster for as long as `save` takes, and names any holder of one.
void without_devices(const Cluster& cluster, Operation::Kind kind, const std::string& action,
                     const std::function<void()>& save);

}  // namespace kci
