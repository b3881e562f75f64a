#include "documents/yaml.hpp"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <sstream>
#include <utility>

#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "documents/scalars.hpp"

namespace kci {
namespace {

/// What holds for all documents of one text.
struct YamlReading {
    const ScalarReader& read_scalar;
    YamlBudget& budget;
    bool keep_lines;
    std::int64_t room;  // in bytes
};

class TreeBuilder {
  public:
    TreeBuilder(YamlDocument& document, YamlReading& reading) : document_(document), reading_(reading) {}

    Json build(const YAML::Node& node, std::size_t depth) {
        if (depth == 0 || (reading_.keep_lines && node.Mark().pos >= furthest_.pos))
            document_.lines.emplace(pointer_, node.Mark().line + 1);
        spend(node);
        if (depth > max_yaml_depth)
            refuse("{}: nested deeper than {} levels. Simplify the file.", where(), max_yaml_depth);
        if (node.IsScalar()) return scalar(node);
        if (node.IsMap()) return map(node, depth);
        if (!node.IsSequence()) return nullptr;
        Json list = Json::array();
        const std::size_t length = pointer_.size();
        for (const auto& item : node) {
            pointer_ += "/" + std::to_string(list.size());
            list.push_back(build(item, depth + 1));
            pointer_.resize(length);
        }
        return list;
    }

  private:
    [[nodiscard]] std::string where() const {
        return reading_.keep_lines ? document_.where(pointer_)
                                   : fmt::format("{}:{}", document_.origin, furthest_.line + 1);
    }

    void spend(const YAML::Node& node) {
        constexpr std::int64_t bytes_per_value = 8, memory_per_value = 64, usual_pointer = 256;
        throw_if_interrupted();
        // What an alias stands for has the place of its anchor, which is behind.
        const bool repeated = node.Mark().pos < furthest_.pos;
        if (!repeated) {
            furthest_ = node.Mark();
            furthest_.pos += node.Scalar().empty() ? 0 : 1;
        }
        const auto place = [this] { return where(); };
        reading_.room -= bytes_per_value + std::ssize(node.Scalar());
        if (reading_.room < 0)
            refuse("{}: its aliases make the file more than {} times as large. Use fewer of them.", where(),
                   max_yaml_growth);
        reading_.budget.count_value(place);
        if (repeated) reading_.budget.count_added(memory_per_value + std::ssize(node.Scalar()), place);
        if (reading_.keep_lines && std::ssize(pointer_) > usual_pointer)
            reading_.budget.count_added(std::ssize(pointer_), place);
    }

    [[nodiscard]] Json scalar(const YAML::Node& node) const {
        static const Strings typed{"tag:yaml.org,2002:int", "tag:yaml.org,2002:bool", "tag:yaml.org,2002:float"};
        require_utf8(node.Scalar());
        if (includes(typed, node.Tag())) return kubernetes_scalar(node.Scalar());
        return node.Tag() == "?" ? reading_.read_scalar(node.Scalar(), pointer_) : Json(node.Scalar());
    }

    Json map(const YAML::Node& node, std::size_t depth) {
        Json result = Json::object(), defaults = Json::object();
        const std::size_t length = pointer_.size();
        for (const auto& entry : node) {
            const std::string& key = entry.first.Scalar();
            const int line = entry.first.Mark().line + 1;
            if (!entry.first.IsScalar()) refuse("{}:{}: a key must be plain text.", document_.origin, line);
            require_utf8(key);
            spend(entry.first);
            pointer_ += pointer_to("", key);
            if (reading_.keep_lines) document_.lines.emplace(pointer_, line);
            Json value = build(entry.second, depth + 1);
            pointer_.resize(length);
            if (key == "<<") {
                for (const auto& merged : value.is_array() ? value : Json::array({value})) {
                    if (merged.is_object()) defaults.insert(merged.begin(), merged.end());
                }
            } else if (!result.contains(key)) {
                result[key] = std::move(value);
            } else if (result[key] != value) {
                refuse("{}:{}: \"{}\" is given twice, with different values. Keep one.", document_.origin, line,
                       printable(key));
            }
        }
        result.insert(defaults.begin(), defaults.end());
        return result;
    }

    void require_utf8(const std::string& text) const {
        if (!is_utf8(text)) refuse("{}: the text is not UTF-8. Save the file as UTF-8.", where());
    }

