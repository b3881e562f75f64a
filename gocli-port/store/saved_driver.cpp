#include "store/saved_driver.hpp"

#include "store/format.hpp"

namespace kci {

void fields(Codec& codec, SavedDriver& value) {
    codec.required("digest", value.digest);
    codec.required("below", value.below);
    codec.optional("good_until", value.good_until);
    codec.required("offer", value.state.offer);
    codec.required("numbers", value.state.numbers);
    codec.required("containers", value.state.containers);
    codec.required("follows_plugging", value.state.follows_plugging);
}

namespace {

const Format saved_driver_format;
const std::string saved_driver_file = "driver.json";

}  // namespace

bool holds_own_driver(const fs::path& entry) { return entry.filename().string().ends_with(driver_entry_suffix); }

SavedDriver read_saved_driver(const fs::path& entry) {
    return saved_driver_format.read<SavedDriver>(entry / saved_driver_file);
}

void write_saved_driver(const fs::path& entry, const SavedDriver& saved) {
    saved_driver_format.write(entry / saved_driver_file, saved);
}

}  // namespace kci
