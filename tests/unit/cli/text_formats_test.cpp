#include "base/shell.hpp"
#include "documents/schema.hpp"
#include "helpers.hpp"
#include "system/process.hpp"

using namespace kci;

namespace {

const Strings awkward{"a", "Z", "0", "1", " ", "\t", "\n",   "\r", "'",    "\"", "\\",  "$", "`",  "*", "?", "~",
                      "#", ";", "&", "|", "(", ")",  "{",    "}",  "[",    "]",  "<",   ">", "=",  "!", ",", ":",
                      "-", ".", "%", "@", "/", "é",  "\x01", "no", "null", "e",  "---", "y", "0x", "_"};

Strings words_seen_by_sh(const std::string& line) {
    const std::string printed = run_checked({.argv = {"/bin/sh", "-c", "printf '%s\\0' " + line}});
    Strings words;
    for (std::size_t at = 0; at < printed.size(); at += words.back().size() + 1)
        words.emplace_back(printed.c_str() + at);
    return words;
}

Json yaml(const std::string& text) { return read_one_yaml(text, "f.yaml").tree; }

Json random_tree(Dice& dice, int depth) {
    const auto kind = dice.below(depth == 0 ? 6 : 10);
    if (kind == 0) return nullptr;
    if (kind == 1) return dice.below(2) == 1;
    if (kind == 2) return static_cast<int>(dice.below(2000)) - 1000;
    if (kind == 3) return Json::parse(dice.one_of({"0.5", "-2.25", "1e+30", "1.5e-09"}));
    if (kind < 6) return dice.text(awkward, 4);
    Json tree = kind < 8 ? Json::array() : Json::object();
    for (auto count = dice.below(4); count > 0; --count) {
        const Json child = random_tree(dice, depth - 1);
        tree.is_array() ? tree.push_back(child) : tree.update({{"k" + dice.text(awkward, 3), child}});
    }
    return tree;
}

}  // namespace

TEST_CASE("property: quoted words reach a real shell unchanged") {
    Dice dice(3);
    for (int round = 0; round < 20; ++round) {
        Strings words;
        for (int count = 0; count < 50; ++count) words.push_back(dice.text(awkward, 5));
        REQUIRE(words_seen_by_sh(shell_join(words)) == words);
        REQUIRE(shell_split(shell_join(words), "it") == words);
    }
}

TEST_CASE("property: a line splits as a real shell splits it") {
    Dice dice(4);
    const Strings pieces{"a",   "-b=", " ",    "\t",  "''",   "\"\"",          "'a \" \\'", "\"b ' c\"",
                         "\\ ", "\\'", "\\\\", "\\a", "\\\n", R"("\a\"\\\$")", "\"a\\\nb\""};
    for (int round = 0; round < 40; ++round) {
        const std::string line = "x " + dice.text(pieces, 40);
        CAPTURE(line);
        REQUIRE(shell_split(line, "it") == words_seen_by_sh(line));
    }
}

TEST_CASE("splitting expands nothing, and refuses an unfinished line") {
    CHECK(shell_split("$HOME `id` *;b ~\r", "it") == Strings{"$HOME", "`id`", "*;b", "~"});
    CHECK_THAT(refusal([] { shell_split("a 'b", "ARGS"); }), has_text("ARGS") && has_text("never closes"));
    CHECK_THAT(refusal([] { shell_split("a\\", "ARGS"); }), has_text("ends in a backslash"));
}

TEST_CASE("property: any tree comes back from YAML") {
    Dice dice(5);
    for (int round = 0; round < 500; ++round) {
        const Json tree{{"top", random_tree(dice, 3)}};
        CAPTURE(to_yaml(tree));
        REQUIRE(yaml(to_yaml(tree)) == tree);
        REQUIRE(read_yaml(to_yaml(tree), "f.yaml").front().tree == tree);
    }
}

TEST_CASE("scalars in a manifest have the types that Kubernetes gives them") {
    const auto read = [](const std::string& list) { return read_yaml(list, "f.yaml").front().tree.dump(); };
    CHECK(read("[0x1A4, 0X1a4, 0o644, 0644, 0b110100100, 4_20, +420, 4.2e2, 420.]") ==
          "[420,420,420,420,420,420,420,420,420]");
    CHECK(read("[-010, -0x10, -0b11, 08, 1e3, 1E3, .5, -.5, 1_0.5, 0]") == "[-8,-16,-3,8,1000,1000,0.5,-0.5,10.5,0]");
    CHECK(read("[y, Y, n, N, yes, Off, 18446744073709551615, 12e45]") ==
          "[true,true,false,false,true,false,18446744073709551615,1.2e+46]");
    for (const std::string text : {"0x", "0x-1", "0o8", "_1", "1e", "1e999", "1.2.3", "1:30", "2024-01-02", "-inf",
                                   "nan", "+-1", "yEs", "1Gi", "."})
        CHECK(read("[" + text + ", '0x10']") == Json::array({text, "0x10"}).dump());
}