    YamlDocument& document_;
    YamlReading& reading_;
    std::string pointer_;  // of the value that is being built
    YAML::Mark furthest_;
};

/// From the punctuation, because yaml-cpp would need a kilobyte for each value before it had told of the first.
void require_few_values(const std::string& text, const std::string& origin) {
    std::size_t values = 0;
    char before = 0;
    for (const char c : text) {
        values +=
            c == ',' || c == '\n' || c == '[' || c == '{' || (c == ' ' && (before == '-' || before == '?')) ? 1 : 0;
        before = c;
    }
    if (values > max_yaml_nodes)
        refuse("{}:1: it has more than {} lines and values. Split the file.", origin, max_yaml_nodes);
}

/// yaml-cpp reports an endless run of empty documents for some stray tokens, such as a leading comma.
class StallGuard : public YAML::EventHandler {
  public:
    void OnDocumentStart(const YAML::Mark& mark) override {
        if (mark.pos == std::exchange(previous_, mark.pos)) throw YAML::ParserException(mark, "unexpected character");
    }
    void OnDocumentEnd() override {}
    void OnNull(const YAML::Mark&, YAML::anchor_t) override {}
    void OnAlias(const YAML::Mark&, YAML::anchor_t) override {}
    void OnScalar(const YAML::Mark&, const std::string&, YAML::anchor_t, const std::string&) override {}
    void OnSequenceStart(const YAML::Mark&, const std::string&, YAML::anchor_t, YAML::EmitterStyle::value) override {}
    void OnSequenceEnd() override {}
    void OnMapStart(const YAML::Mark&, const std::string&, YAML::anchor_t, YAML::EmitterStyle::value) override {}
    void OnMapEnd() override {}

