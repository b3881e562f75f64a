# Hundreds of timers wake an idle control plane each second, and an emulator pays dearly for each waking. With slack, they fire together.
when: {accel: tcg}
defaults: true
