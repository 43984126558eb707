#pragma once

#include <functional>

#include "onnx/onnx_model.h"
#include "sennet_onnx.pb.h"

namespace sennet::importer {

/// Gives the whole of a weight file, or null and the reason.
using WeightFiles = std::function<Result<std::span<const std::byte>>(const std::string& location)>;

/// `in_file` is the raw data that was left in the file instead of being parsed, if any was.
OnnxTensor decode_tensor(const proto::Tensor& tensor, std::optional<std::span<const std::byte>> in_file,
                         const WeightFiles& files, Session& session);
OnnxTensor decode_sparse_tensor(const proto::SparseTensor& sparse, const WeightFiles& files, Session& session);

}  // namespace sennet::importer
