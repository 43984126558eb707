#pragma once

#include "c_api/handles.h"
#include "sennet/worker.h"

/// Three arrays follow it in the same piece of memory: `shapes`, copies of the host's custom layers, and the C++
/// adapters that point at those.
struct sennet_worker {
  sennet::Worker worker;
  sennet::Allocator allocator;
  /// Of the handle and its arrays.
  size_t size = 0;
  /// If so, destroying it releases nothing.
  bool in_callers_block = false;
  /// Of the model, whose handle may end first.
  int layer_count = 0;
  /// Room to convert one shape for each input, since a worker in a block has no allocator to ask.
  std::span<sennet::Shape> shapes;
};

namespace sennet::c_api {

/// A null handle acts as an empty worker, which lives to the end of the caller's expression.
inline Worker& worker_of(sennet_worker* handle, Worker&& empty = Worker()) { return handle ? handle->worker : empty; }
inline const Worker& worker_of(const sennet_worker* handle, const Worker& empty = Worker()) {
  return handle ? handle->worker : empty;
}

}  // namespace sennet::c_api
