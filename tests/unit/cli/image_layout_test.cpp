#include "install/image_layout.hpp"

#include "base/digest.hpp"
#include "helpers.hpp"
#include "system/archive.hpp"

using namespace kci;

TEST_CASE("a Docker archive becomes an OCI one without the layers that a node has") {
    const ScratchFolder scratch;
    const std::string base = "the base", top = "the top";
    const Json config{
        {"rootfs",
         {{"diff_ids", Strings{"sha256:" + sha256(base), "sha256:" + sha256(top), "sha256:" + sha256(base)}}}}};
    ArchiveWriter docker(scratch.path / "docker.tar");
    docker.add_files(std::map<std::string, std::string>{
        {"manifest.json",
         R"([{"Config": "c.json", "RepoTags": ["app:v1"], "Layers": ["1/layer.tar", "2/layer.tar", "3/layer.tar"]}])"},
        {"c.json", config.dump()},
        {"1/layer.tar", base},
        {"2/layer.tar", top}});
    docker.add_symlink("3/layer.tar", "../1/layer.tar");
    docker.close();

    const fs::path sent = scratch.path / "sent.tar";
    const auto amount =
        ImageLayout(scratch.path / "docker.tar", scratch.path / "files").write_without({sha256(base)}, sent);
    CHECK(amount.left_out == base.size());
    CHECK(image_names_in(sent) == Strings{"docker.io/library/app:v1"});
    const auto member = [&](const std::string& name) { return read_archived(sent, {name}, MiB)[name]; };
    const auto blob = [&](const std::string& digest) {
        return member("blobs/sha256/" + digest.substr(digest.find(':') + 1));
    };
    const Json manifest = Json::parse(blob(text_at(Json::parse(member("index.json")), "/manifests/0/digest")));
    Strings layers;
    for (const auto& layer : manifest.at("layers")) layers.push_back(blob(layer.at("digest")));
    CHECK(layers == Strings{"", top, ""});
    CHECK(manifest.at("layers").at(2) == manifest.at("layers").at(0));
}
