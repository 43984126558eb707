#pragma once

#include <new>
#include <optional>

#include "c_api/bridge.h"
#include "core/memory.h"
#include "run/scheduler_owner.h"
#include "sennet/scheduler.h"

// What the C API's handles hold, and how they begin and end. A handle is the C++ object together with the allocator
// that its own memory came from, so that destroying it needs no further argument.

struct sennet_model {
  sennet::Allocator allocator;
  sennet::Model model;
};

struct sennet_scheduler {
  sennet::Allocator allocator;
  // One of these two is in use: threads of its own, or the host's job system.
  sennet::ThreadPool pool;
  std::optional<sennet::Scheduler> hooked;
  /// Destroys the handle once the host, and the workers that use `hooked`, have let go. A pool counts its own workers.
  sennet::runtime::SchedulerOwner owner;

  sennet::Scheduler& scheduler() { return hooked ? *hooked : *pool.scheduler(); }
  const sennet::Scheduler& scheduler() const { return hooked ? *hooked : *pool.scheduler(); }
};

namespace sennet::c_api {

/// Memory for a handle. Also refuses an allocator that has only one of its functions.
Result<void*> allocate_handle(const Allocator& allocator, size_t size, size_t alignment);

template <class Handle>
void destroy_handle(Handle* handle) {
  if (!handle) return;
  // A copy, since the handle ends before its memory is released.
  const Allocator allocator = handle->allocator;
  handle->~Handle();
  runtime::release(allocator, handle, sizeof(Handle));
}

/// The frame of every function that creates a handle: `create` gets the options and returns a Result<Handle*>.
template <class Options, class Handle, class Create>
sennet_code create_handle(const Options* given, Handle** handle, sennet_error* error, Create create) {
  if (!handle) return report(null_argument("the place for the handle"), error);
  *handle = nullptr;
  const Result<Options> options = read_options(given);
  if (!options) return report(options.status(), error);
  const Result<Handle*> created = create(*options);
  // Null after an error.
  *handle = *created;
  return report(created.status(), error);
}

/// Moves the model into a new handle, or passes its error on.
Result<sennet_model*> wrap_model(Result<Model> model, const Allocator& allocator);

/// A null handle acts as an empty model, which lives to the end of the caller's expression.
inline const Model& model_of(const sennet_model* handle, const Model& empty = Model()) {
  return handle ? handle->model : empty;
}

}  // namespace sennet::c_api
