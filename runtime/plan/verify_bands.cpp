#include "plan/verify.h"

// Replays each chain's strips, once for each of its layers, and follows the root that this layer writes: how many rows
// are written, and which of them a window still holds.
namespace sennet::runtime {
namespace {

/// From the first element of a strip's output to the end of its last.
int64_t spanned_strip_bytes(const Operand& tensor) {
  const Shape strides = strides_of(tensor);
  int64_t last = 0;
  for (int axis = 0; axis < strides.rank(); ++axis) last += (tensor.shape[axis] - 1) * strides[axis];
  return (last + 1) * element_size(tensor.type);
}

const char* find_strip_outside_its_root(const Arrangement& plan, const Chain& chain) {
  for (const Strip* strip = chain.strips; strip; strip = strip->next) {
    const StripRows& rows = strip->tensors.back();
    const Aliases::OfValue& alias = plan.aliases().values[rows.value];
    const int64_t end = rows.offset + (chain.images - 1) * rows.image_bytes + spanned_strip_bytes(*strip->output);
    const uint64_t room = plan.bands().bytes_in_arena(plan.frame, alias.root);
    if (rows.offset < 0 || alias.offset + static_cast<uint64_t>(end) > room) return "a strip writes outside its root";
  }
  return nullptr;
}

class RowReplay {
 public:
  RowReplay(const Arrangement& plan, uint32_t writer)
      : plan_(plan), writer_(writer), output_(plan.asset.layer(writer).outputs.front()), root_(plan.root_of(output_)) {}

  const char* find_fault(const Chain& chain) {
    const Lifetime lifetime = plan_.aliases().values[root_].lifetime;
    if (is_window() && (lifetime.first < chain.layers.first || lifetime.last > chain.layers.last)) {
      return "a window is needed outside its chain";
    }
    int64_t height = 0;
    for (const Strip* strip = chain.strips; strip; strip = strip->next) {
      const bool is_writer = strip->layer == writer_ && strip->slides_by == 0;
      for (const StripRows& rows : strip->tensors) {
        if (plan_.root_of(rows.value) != root_) continue;
        if (const char* fault = strip->slides_by > 0 ? slide(*strip, rows) : use(*strip, rows)) return fault;
      }
      if (!is_writer) continue;
      if (strip->tensors.back().first != written_) return "the strips of a layer are out of order";
      written_ += strip->tensors.back().count;
      height = strip->output->band->whole_rows;
    }
    return written_ == height ? nullptr : "the strips of a layer leave out rows";
  }

 private:
  bool is_window() const { return plan_.bands().is_window(root_); }
  int64_t row_bytes() const {
    const Operand& tensor = plan_.frame.operands[output_];
    return strides_of(tensor)[1] * element_size(tensor.type);
  }

  const char* slide(const Strip& strip, const StripRows& kept) {
    if (kept.first != window_start_ + strip.slides_by || kept.first + kept.count < written_)
      return "a slide loses rows";
    window_start_ = kept.first;
    return nullptr;
  }

  const char* use(const Strip& strip, const StripRows& rows) {
    const bool reads_result = strip.layer > writer_ && &rows != &strip.tensors.back();
    if (reads_result && rows.first + rows.count > written_) return "a strip reads rows that are not written";
    const bool overwrites = definition(plan_.asset.layer(writer_).type).has(kInPlace) && reads_own_root();
    if (strip.layer < writer_ && overwrites && rows.first < written_) return "a strip reads rows that are overwritten";
    if (!is_window()) return nullptr;

    // A window that has nothing to keep starts afresh, with no slide.
    const int64_t start = rows.first - rows.offset / row_bytes();
    if (start != window_start_ && start < written_) return "a strip looks for rows where they are not";
    window_start_ = start;
    const auto end = static_cast<uint64_t>(rows.offset + rows.count * row_bytes());
    return rows.offset >= 0 && end <= plan_.bands().window_bytes[root_] ? nullptr : "a strip leaves its window";
  }

  bool reads_own_root() const {
    const std::span<const ValueId> inputs = plan_.asset.layer(writer_).inputs;
    return std::any_of(inputs.begin(), inputs.end(), [&](ValueId input) { return plan_.root_of(input) == root_; });
  }

  const Arrangement& plan_;
  const uint32_t writer_;
  const ValueId output_;
  const ValueId root_;
  int64_t written_ = 0;
  int64_t window_start_ = 0;
};

}  // namespace

const char* find_band_fault(const Arrangement& plan) {
  for (uint32_t layer = plan.scope().first_layer; layer < plan.scope().end_layer; ++layer) {
    const Chain* chain = plan.bands().chain_at(layer);
    // A layer that has no strips, such as a Concat whose parts are all in place, costs nothing.
    if (!chain || plan.bands().layers[layer].total.cost == 0) continue;
    if (const char* fault = RowReplay(plan, layer).find_fault(*chain)) return fault;
  }
  for (uint32_t layer = plan.scope().first_layer; layer < plan.scope().end_layer; ++layer) {
    if (plan.tasks().steps[layer].mode != Mode::banded) continue;
    if (const char* fault = find_strip_outside_its_root(plan, *plan.bands().chain_at(layer))) return fault;
  }
  return nullptr;
}

}  // namespace sennet::runtime
