#include "guest/file_copy.hpp"

#include <sys/stat.h>

#include "helpers.hpp"
#include "system/process.hpp"

using namespace kci;

namespace {

/// This host's bash stands for the node's, with a home of its own.
struct TwoSides : ScratchFolder {
    TwoSides() {
        ::umask(022);
        for (const auto& folder : {home, host}) fs::create_directory(folder);
        write_file(host / "f", "sent", 0640);
    }

    const fs::path home = path / "home", host = path / "host";
    const NodeCommand node = [this](const std::string& command, const Streams& streams) {
        const Outcome outcome =
            run({.argv = {"bash", "-c", command},
                 .directory = home,
                 .environment = {{"HOME", home}},
                 .input = streams.input < 0 ? "" : read_file(fmt::format("/proc/self/fd/{}", streams.input))});
        if (outcome.status != 0) fail("{}", outcome.err);
        if (streams.out) streams.out(outcome.out);
    };
};

int permissions_of(const fs::path& file) { return static_cast<int>(fs::status(file).permissions()); }

}  // namespace

TEST_CASE_METHOD(TwoSides, "a path on a node means what it means to scp") {
    const auto [given, landed] = GENERATE(table<std::string, std::string>({{"~", "f"},
                                                                           {"~/", "f"},
                                                                           {"", "f"},
                                                                           {".", "f"},
                                                                           {"~/a b", "a b"},
                                                                           {"./~", "~"},
                                                                           {"-n", "-n"},
                                                                           {"$(touch x);'*", "$(touch x);'*"},
                                                                           {"~;b", "~;b"}}));
    CAPTURE(given);
    copy_to_node(node, host / "f", given, {});
    REQUIRE(list_directory(home) == std::vector{home / landed});
    copy_from_node(node, "~/" + landed, host / "back", {});
    CHECK(read_file(host / "back") == "sent");
}

TEST_CASE_METHOD(TwoSides, "a new file gets its source's mode, and an old one keeps its own") {
    write_file(host / "program", "", 0777);
    write_file(home / "old", "", 0600);
    for (const char* name : {"f", "program"}) copy_to_node(node, host / name, "~", {});
    copy_to_node(node, host / "f", "old", {});
    CHECK(std::vector{permissions_of(home / "f"), permissions_of(home / "program"), permissions_of(home / "old")} ==
          std::vector{0640, 0755, 0600});
    copy_from_node(node, "program", host / "new", {});
    copy_from_node(node, "program", host / "f", {});
    CHECK(std::vector{permissions_of(host / "new"), permissions_of(host / "f")} == std::vector{0755, 0640});
}

TEST_CASE_METHOD(TwoSides, "wildcards and folders are copied, and several files need a folder") {
    for (const char* name : {"a.log", "b c.log", "deep/er/d"}) write_file(home / "logs" / name, name);
    CHECK_THROWS_WITH(copy_from_node(node, "logs/*.log", host / "f", {}), has_text("is not a folder"));
    CHECK_THROWS_WITH(copy_from_node(node, "logs/a.log", host / "absent/", {}), has_text("is not a folder"));
    CHECK_THROWS_WITH(copy_from_node(node, "logs", host, {}), has_text("with -r"));
    CHECK_THROWS_WITH(copy_from_node(node, "*.none", host, {}), has_text("No such file"));
    CHECK_THROWS_WITH(copy_to_node(node, host / "f", "absent/", {}), has_text("is not a folder"));
    CHECK_THROWS_WITH(copy_to_node(node, host / "f", "logs/a.log", {.into_folder = true}), has_text("is not a folder"));
    copy_from_node(node, "logs/*.log", host, {});
    CHECK(list_directory(host) == std::vector{host / "a.log", host / "b c.log", host / "f"});
    copy_from_node(node, "~/logs/", host, {.recursive = true});
    for (int time = 0; time < 2; ++time) copy_to_node(node, host / "logs", "copy", {.recursive = true});
    CHECK(read_file(home / "copy/deep/er/d") == "deep/er/d");
    CHECK(read_file(home / "copy/logs/b c.log") == "b c.log");
}
