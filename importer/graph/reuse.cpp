#include "asset/format.h"
#include "graph/graph.h"

// Finds an earlier node that computes the same as a new one. The index holds only nodes that stand in front of the
// place where nodes are being added, so whatever it finds has been computed by then.
namespace sennet::importer {
namespace {

/// What looking at one node takes of max_bake_work. A model can make many nodes share a hash.
constexpr int64_t kNodeWork = 1024;

std::span<const std::byte> program_bytes(const Operation& operation) {
  return std::as_bytes(std::span(operation.program));
}

uint64_t hash_of_operation(const Operation& operation) {
  uint64_t hash = hash_bytes(std::as_bytes(std::span(operation.params))) + hash_bytes(program_bytes(operation)) * 3;
  for (const Expr& input : operation.inputs) hash = hash * 1000003 + input.id();
  return hash + static_cast<uint64_t>(operation.type);
}

bool computes_the_same(const Node& a, const Node& b) {
  // As bytes, since 0 and -0 are different parameters and NaN is one too.
  const std::span<const std::byte> first = program_bytes(a);
  const std::span<const std::byte> second = program_bytes(b);
  return a.type == b.type && a.inputs == b.inputs && a.params == b.params && a.outputs.size() == b.outputs.size() &&
         std::equal(first.begin(), first.end(), second.begin(), second.end());
}

}  // namespace

void Graph::forget_reusable() {
  reusable_.clear();
  indexed_ = 0;
}

void Graph::index_new_nodes() {
  for (; indexed_ < order_.size(); ++indexed_) {
    const Node* node = order_[indexed_];
    if (node->is_plain()) reusable_.emplace(hash_of_operation(*node), node);
  }
}

const Node* Graph::find_equal(const Node& node) {
  index_new_nodes();
  auto [candidate, end] = reusable_.equal_range(hash_of_operation(node));
  while (candidate != end && session.spend(kNodeWork)) {
    const Node* other = candidate->second;
    if (!other->block->is_open) {
      // A block that has closed stays so for as long as the index lasts.
      candidate = reusable_.erase(candidate);
      continue;
    }
    if (computes_the_same(*other, node)) return other;
    ++candidate;
  }
  return nullptr;
}

void Graph::insert(size_t place, const std::function<void()>& build) {
  SENNET_ASSERT(place <= order_.size());
  const ptrdiff_t first_new = std::ssize(order_);
  const auto destination = static_cast<ptrdiff_t>(place);
  session.spend(first_new - destination);

  // What stands behind that place must not be reused, so the new nodes see only each other.
  index_new_nodes();
  auto older = std::exchange(reusable_, {});
  build();
  index_new_nodes();
  older.merge(reusable_);
  reusable_ = std::move(older);

  std::rotate(order_.begin() + destination, order_.begin() + first_new, order_.end());
}

}  // namespace sennet::importer
