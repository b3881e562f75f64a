#pragma once

#include "vm/vm.hpp"
#include "vm/written_pages.hpp"

namespace kci {

/// Stores the memory and device state of a paused VM. QEMU refuses while it has a device that it cannot save.
void save_memory(Monitor& monitor, const fs::path& file, const Deadline& deadline);
/// The same, with the guest's RAM as files in `ram_folder` that a QEMU can map. A file that is among `changes`
/// is there already, and the pages that differ from it go with the device state.
void save_mappable_memory(Monitor& monitor, const fs::path& file, const fs::path& ram_folder,
                          const std::map<fs::path, PageSet>& changes, const Deadline& deadline);
/// Loads it into a QEMU that was started for that. The VM stays paused.
void load_memory(Monitor& monitor, const fs::path& file, const Deadline& deadline);
/// Lets a paused VM go on, also if a save of it was cut short.
void resume(const Vm& vm, const Deadline& deadline);

}  // namespace kci
