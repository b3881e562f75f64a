#include <unistd.h>

/// The tests write records many thousand times, and none of them has to outlast a power cut.
extern "C" int fdatasync(int) { return 0; }
extern "C" int fsync(int) { return 0; }
