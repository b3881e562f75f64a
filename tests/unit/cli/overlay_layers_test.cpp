#include "supply/overlay_layers.hpp"

#include <sys/stat.h>

#include "base/digest.hpp"
#include "helpers.hpp"

namespace kci {
namespace {

struct Stack : ScratchFolder {
    void add(const std::vector<ArchiveEntry>& entries) {
        const fs::path file = path / std::to_string(layers.size());
        ArchiveWriter writer(file, ArchiveWriter::Format::pax);
        for (const auto& entry : entries) writer.add_empty(entry);
        writer.close();
        layers.push_back({file, fs::file_size(file), sha256_of_file(file), "sha256:" + sha256_of_file(file)});
    }
    std::vector<fs::path> archives_of_top() {
        return OverlayLayers(layers, path / "work").archives_of(layers.size() - 1);
    }

    ImageLayers layers;
};

ArchiveEntry file_called(const std::string& name) { return {name, S_IFREG | 0644}; }

}  // namespace

TEST_CASE_METHOD(Stack, "a layer gets overlayfs' whiteouts, and the folders that it leaves out as they are below") {
    add({{"./home/", S_IFDIR | 0700, 7, 8}, {"etc", S_IFDIR | 0750}, file_called("was-file")});
    add({file_called("home/.wh.gone"), file_called("/etc/.wh..wh..opq"), file_called("was-file/new")});
    const auto archives = archives_of_top();
    REQUIRE(archives.size() == 3);
    Strings preamble;
    list_archive(archives.front(), [&](ArchiveEntry entry) {
        preamble.push_back(fmt::format("{} {:o} {}:{} {}", entry.name, entry.mode, entry.owner, entry.group,
                                       entry.attributes["trusted.overlay.opaque"]));
    });
    CHECK(preamble == Strings{"etc/ 40750 0:0 y", "home/ 40700 7:8 ", "home/gone 20000 0:0 ", "was-file/ 40755 0:0 "});
}

TEST_CASE_METHOD(Stack, "an unusual or damaged layer is left to the runtime") {
    add({file_called("lowest")});
    SECTION("a name that leads upwards") { add({file_called("../outside")}); }
    SECTION("a whiteout that does") { add({file_called("etc/.wh...")}); }
    SECTION("a whiteout without a name") { add({file_called("etc/.wh.")}); }
    SECTION("a file below one that is no folder") { add({file_called("link"), file_called("link/file")}); }
    SECTION("a file that is there twice") { add({file_called("file"), file_called(".wh.file")}); }
    SECTION("an attribute of overlayfs") {
        add({{.name = "etc", .mode = S_IFDIR, .attributes = {{"trusted.overlay.redirect", "/"}}}});
    }
    SECTION("another blob than the manifest names") {
        add({file_called("file")});
        layers.back().digest = sha256("other");
    }
    SECTION("other files than the configuration names") {
        add({file_called("file")});
        layers.back().diff_id = "sha256:" + sha256("other");
    }
    SECTION("a whiteout in the lowest layer") {
        layers.clear();
        add({file_called(".wh.file")});
    }
    SECTION("a second archive after the end") {
        add({file_called("file")});
        ImageLayer& top = layers.back();
        write_file(top.file, read_file(top.file) + read_file(top.file));
        top.diff_id = "sha256:" + (top.digest = sha256_of_file(top.file));
    }
    CHECK_THROWS_AS(archives_of_top(), Error);
    add({file_called("plain")});
    CHECK_NOTHROW(archives_of_top());
}

}  // namespace kci
