#pragma once

#include "legalize/call.h"

// What the operators of ai.onnx.ml share: rows of features, class labels, and the transforms of scores.
namespace sennet::importer {

/// The first input as float32, or as float64 where it is that or an integer, which float32 would round.
Expr exact_numbers(Call& call);
/// As [rows, features]. A list is one row.
Expr as_rows(Expr x);

/// An attribute that is a list or a tensor, or else the tensor NAME_as_tensor. Empty if there is neither.
std::vector<double> read_numbers(Call& call, const std::string& name);
/// A constant of that type and shape, where the first size is what the others leave. Fails if they do not fit.
Expr table_of(Call& call, std::span<const double> numbers, DataType type, Shape shape = {0});

/// The labels as their indices, with a warning.
Binding text_labels(Graph& graph, std::span<const std::string> labels);
/// Consumes classlabels_strings and the list of integers with that name, and gives the one that is there.
Binding read_labels(Call& call, std::string_view name_of_integers);
/// Legalizes a node that reads strings which have become indices, where that needs no operator, and refuses one that
/// does more than move them. Returns false for all others, whose outputs keep_labels() completes.
bool handles_text(Call& call);
void keep_labels(const OnnxNode& node, std::span<const Binding> inputs, std::span<Binding> outputs);

/// In the order of the numbers that ONNX's TreeEnsemble gives them.
enum class Transform : uint8_t { none, softmax, logistic, softmax_zero, probit };
Transform read_transform(Call& call);
/// Along the last axis. The result is float32, unless there is no transform.
Expr transformed(Expr scores, Transform transform);

/// The index of each row's first highest score, as [rows].
Expr best_class(Expr scores);
/// Sets a classifier's outputs, from the index of each row's class and from the scores before their transform.
void out_classified(Call& call, const Binding& labels, Expr chosen, Expr scores, Transform transform);
/// The scores of two classes from [rows, 1] of the second. Untransformed, the first gets 1 - score if that is a
/// probability, and else -score.
Expr both_scores(Expr score, bool is_probability, Transform transform);

}  // namespace sennet::importer
