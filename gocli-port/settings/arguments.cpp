#include "settings/arguments.hpp"

// The default splitter is a regular expression, which overflows the stack on a long value.
#define CXXOPTS_NO_REGEX
#include <cxxopts.hpp>

#include "base/error.hpp"
#include "settings/values.hpp"

namespace kci {
namespace {

cxxopts::Options make_parser(const std::vector<Option>& options) {
    cxxopts::Options parser("kci");
    parser.allow_unrecognised_options();
    for (const auto& option : options) {
        const auto value = cxxopts::value<std::string>();
        if (option.value.empty()) value->implicit_value("true");
        parser.add_options()(option.names, option.help, value, option.value);
    }
    return parser;
}

/// gocli also takes -n=2 and -m2.5G, which cxxopts does not.
Strings with_long_names(Strings words, const std::vector<Option>& options) {
    for (std::size_t i = 0; i < words.size(); ++i) {
        const std::string word = words[i];
        for (const auto& option : options) {
            const Strings names = split(option.names, ',');
            const std::string long_name = "--" + names.back(),
                              short_name = names.size() > 1 ? "-" + names.front() : long_name;
            if (word == long_name || word == short_name) {
                if (!option.value.empty()) ++i;  // its value may look like a flag
            } else if (names.size() > 1 && word.starts_with(short_name) && (word[2] == '=' || !option.value.empty())) {
                words[i] = long_name + "=" + word.substr(word[2] == '=' ? 3 : 2);
            }
        }
    }
    return words;
}

}  // namespace

std::optional<std::string> Arguments::value(std::string_view option) const {
    const auto last =
        std::find_if(options.rbegin(), options.rend(), [&](const auto& given) { return given.first == option; });
    return last == options.rend() ? std::nullopt : std::optional(last->second);
}

bool Arguments::flag(std::string_view option) const {
    const std::string typed = value(option).value_or("false");
    const auto on = parse_boolean(typed);
    if (!on) refuse("--{}=\"{}\" is not valid. Give true or false.", option, printable(typed));
    return *on;
}

Arguments parse_arguments(const Strings& words, const std::vector<Option>& options, std::string_view origin) {
    const auto separator = std::find(words.begin(), words.end(), "--");
    std::vector<const char*> argv{"kci"};
    const Strings flags = with_long_names({words.begin(), separator}, options);
    for (const auto& word : flags) argv.push_back(word.c_str());

    Arguments arguments;
    try {
        auto parser = make_parser(options);
        const auto parsed = parser.parse(static_cast<int>(argv.size()), argv.data());
        for (const auto& given : parsed.arguments()) arguments.options.emplace_back(given.key(), given.value());
        arguments.operands = parsed.unmatched();
    } catch (const std::exception& error) {
        refuse("{}: {}. See `kci help`.", origin, printable(error.what()));
    }
    for (const auto& operand : arguments.operands) {
        if (operand.size() < 2 || operand[0] != '-') continue;
        Strings known;
        for (const auto& option : options) known.push_back("--" + split(option.names, ',').back());
        const std::string name = operand.substr(0, operand.find('='));
        refuse("{}: unknown flag {}.{}", origin, printable(name),
               name == "--name" ? cluster_name_hint : suggestion(name, known));
    }
    if (separator != words.end()) arguments.operands.insert(arguments.operands.end(), separator + 1, words.end());
    return arguments;
}

std::string options_help(const std::vector<Option>& options) {
    std::string help;
    for (const auto& option : options) {
        const Strings names = split(option.names, ',');
        const auto usage =
            fmt::format("{}--{} {}", names.size() > 1 ? "-" + names.front() + ", " : "", names.back(), option.value);
        help += fmt::format("  {:<34} {}\n", usage, option.help);
    }
    return help;
}

}  // namespace kci
