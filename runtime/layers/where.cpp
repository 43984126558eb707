#include "layers/combination.h"

// Where picks each element from one of two tensors, by a condition. All three broadcast. It only moves bits, so only
// the size of an element matters, and not its type.
namespace sennet::runtime {
namespace {

void infer_where(Infer& infer) {
  const DataType if_true = infer.type(WhereInput::kIfTrue);
  const DataType if_false = infer.type(WhereInput::kIfFalse);
  infer.require(if_true == if_false, "found alternatives of types {} and {}", if_true, if_false);
  infer_broadcast(infer);
}

void prepare_where(Prepare& prepare) {
  // With its condition, it reads one operand more than arithmetic does.
  const int64_t work = vector_work(element_size(prepare.output().type) + 1);
  add_combination_phase(prepare, kernels::Combination::choose, work);
}

void needs_of_where(Needs& needs) { needs.add(Kernel::combine); }

}  // namespace

const LayerDef kWhereLayer = {
    .inputs = {kBool, kWholeBytes, kWholeBytes},
    .outputs = {kLikeSecondInput},
    .infer = infer_where,
    .prepare = prepare_where,
    .needs = needs_of_where,
};

}  // namespace sennet::runtime
