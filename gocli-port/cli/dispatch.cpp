#include "cli/dispatch.hpp"

#include "cli/command.hpp"
#include "cli/help.hpp"
#include "inspect/health.hpp"
#include "jobs/job_pod.hpp"
#include "supply/chart.hpp"
#include "system/guarded_child.hpp"
#include "system/progress.hpp"
#include "system/prompt_exit.hpp"
#include "uplink/uplink.hpp"

namespace kci {
namespace {

bool is_flag(const std::string& word) { return word.size() > 1 && word[0] == '-'; }

bool takes_value(const std::string& flag, const std::vector<Option>& options) {
    return std::any_of(options.begin(), options.end(), [&](const Option& option) {
        return !option.value.empty() && includes(split(option.names, ','), flag.substr(flag.starts_with("--") ? 2 : 1));
    });
}

/// The position of the first operand at or after `from`, or of `--`.
std::size_t next_operand(const Strings& words, std::size_t from, const std::vector<Option>& options) {
    while (from < words.size() && is_flag(words[from]) && words[from] != "--")
        from += takes_value(words[from], options) ? 2 : 1;
    return std::min(from, words.size());
}

/// As in `kci driver --help`, where the first word alone is no command.
bool asks_for_help_on_family(const Strings& words, std::size_t at) {
    const std::size_t second = next_operand(words, at + 1, setting_options(Scope::location));
    const bool asked =
        second == words.size() ? includes(words, "--help") || includes(words, "-h") : words[second] == "help";
    return asked && std::any_of(all_subcommands().begin(), all_subcommands().end(),
                                [&](const Subcommand& command) { return command.name.starts_with(words[at] + " "); });
}

/// Removes the subcommand's name from `words`. Flags such as --prefix may stand before it.
const Subcommand& take_subcommand(Strings& words, std::size_t at) {
    const std::size_t second = next_operand(words, at + 1, setting_options(Scope::location));
    Strings first_words, family;
    for (const auto& command : all_subcommands()) {
        const Strings name = split(command.name, ' ');
        first_words.push_back(name.front());
        if (name.front() != words[at]) continue;
        family.push_back(name.back());
        if (name.size() > 1 && (second == words.size() || words[second] != name.back())) continue;
        if (name.size() > 1) words.erase(words.begin() + static_cast<std::ptrdiff_t>(second));
        words.erase(words.begin() + static_cast<std::ptrdiff_t>(at));
        return command;
    }
    if (!family.empty()) refuse("`kci {}` needs one of: {}.", words[at], join(family, ", "));
    static const std::map<std::string, std::string> of_other_tools{
        {"create", "up"},       {"delete", "down"},     {"ls", "list"},        {"get", "list"},
        {"load", "image load"}, {"service", "forward"}, {"tunnel", "forward"}, {"umount", "unmount"}};
    if (of_other_tools.contains(words[at]))
        refuse("there is no command \"{}\". Use `kci {}`.{}", words[at], of_other_tools.at(words[at]),
               includes(words, "--name") ? cluster_name_hint : "");
    if (at > 0 && words[at - 1] == "--name") refuse("unknown flag --name.{}", cluster_name_hint);
    refuse("there is no command \"{}\".{} `kci help` lists them.", printable(words[at]),
           suggestion(words[at], first_words));
}

Strings take_verbatim(Strings& words, std::size_t from, std::size_t operands, const std::vector<Option>& options) {
    for (; operands > 0; --operands) from = std::min(next_operand(words, from, options) + 1, words.size());
    Strings verbatim(words.begin() + static_cast<std::ptrdiff_t>(from), words.end());
    words.resize(from);
    return verbatim;
}

void check_operands(const Subcommand& command, const Strings& operands) {
    const Strings expected = split(command.operands, ' ');
    const auto least =
        std::count_if(expected.begin(), expected.end(), [](const std::string& word) { return !word.starts_with('['); });
    if (std::ssize(operands) < least) refuse("usage: kci {} {}", command.name, command.operands);
    if (!contains(command.operands, "...") && operands.size() > expected.size()) {
        refuse("unexpected \"{}\". Usage: {}", printable(operands[expected.size()]),
               trim("kci " + command.name + " " + command.operands));
    }
}

int dispatch(Strings words) {
    const std::size_t at = next_operand(words, 0, setting_options(Scope::location));
    if (at == words.size()) {
        if (includes(words, "--version"))
            words = {"version"};
        else if (includes(words, "--help") || includes(words, "-h"))
            words = {"help"};
        else
            refuse("a command is missing.\n\n{}", trim(overview_help()));
        return dispatch(words);
    }
    if (asks_for_help_on_family(words, at)) return dispatch({"help", words[at]});
    const Subcommand& command = take_subcommand(words, at);
    const auto options = options_of(command);
    const Strings verbatim =
        command.verbatim_after ? take_verbatim(words, at, *command.verbatim_after, options) : Strings();
    Arguments arguments = parse_arguments(words, options, command.name);
    if (arguments.flag("help")) {
        print(command_help(command));
        return 0;
    }
    append(arguments.operands, verbatim);
    check_operands(command, arguments.operands);
    if (command.name == "run")
        arguments.options.emplace_back("provider", fs::path(arguments.operands.front()).filename());
    Invocation invocation(std::move(arguments), command.scope);
    try {
        return command.run(invocation);
    } catch (const SilentApi& error) {
        throw Error(explain_silent_api(invocation.cluster(), error).text());
    }
}

}  // namespace

const Subcommands& all_subcommands() {
    static const Subcommands all = [] {
        Subcommands list;
        for (const auto& group :
             {lifecycle_commands(), planning_commands(), inspection_commands(), host_link_commands(), access_commands(),
              device_commands(), change_commands(), driver_commands(), addon_commands(), image_commands(),
              lane_commands(), suite_commands(), vendor_commands(), completion_commands(), manual_commands(),
              help_commands()}) {
            list.insert(list.end(), group.begin(), group.end());
        }
        return list;
    }();
    return all;
}

int run_command_line(const Strings& words) {
    try {
        if (served_as_uplink(words) || served_as_watcher(words) || served_as_post_renderer(words)) return 0;
        if (const auto status = served_in_job(words)) return *status;
        answer_interrupts_promptly();
        return dispatch(words);
    } catch (const Interrupted& interrupted) {
        note("kci: interrupted");
        return 128 + interrupted.signal;
    } catch (const std::exception& error) {
        note(fmt::format("kci: {}", error.what()));
        return dynamic_cast<const UsageError*>(&error) != nullptr ? 2 : 1;
    }
}

}  // namespace kci
