#include "c_api/handles.h"

namespace sennet::c_api {

Result<void*> allocate_handle(const Allocator& allocator, size_t size, size_t alignment) {
  if ((allocator.allocate == nullptr) != (allocator.free == nullptr)) {
    return Status(ErrorCode::invalid_argument, "an allocator needs both of its functions, or neither");
  }
  void* memory = runtime::allocate(allocator, size, alignment);
  if (!memory) return Status(ErrorCode::out_of_memory, "the allocator has no memory for the handle");
  return memory;
}

Result<sennet_model*> wrap_model(Result<Model> model, const Allocator& allocator) {
  if (!model) return model.status();
  const Result<void*> memory = allocate_handle(allocator, sizeof(sennet_model), alignof(sennet_model));
  if (!memory) return memory.status();
  return new (*memory) sennet_model{.allocator = allocator, .model = *std::move(model)};
}

}  // namespace sennet::c_api
