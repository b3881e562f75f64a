#include "lanes/lane_file.hpp"

#include "fuzz.hpp"

void kci::fuzz(std::string_view input) {
    const std::string text(input);
    // The second form spares the fuzzer from finding the file's outline.
    for (const std::string& file : {text, "command: make\nlanes:\n- name: a\n  " + text}) {
        try {
            const Lanes lanes = parse_lanes(file, "input");
            must_accept([&] { return lanes.size() <= max_lanes && !select_lanes(lanes, lanes.at(0).name).empty(); });
        } catch (const UsageError&) {
            // A refusal is an answer.
        }
    }
}
