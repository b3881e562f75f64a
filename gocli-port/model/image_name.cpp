#include "model/image_name.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string/replace.hpp>

namespace kci {

std::optional<ImageName> ImageName::parse(const std::string& text) {
    const auto allowed = [](unsigned char c) { return std::isalnum(c) || contains("._-/:@", std::string(1, c)); };
    if (text.empty() || !std::isalnum(static_cast<unsigned char>(text[0])) || contains(text, "//") ||
        contains(text, "..") || !std::all_of(text.begin(), text.end(), allowed))
        return std::nullopt;
    ImageName name{.registry = "docker.io", .repository = text.substr(0, text.find('@'))};
    std::string& rest = name.repository;
    if (rest.size() < text.size()) name.digest = text.substr(rest.size() + 1);
    if (const std::string first = rest.substr(0, rest.find('/'));
        first != rest && (first == "localhost" || first.find_first_of(".:") != first.npos)) {
        name.registry = first;
        rest.erase(0, first.size() + 1);
    }
    const auto colon = rest.find(':');
    name.tag = colon == rest.npos ? "latest" : rest.substr(colon + 1);
    rest = rest.substr(0, colon);
    if (rest.empty() || rest != lower(rest) || rest.ends_with('/') || name.tag.empty() || contains(name.tag, ":") ||
        contains(name.tag + name.digest, "/"))
        return std::nullopt;
    if (name.registry == "index.docker.io") name.registry = "docker.io";
    if (name.registry == "docker.io" && !contains(rest, "/")) rest = "library/" + rest;
    return name;
}

std::string ImageName::on_nodes() const {
    return fmt::format("{}/{}:{}", registry, repository,
                       digest.empty() ? tag : boost::replace_all_copy(digest, ":", "-"));
}

bool ImageName::is_pinned() const { return !digest.empty() || tag.starts_with("sha256-"); }

std::string ImageName::in_full() const {
    return fmt::format("{}/{}{}", registry, repository, digest.empty() ? ":" + tag : "@" + digest);
}

}  // namespace kci
