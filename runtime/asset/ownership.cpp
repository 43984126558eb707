#include <atomic>

#include "asset/asset.h"
#include "platform/thread.h"

// A Model and its workers own an asset together, and the last to end frees it. Loading allocates nothing, so there is
// no place for a count. Instead the owners form a list, whose links change only when one is created, moved or
// destroyed.
namespace sennet {
namespace {

/// Guards the links of all such lists, for a few instructions at a time.
class OwnersLock {
 public:
  OwnersLock() {
    while (is_taken_.exchange(true, std::memory_order_acquire)) platform::yield_thread();
  }
  OwnersLock(const OwnersLock&) = delete;
  OwnersLock& operator=(const OwnersLock&) = delete;
  ~OwnersLock() { is_taken_.store(false, std::memory_order_release); }

 private:
  static inline std::atomic<bool> is_taken_ = false;
};

}  // namespace

Model ModelAccess::adopt(std::span<const std::byte> bytes, const Allocator& owner) {
  Model model;
  model.bytes_ = bytes;
  model.owner_ = owner;
  return model;
}

Model ModelAccess::share(const Model& model) {
  Model shared;
  join(shared, model);
  return shared;
}

void ModelAccess::join(Model& model, const Model& other) {
  SENNET_ASSERT(model.bytes_.empty() && !model.owner_.free);
  model.bytes_ = other.bytes_;
  model.owner_ = other.owner_;
  // Borrowed bytes are never freed, so nobody needs to know who views them.
  if (!model.owner_.free) return;

  const OwnersLock lock;
  model.previous_owner_ = &other;
  model.next_owner_ = other.next_owner_;
  if (other.next_owner_) other.next_owner_->previous_owner_ = &model;
  other.next_owner_ = &model;
}

void ModelAccess::leave(Model& model) {
  const std::span<const std::byte> bytes = std::exchange(model.bytes_, {});
  const Allocator owner = std::exchange(model.owner_, {});
  if (!owner.free) return;
  {
    const OwnersLock lock;
    const Model* previous = std::exchange(model.previous_owner_, nullptr);
    const Model* next = std::exchange(model.next_owner_, nullptr);
    if (previous) previous->next_owner_ = next;
    if (next) next->previous_owner_ = previous;
    if (previous || next) return;
  }
  // This was the last owner. The host's function may take long, so it runs outside the lock.
  if (!bytes.empty()) owner.free(owner.user, const_cast<std::byte*>(bytes.data()), bytes.size());
}

Model::Model(Model&& other) noexcept { *this = std::move(other); }

Model& Model::operator=(Model&& other) noexcept {
  if (this == &other) return *this;
  ModelAccess::leave(*this);
  // Joining comes first, so that the bytes are never without an owner.
  ModelAccess::join(*this, other);
  ModelAccess::leave(other);
  return *this;
}

Model::~Model() { ModelAccess::leave(*this); }

}  // namespace sennet
