#include <random>

#include "bench.hpp"
#include "supply/image_layout.hpp"
#include "system/archive.hpp"

namespace kci::bench {

std::vector<fs::path> foreign_layers(const fs::path& archive, const fs::path& folder) {
    constexpr std::size_t tar_block = 512;
    std::vector<fs::path> files;
    const auto images = ImageLayout(archive, folder).images();
    // Padding changes the digest.
    for (const auto& layer : images.at(0)) fs::resize_file(files.emplace_back(layer.file), layer.bytes + tar_block);
    return files;
}

fs::path write_ballast(const fs::path& file, std::uint64_t bytes) {
    constexpr std::uint64_t file_bytes = 128 * KiB;
    std::mt19937 random(std::random_device{}());
    ArchiveWriter layer(file);
    std::string content(file_bytes, '\0');
    for (std::uint64_t number = 0; number < bytes / file_bytes; ++number) {
        std::ranges::generate(content, [&] { return static_cast<char>(random()); });
        layer.add(fmt::format("ballast/{}/{}", number / 5, number), content);
    }
    layer.close();
    return file;
}

}  // namespace kci::bench
