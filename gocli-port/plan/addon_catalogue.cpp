#include "plan/addon_catalogue.hpp"

#include "base/problems.hpp"
#include "plan/conditions.hpp"

namespace kci {

AddonCatalogue::AddonCatalogue(const std::vector<AddonFolder>& own, Json variables) : variables_(std::move(variables)) {
    Problems problems;
    for (const auto& folders : {built_in_addons(), own}) {
        for (const auto& folder : folders)
            problems.check([&] { entries_[folder.name] = {folder, read_addon_file(folder)}; });
    }
    problems.require_none();
}

Strings AddonCatalogue::names() const {
    Strings names;
    for (const auto& entry : entries_) names.push_back(entry.first);
    return names;
}

Strings AddonCatalogue::enabled() const {
    Strings names;
    for (const auto& [name, entry] : entries_) {
        for (const auto& item : dig(entry.document.tree, "/enabledBy").items()) {
            if (conditions_hold(entry.document, "/enabledBy/" + item.key(), variables_)) names.push_back(name);
        }
    }
    return names;
}

void AddonCatalogue::require_known(const std::string& name, const std::string& asked_by) const {
    if (entries_.contains(name)) return;
    refuse("{}: there is no add-on \"{}\".{} Give one of {}, or a folder's path with a slash in it, such as ./{}.",
           asked_by, printable(name), suggestion(name, names()), join(names(), ", "), printable(name));
}

void AddonCatalogue::add_with_needs(const std::string& name, const Strings& installed, Strings& chosen) const {
    if (includes(chosen, name)) return;
    chosen.push_back(name);
    const YamlDocument& document = entries_.at(name).document;
    for (const auto& item : dig(document.tree, "/requires/addons").items()) {
        const std::string needed = scalar_text(item.value());
        if (includes(installed, needed)) continue;
        if (!entries_.contains(needed)) {
            refuse(
                "{}: the add-on {} requires \"{}\", which is no add-on.{} If it is your own, name its folder in "
                "KUBEVIRTCI_ADDONS too.",
                document.where("/requires/addons/" + item.key()), name, printable(needed), suggestion(needed, names()));
        }
        add_with_needs(needed, installed, chosen);
    }
}

void AddonCatalogue::check_neighbours(const std::string& name, const Strings& present, Strings& warnings) const {
    const YamlDocument& document = entries_.at(name).document;
    for (const std::string other : dig(document.tree, "/after")) {
        if (const std::string hint = suggestion(other, names()); !entries_.contains(other) && !hint.empty())
            warnings.push_back(
                fmt::format("{}: \"{}\" is no add-on.{}", document.where("/after"), printable(other), hint));
    }
    for (const std::string other : dig(document.tree, "/conflicts")) {
        if (includes(present, other))
            refuse("{}: the add-on {} cannot work beside {}. Ask for only one of them.", document.where("/conflicts"),
                   name, other);
    }
}

void AddonCatalogue::place(const std::string& name, const Strings& chosen, Strings& path, Strings& ordered) const {
    if (includes(ordered, name) || !includes(chosen, name)) return;
    if (const auto start = std::find(path.begin(), path.end(), name); start != path.end()) {
        refuse("add-ons wait for each other in a cycle: {} -> {}. Take one of them out of `requires` or `after` in {}.",
               join({start, path.end()}, " -> "), name, entries_.at(path.back()).document.origin);
    }
    path.push_back(name);
    for (const char* list : {"/requires/addons", "/after"}) {
        for (const auto& other : dig(entries_.at(name).document.tree, list))
            place(scalar_text(other), chosen, path, ordered);
    }
    path.pop_back();
    ordered.push_back(name);
}

std::vector<Addon> AddonCatalogue::in_order(const Strings& wanted, const std::string& asked_by, Strings& warnings,
                                            const Strings& installed,
                                            const std::map<std::string, int>& first_disks) const {
    Problems problems;
    Strings chosen, ordered;
    for (const auto& name : wanted) {
        problems.check([&] {
            require_known(name, asked_by);
            add_with_needs(name, installed, chosen);
        });
    }
    // By name, so that the order in which they were asked for does not make another cluster.
    problems.check([&] {
        for (Strings path; const auto& name : names()) place(name, chosen, path, ordered);
    });

    Json variables = variables_;
    Strings present = chosen;
    append(present, installed);
    for (const auto& name : names()) variables["addon." + name] = false;
    for (const auto& name : present) variables["addon." + name] = true;
    std::vector<Addon> addons;
    int disks = 0;
    for (const auto& name : ordered) {
        problems.check([&] {
            check_neighbours(name, present, warnings);
            const Entry& entry = entries_.at(name);
            addons.push_back(make_addon(entry.folder, entry.document, variables,
                                        first_disks.contains(name) ? first_disks.at(name) : disks, warnings));
            disks += static_cast<int>(addons.back().disks.size());
        });
    }
    problems.require_none();
    return addons;
}

}  // namespace kci
