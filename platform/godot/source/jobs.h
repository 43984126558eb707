// Sennet's jobs on Godot's WorkerThreadPool.
#pragma once

#include <sennet/scheduler.h>

#include <cstdint>

namespace sennet::godot {

/// For WorkerOptions::jobs. `threads` counts the caller, and 0 chooses by the number of cores.
Scheduler* scheduler_for(int64_t threads);

/// Waits for the jobs that are still queued, whose code is about to be unloaded.
void finish_jobs();

}  // namespace sennet::godot
