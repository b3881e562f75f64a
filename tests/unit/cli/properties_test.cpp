#include "fuzz.hpp"
#include "helpers.hpp"

using namespace kci;

namespace {

/// With a few of the slips that typing, pasting and templating make.
std::string mutated(std::string text, Dice& dice) {
    static const Strings pieces{"",
                                " ",
                                "\n",
                                "\r\n",
                                "\t",
                                ":",
                                ": ",
                                "- ",
                                ",",
                                "'",
                                "\"",
                                "[",
                                "]",
                                "{",
                                "}",
                                "#",
                                "&a ",
                                "*a",
                                "<<: ",
                                "!!int ",
                                "~",
                                "null",
                                "[]",
                                "{}",
                                "[1]",
                                "{a: b}",
                                "1",
                                "2",
                                "a",
                                "true",
                                "0",
                                "-1",
                                "1.5",
                                "1e999",
                                "99999999999999999999",
                                "${",
                                "${draApi}",
                                "${KUBEVIRT_SWAPPINESS}",
                                "/",
                                "..",
                                "@",
                                "\\",
                                "%",
                                "\xff",
                                "\u00a0",
                                "\ufeff",
                                "---\n",
                                std::string(1, '\0')};
    for (auto slips = 1 + dice.below(3); slips > 0; --slips) {
        std::size_t at = dice.below(text.size() + 1), length = dice.below(3);
        // Half of them replace a whole value, which gets past the syntax.
        if (const auto colon = text.find(": ", at); colon != text.npos && dice.below(2) == 0) {
            at = colon + 2;
            length = text.find_first_of(",}\n", at) - at;
        }
        text.replace(at, length, dice.one_of(pieces));
    }
    return text;
}

}  // namespace

TEST_CASE("any input to a parser ends in a result, or in a refusal that names the input") {
    for (const auto& [name, target] : fuzz_targets()) {
        Dice dice(19);
        int accepted = 0;
        for (int round = 0; round < 1500; ++round) {
            const std::string input = mutated(dice.one_of(target.samples), dice);
            CAPTURE(name, input);
            const std::string answer = refusal([&check = target.check, &input] { check(input); });
            accepted += answer == "not refused" ? 1 : 0;
            if (answer != "not refused") REQUIRE_THAT(answer, has_text("input"));
        }
        CAPTURE(name);
        CHECK(accepted > 15);
    }
}
