#pragma once

#include <thread>

// How a thread that watches the work learns that it goes on, and ends it. `Progress` and `File` feed this.

namespace tessera {

/// From any thread.
void note_progress();
/// Whether progress was noted since the last call.
bool take_progress();

/// From now on, `throw_if_overdue` throws on that thread. The default id ends this.
void set_overdue(std::thread::id thread);
/// Throws an `Error` with the code `some_failed`, which no job takes for a bad item to skip.
void throw_if_overdue();

}  // namespace tessera
