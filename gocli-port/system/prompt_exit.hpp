#pragma once

namespace kci {

/// Catches interrupts, and answers one within a second even where nothing checks for it: it ends the program if that
/// has no loose end, and otherwise says what the program is finishing.
void answer_interrupts_promptly();

}  // namespace kci
