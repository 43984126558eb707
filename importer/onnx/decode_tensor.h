#pragma once

#include <functional>

#include "onnx/onnx_model.h"
#include "onnx/wire.h"
#include "sennet_onnx.pb.h"

// From ONNX's several ways of storing a tensor to one: dense little-endian elements. What is wrong with a tensor is
// noted in OnnxTensor::problem and not reported, since files carry tensors that no node reads.
namespace sennet::importer {

/// Gives the whole of a weight file, which lasts as long as the import, or the reason why not.
using WeightFiles = std::function<Result<Bytes>(const std::string& location)>;

/// `in_file` is the raw data that was left in the file instead of being parsed, if any was.
OnnxTensor decode_tensor(const proto::Tensor& message, std::optional<Bytes> in_file, const WeightFiles& files,
                         Session& session);
/// Fills in the zeros.
OnnxTensor decode_sparse_tensor(const proto::SparseTensor& message, const WeightFiles& files, Session& session);

}  // namespace sennet::importer
