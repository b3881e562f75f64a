#include "install/image_delivery.hpp"

#include "base/digest.hpp"
#include "guest/bulk_input.hpp"
#include "model/image_name.hpp"
#include "system/progress.hpp"
#include "vm/allowance.hpp"

namespace kci {
namespace {

/// The runtime imports about as much in the time that the commands for one layer take.
constexpr std::int64_t price_of_a_layer = 3 * MiB;

/// How many of the lowest layers the host should prepare. The runtime puts the others on top.
std::size_t worth_preparing(const ImageLayers& layers, const std::set<std::string>& unpacked) {
    std::size_t best = 0;
    std::int64_t gain = 0, best_gain = 0;
    for (std::size_t index = 0; index < layers.size(); ++index) {
        if (!unpacked.contains(layers[index].chain_id))
            gain += static_cast<std::int64_t>(layers[index].bytes) - price_of_a_layer;
        if (gain > best_gain) std::tie(best, best_gain) = std::pair(index + 1, gain);
    }
    return best;
}

std::set<std::string> lines_of(const Guest& guest, const std::string& script) {
    const Strings lines = split(guest.run(script_command(script, {})), '\n');
    return {lines.begin(), lines.end()};
}

/// The blobs that are unpacked wherever the images use them.
std::set<std::string> needless_blobs(const std::vector<OverlayLayers>& images, const std::set<std::string>& unpacked) {
    std::set<std::string> needless, needed;
    for (const auto& image : images) {
        for (const auto& layer : image.layers)
            (unpacked.contains(layer.chain_id) ? needless : needed).insert(layer.digest);
    }
    std::erase_if(needless, [&](const std::string& digest) { return needed.contains(digest); });
    return needless;
}

}  // namespace

ImageDelivery::ImageDelivery(const Cluster& cluster, const fs::path& archive, std::string title)
    : cluster_(cluster),
      scratch_(cluster.paths.root / ("images-" + random_hex(8))),
      runtime_(runtime_called(cluster.spec.runtime)),
      title_(std::move(title)),
      layout(archive, scratch_.path() / "members") {}

void ImageDelivery::unpack_large_layers(const Guest& guest, OverlayLayers& image, Unpacked& unpacked) {
    for (std::size_t index = 0, count = worth_preparing(image.layers, unpacked.all); index < count; ++index) {
        const ImageLayer& layer = image.layers[index];
        if (unpacked.all.contains(layer.chain_id)) continue;
        Phase::detail(fmt::format("layer {} of {} to {}", index + 1, image.layers.size(), guest.vm.name()));
        const std::string below = index == 0 ? "" : image.layers[index - 1].chain_id;
        const auto obstacle = breakage_of([&] {
            std::unique_lock lock(guard_);
            const auto archives = image.archives_of(index);
            lock.unlock();
            const Outcome outcome =
                run_on_files(guest, script_command(runtime_.unpack_layer, {layer.chain_id, below, end_of_layer}),
                             archives, fmt::format("{} to unpack {}", guest.vm.name(), title_));
            if (outcome.status != 0) throw Error(trim(last_lines(outcome.err, 3)));
        });
        if (obstacle)
            return note(fmt::format("{} imports {} more slowly, because of its layer {}: {}", guest.vm.name(), title_,
                                    index + 1, printable(*obstacle)));
        unpacked.all.insert(layer.chain_id);
        unpacked.sent += layer.bytes;
    }
}

Strings ImageDelivery::import_archive(const Guest& guest, const fs::path& archive, const std::string& name) const {
    Phase::detail(fmt::format("{} imports {}", guest.vm.name(), rounded_size_text(fs::file_size(archive))));
    const Outcome outcome = run_on_files(guest, script_command(runtime_.load_image, {name}), {archive},
                                         fmt::format("{} to import {}", guest.vm.name(), title_));
    if (outcome.status != 0)
        fail("{} could not import {}:\n{}", guest.vm.name(), title_, indent(last_lines(outcome.err, 5)));
    Strings names = split(outcome.out, '\n');
    if (names.empty()) fail("{} gives its image no full name. Pass one with `kci image load --name`.", title_);
    // containerd keeps a name such as app:v1 as it is, while a pod that gives it asks for docker.io/library/app:v1.
    Strings full_names;
    for (const auto& given : names) {
        const auto parsed = ImageName::parse(given);
        const std::string full = parsed ? parsed->in_full() : given;
        if (!includes(names, full)) guest.run(script_command(runtime_.name_image, {given, full}));
        if (!includes(full_names, full)) full_names.push_back(full);
    }
    return full_names;
}

ImageDelivery::Receipt ImageDelivery::send(const Guest& guest, const std::string& name, std::set<std::string> known,
                                           Unpacked unpacked) {
    known.merge(needless_blobs(images_.value(), unpacked.all));
    const fs::path archive = scratch_.path() / (guest.vm.name() + ".tar");
    const auto [written, left_out] = layout.write_without(known, archive);
    return {import_archive(guest, archive, name), written + unpacked.sent,
            left_out - std::min(left_out, unpacked.sent)};
}

ImageDelivery::Receipt ImageDelivery::deliver(const Guest& guest, const std::string& name) {
    if (const std::scoped_lock lock(guard_); !images_) {
        images_.emplace();
        for (auto& layers : runtime_.unpack_layer.empty() ? std::vector<ImageLayers>() : layout.images())
            images_->emplace_back(std::move(layers), scratch_.path() / std::to_string(images_->size()));
    }
    const std::set<std::string> known = lines_of(guest, runtime_.list_layers);
    const auto lacks_much = [&](const OverlayLayers& image) {
        return std::ranges::any_of(image.layers, [&](const ImageLayer& layer) {
            return layer.bytes > price_of_a_layer && !known.contains(layer.digest);
        });
    };
    if (std::ranges::none_of(*images_, lacks_much)) return send(guest, name, known, {});

    Unpacked unpacked{lines_of(guest, runtime_.list_unpacked)};
    // If that fails, the next load makes up for it.
    const std::shared_ptr<void> release(nullptr, [&](void*) {
        const Uninterruptible finish_first("releasing the layers");
        failure_of([&] { cluster_.timed_for(Work::repair).guest(guest.number).run(runtime_.release_layers); });
    });
    for (auto& image : *images_) {
        if (lacks_much(image)) unpack_large_layers(guest, image, unpacked);
    }
    return send(guest, name, known, unpacked);
}

std::size_t deliveries_at_once(const Cluster& cluster) {
    return busy_at_once(cluster.spec.machine.accel, cluster.spec.machine.cpus, own_allowance().cpus);
}

void deliver_images(const Cluster& cluster, const std::vector<int>& nodes, const fs::path& archive,
                    const std::string& title) {
    if (nodes.empty()) return;
    ImageDelivery delivery(cluster, archive, title);
    cluster.on_nodes(
        nodes, [&](const Cluster& job, int node) { delivery.deliver(job.guest(node)); }, deliveries_at_once(cluster));
}

}  // namespace kci
