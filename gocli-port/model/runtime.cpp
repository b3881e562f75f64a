#include "model/runtime.hpp"

namespace kci {

Strings runtime_names() {
    Strings names;
    for (const auto& file : embedded_tree("templates/runtimes")) {
        if (file.first.ends_with("/runtime.yaml")) names.push_back(split(file.first, '/').front());
    }
    return names;
}

ContainerRuntime runtime_called(const std::string& name) {
    const std::string folder = "templates/runtimes/" + name;
    const Json facts = render_template("runtimes/" + name + "/runtime.yaml").front();
    const Json& variables = facts.at("variables");
    FileTree own = embedded_tree(folder);
    return {.name = name,
            .unit = variables.at("RUNTIME_UNIT"),
            .socket = variables.at("RUNTIME_SOCKET"),
            .variables = variables,
            .files = embedded_tree(folder + "/root"),
            .dropins = embedded_tree(folder + "/dropins"),
            .programs = facts.at("programs"),
            .in_debian = facts.at("inDebian"),
            .list_images = embedded(folder + "/list-images.sh"),
            .list_layers = embedded(folder + "/list-layers.sh"),
            .load_image = embedded(folder + "/load-image.sh"),
            .name_image = embedded(folder + "/name-image.sh"),
            .check_cdi = embedded(folder + "/check-cdi.sh"),
            .list_unpacked = own["list-unpacked.sh"],
            .unpack_layer = own["unpack-layer.sh"],
            .release_layers = own["release-layers.sh"]};
}

}  // namespace kci