  private:
    int previous_ = -1;
};

std::vector<YAML::Node> load_all(const std::string& text) {
    // yaml-cpp misses an unclosed quote if the text ends in a line break.
    std::istringstream stream(text.substr(0, text.find_last_not_of(" \t\n") + 1));
    YAML::Parser parser(stream);
    StallGuard guard;
    while (parser.HandleNextDocument(guard)) {
    }
    return YAML::LoadAll(text);
}

/// yaml-cpp's own words say little about the commonest mistakes, which it may notice a line early or late.
std::string syntax_cause(const YAML::Exception& error, const std::string& content, std::ptrdiff_t at) {
    if (error.msg == YAML::ErrorMsg::EOF_IN_SCALAR) return "a quote is never closed";
    std::istringstream lines(content);
    std::string line;
    for (std::ptrdiff_t number = 1; number <= at + 1 && std::getline(lines, line); ++number) {
        if (number < at - 1) continue;
        if (line.starts_with("```")) return fmt::format("line {} is a Markdown fence. Remove it", number);
        if (contains(line, "\u00a0")) return fmt::format("line {} holds a no-break space. Type a plain one", number);
        if (line.find('\t') < line.find_first_not_of(" \t"))
            return fmt::format("line {} is indented with a tab. Use spaces", number);
    }
    return printable(error.msg);
}

std::vector<YamlDocument> read_documents(std::string_view text, const std::string& origin,
                                         const ScalarReader& read_scalar, YamlBudget* shared, bool keep_lines) {
    std::vector<YamlDocument> documents;
    const std::string content = unix_text(text);
    require_few_values(content, origin);
    YamlBudget own;
    YamlReading reading{read_scalar, shared != nullptr ? *shared : own, keep_lines,
                        max_yaml_growth * std::ssize(content) + yaml_room_for_aliases};
    try {
        for (const auto& node : load_all(content)) {
            if (node.IsNull()) continue;
            auto& document = documents.emplace_back(YamlDocument{.origin = origin});
            document.tree = TreeBuilder(document, reading).build(node, 0);
        }
    } catch (const YAML::Exception& error) {
        const auto last_line = std::count(content.begin(), content.end(), '\n') + (content.ends_with('\n') ? 0 : 1);
        const auto line = std::clamp<std::ptrdiff_t>(error.mark.line + 1, 1, last_line);
        refuse("{}:{}: not valid YAML: {}.", origin, line, syntax_cause(error, content, line));
    }
    return documents;
}

/// Text that no YAML reader could take for another type may go unquoted.
void emit_text(YAML::Emitter& out, const std::string& text) {
    static const Strings reserved{"y", "n", "null", "true", "false", "yes", "no", "on", "off"};
    const auto is_plain = [](unsigned char c) { return std::isalnum(c) || contains("-_./", std::string(1, c)); };
    const bool plain = !text.empty() && (std::isalpha(static_cast<unsigned char>(text[0])) || text[0] == '/') &&
                       std::all_of(text.begin(), text.end(), is_plain) && !includes(reserved, lower(text));
    if (!plain) out << YAML::DoubleQuoted;
    out << text;
}

void emit(YAML::Emitter& out, const Json& tree) {
    if (tree.is_string()) return emit_text(out, tree.get_ref<const std::string&>());
    if (tree.is_null()) {
        out << YAML::Null;
    } else if (!tree.is_structured()) {
        out << tree.dump();
    } else {
        if (tree.empty()) out << YAML::Flow;
        out << (tree.is_array() ? YAML::BeginSeq : YAML::BeginMap);
        for (const auto& item : tree.items()) {
            if (tree.is_object()) emit_text(out, item.key());
            emit(out, item.value());
        }
        out << (tree.is_array() ? YAML::EndSeq : YAML::EndMap);
    }
}

}  // namespace

void YamlBudget::count_value(const Place& where) {
    if (++values_ > most_values)
        refuse("{}: the files hold more than {} keys and values together. Use fewer.", where(), most_values);
}

void YamlBudget::count_added(std::int64_t bytes, const Place& where) {
    added_ += bytes;
    if (added_ > most_added) {
        refuse("{}: aliases, placeholders or very long keys add more than {} to the files. Use fewer of them.", where(),
               size_text(most_added));
    }
}

std::string YamlDocument::where(std::string pointer) const {
    while (!lines.contains(pointer) && !pointer.empty()) pointer.resize(pointer.rfind('/'));
    return fmt::format("{}:{}", origin, lines.contains(pointer) ? lines.at(pointer) : 1);
}

std::vector<YamlDocument> read_yaml(std::string_view text, const std::string& origin, YamlBudget* budget) {
    const auto read_scalar = [](const std::string& scalar, const std::string&) { return kubernetes_scalar(scalar); };
    return read_documents(text, origin, read_scalar, budget, false);
}

YamlDocument read_one_yaml(std::string_view text, const std::string& origin) {
    return read_one_yaml(text, origin,
                         [](const std::string& scalar, const std::string&) { return cautious_scalar(scalar); });
}

YamlDocument read_one_yaml(std::string_view text, const std::string& origin, const ScalarReader& read_scalar,
                           YamlBudget* budget) {
    auto documents = read_documents(text, origin, read_scalar, budget, true);
    if (documents.empty()) refuse("{}:1: the file is empty, or holds only comments. Fill it or delete it.", origin);
    if (documents.size() > 1)
        refuse("{}: a second YAML document starts here. Give it a file of its own.", documents[1].where(""));
    return std::move(documents.front());
}

Json parse_yaml_list(std::string_view text, const std::string& origin) {
    Json list = Json::array();
    for (auto& document : read_yaml(text, origin)) list.push_back(std::move(document.tree));
    return list;
}

std::string to_yaml(const Json& tree) {
    YAML::Emitter out;
    emit(out, tree);
    return std::string(out.c_str()) + "\n";
}

std::string to_yaml_documents(const Json& list) {
    Strings documents;
    for (const auto& tree : list) documents.push_back(to_yaml(tree));
    return join(documents, "---\n");
}

void require_keys(const YamlDocument& document, const std::string& pointer, const Strings& allowed) {
    const Json& map = dig(document.tree, pointer);
    if (map.is_null()) return;
    if (!map.is_object())
        refuse("{}: expected `key: value` lines with the keys {}.", document.where(pointer), join(allowed, ", "));
    for (const auto& item : map.items()) {
        if (includes(allowed, item.key())) continue;
        refuse("{}: unknown key \"{}\".{} The keys here are {}.",
               document.where((Json::json_pointer(pointer) / item.key()).to_string()), printable(item.key()),
               suggestion(item.key(), allowed), join(allowed, ", "));
    }
}

}  // namespace kci
