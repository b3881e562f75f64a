#include "supply/image_layout.hpp"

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

TEST_CASE("a second name goes only to the image that has the first, however the archive spells that") {
    const ScratchFolder scratch;
    ArchiveWriter oci(scratch.path / "oci.tar");
    oci.add_files(std::map<std::string, std::string>{{"oci-layout", "{}"}, {"index.json", R"({"manifests": [
        {"digest": "sha256:1", "annotations": {"io.containerd.image.name": "app:v1"}},
        {"digest": "sha256:2", "annotations": {"io.containerd.image.name": "localhost/other:v1"}},
        {"digest": "sha256:3", "annotations": {"org.opencontainers.image.ref.name": "tag"}}]})"}});
    oci.close();

    const fs::path sent = scratch.path / "sent.tar";
    ImageLayout layout(scratch.path / "oci.tar", scratch.path / "files");
    layout.add_names(
        {{"docker.io/library/app:v1", "localhost/app:second"}, {"docker.io/library/tag:latest", "localhost/no:v1"}});
    std::ignore = layout.write_without({}, sent);
    CHECK(image_names_in(sent) == Strings{"docker.io/library/app:v1", "localhost/other:v1", "localhost/app:second"});
    CHECK(text_at(Json::parse(read_archived(sent, {"index.json"}, MiB)["index.json"]), "/manifests/3/digest") ==
          "sha256:1");
}
