#pragma once

#include <string>
#include <vector>

#include "kernels/op.h"
#include "support/models.h"

namespace sennet::test {

/// A model imported with all passes. Making one checks that it computes what the plain layer list does, which the
/// conformance cases hold against other runtimes.
class Optimized {
 public:
  explicit Optimized(const std::string& graph, int opset = 17, const ImportOptions& options = {},
                     int64_t free_size = 3);

  /// Without views: "Transpose Conv Transpose".
  std::string layers() const;
  /// Of all layers' programs, in order.
  std::vector<kernels::Op> operations() const;

  Model model;
};

/// Empty if the outputs agree within rounding, which grows with the largest element of each.
std::string rounding_difference(const Tensors& got, const Tensors& expected);

}  // namespace sennet::test
