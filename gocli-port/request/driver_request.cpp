#include "request/driver_request.hpp"

#include "base/error.hpp"
#include "settings/shown_values.hpp"
#include "store/secrets.hpp"
#include "supply/image_source.hpp"

namespace kci {

DriverSource asked_driver(const Settings& settings) {
    DriverSource source{.path = settings.text("KUBEVIRTCI_DRA_DRIVER"),
                        .space = settings.text("KUBEVIRTCI_DRA_DRIVER_NAMESPACE"),
                        .images = split_list(settings.text("KUBEVIRTCI_DRA_DRIVER_IMAGES"))};
    if (lower(source.path) == "none") source.path.clear();
    for (const auto& file : settings["KUBEVIRTCI_DRA_DRIVER_VALUES"]) source.values.push_back(file);
    if (settings.is_set("KUBEVIRTCI_DRA_DRIVER_SET")) source.set = {settings.secret("KUBEVIRTCI_DRA_DRIVER_SET")};
    for (const AnySetting option :
         {AnySetting("KUBEVIRTCI_DRA_DRIVER_VALUES"), AnySetting("KUBEVIRTCI_DRA_DRIVER_SET"),
          AnySetting("KUBEVIRTCI_DRA_DRIVER_NAMESPACE"), AnySetting("KUBEVIRTCI_DRA_DRIVER_IMAGES")}) {
        if (settings.is_set(option) && !source.is_given())
            refuse("{} is for a driver of your own. Name one in KUBEVIRTCI_DRA_DRIVER, or unset it.",
                   settings.quote(option));
    }
    if (includes(source.images, standard_input))
        refuse("{} cannot read standard input. Give an archive, or use `kci driver reload --image -`.",
               settings.quote("KUBEVIRTCI_DRA_DRIVER_IMAGES"));
    return with_full_paths(source);
}

DriverSource with_full_paths(DriverSource source) {
    if (source.is_remote() && with_masked_login(source.path) != source.path)
        refuse("the chart {} has a login in its name. Take it out, and use `helm registry login`.",
               with_masked_login(source.path));
    hide_secrets_of(source);
    if (source.is_given() && !source.is_remote()) source.path = fs::absolute(source.path);
    for (auto& file : source.values) file = fs::absolute(file);
    for (auto& image : source.images) {
        if (image != standard_input && fs::is_regular_file(image)) image = fs::absolute(image);
    }
    return source;
}

}  // namespace kci