TEST_CASE("a document that breaks its schema is refused with the line, the value and the remedy") {
    const Json schema = yaml(R"({type: object, additionalProperties: false, required: [nodes], properties: {nodes: {
        type: array, items: {properties: {kind: {enum: [nvme, gpu]}, a/b: {type: integer, minimum: 1, description: 1 or more}}}}}})");
    const std::map<std::string, std::string> messages{
        {"nodes:\n- kind: gpu\n- kind: nic", "f.yaml:3: nodes/1/kind is \"nic\". Give one of nvme, gpu."},
        {"nodes:\n- a/b: 0", "is 0. Give 1 or more."},
        {"nodes: []\nnode: []", "f.yaml:2: unknown key \"node\". Did you mean nodes?"},
        {"{}", "f.yaml:1: nodes is missing. Give a list."},
        {"nodes: [{kind: gpu}]", "not refused"}};
    for (const auto& entry : messages)
        CHECK_THAT(refusal([&] { require_schema(read_one_yaml(entry.first, "f.yaml"), schema); }),
                   has_text(entry.second));
}

TEST_CASE("in kci's own files, a scalar that may be a digest or a word stays text") {
    CHECK(yaml("[y, 0x10, 1e3, 1_000]") == Json::array({"y", "0x10", "1e3", "1_000"}));
    CHECK(yaml("[yes, Off, 'true', 010, +5, -3, 0.5, 1.2.3, 30s, ~, 12e45]") ==
          Json::parse(R"([true, false, "true", 8, 5, -3, 0.5, "1.2.3", "30s", null, "12e45"])"));
    CHECK(yaml("[07777777777777777777777777]") == Json::array({"07777777777777777777777777"}));
    CHECK(yaml("a: &d {x: 1, y: 1}\nb: {<<: *d, y: 2}")["b"] == Json{{"x", 1}, {"y", 2}});
    CHECK(yaml("a: |\n  text\n")["a"] == "text\n");
}

TEST_CASE("YAML reads the same however it was saved") {
    const std::string utf16(
        "\xff\xfe"
        "a\0:\0 \0"
        "1\0\r\0\n\0b\0:\0 \0x\0\r\0\n\0",
        26);
    for (const std::string& text : Strings{"a: 1\r\nb: x\r\n", "\ufeffa: 1\nb: x", "a: 1\rb: x\r",
                                           "# note\n---\na: 1  # why\n\nb: x \n...\n", "a: 1\nb: x\n---\n", utf16}) {
        CAPTURE(printable(text));
        CHECK(yaml(text) == Json{{"a", 1}, {"b", "x"}});
    }
}

TEST_CASE("bad YAML is refused with its file and line") {
    const std::map<std::string, std::string> messages{
        {"", "f.yaml:1: the file is empty"},
        {"# only\n", "f.yaml:1: the file is empty"},
        {"a: 1\na: 2\n", "f.yaml:2: \"a\" is given twice"},
        {"a: 1\n  b: 2\n", "f.yaml:2: not valid YAML"},
        {"a: \"one\nb: 2\n", "f.yaml:2: not valid YAML: a quote is never closed"},
        {"a: 1\n---\nb: 2\n", "f.yaml:3: a second YAML document"},
        {"a: 1\nb: caf\xe9\n", "f.yaml:2: the text is not UTF-8"},
        {",", "f.yaml:1: not valid YAML"},
        {"a: &loop [*loop]", "nested deeper than 64"},
        {std::string(70, '[') + std::string(70, ']'), "nested deeper than 64"}};
    for (const auto& entry : messages) CHECK_THAT(refusal([&] { yaml(entry.first); }), has_text(entry.second));
}

TEST_CASE("placeholders keep their type, and shell text passes through") {
    CHECK(substitute({{"k${n}", {"${n}", "${n}G", "${HOME}", "${"}}}, {{"n", 2}}) ==
          Json{{"k2", {2, "2G", "${HOME}", "${"}}});
}

TEST_CASE("a value that is cut short for a message stays UTF-8") {
    CHECK(printable(std::string(199, 'a') + "éé") == std::string(199, 'a') + "...");
    CHECK(printable("a\r\x1b") == "a\\x0d\\x1b");
}
