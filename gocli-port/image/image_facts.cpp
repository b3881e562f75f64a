#include "image/image_facts.hpp"

#include "store/format.hpp"

namespace kci {

void fields(Codec& codec, GateFacts& value) {
    codec.required("stage", value.stage);
    codec.required("enabled", value.enabled);
    codec.optional("locked", value.locked);
}

void fields(Codec& codec, ImageFacts& value) {
    codec.required("id", value.id);
    codec.required("provider", value.provider);
    codec.required("variables", value.variables);
    codec.required("container_images", value.container_images);
    codec.required("gates", value.gates);
    codec.optional("created", value.created);
    codec.optional("runtime", value.runtime);
    codec.optional("source", value.source);
    codec.optional("flags", value.flags);
}

namespace {

const Format facts_format{.remedy = "`kci image prune --all` removes it."};

}  // namespace

ImageFacts read_image_facts(const fs::path& folder, const std::string& name) {
    return facts_format.read<ImageFacts>(folder / name);
}

void write_image_facts(const fs::path& folder, const ImageFacts& facts, const std::string& name) {
    facts_format.write(folder / name, facts);
}

}  // namespace kci
