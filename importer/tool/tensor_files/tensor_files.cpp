#include "tool/tensor_files/tensor_files.h"

#include "tool/failure.h"
#include "tool/files.h"
#include "tool/tensor_files/npy.h"

namespace sennet::tool {

Tensor parse_tensor(std::string_view contents) {
  if (contents.empty()) throw Failure("the file is empty");
  if (is_npy(contents)) return parse_npy(contents);
  if (contents.starts_with("PK\3\4")) throw Failure("found a zip or .npz file: save one array with numpy.save");
  // A TensorProto has no signature, so it comes last.
  return concerning("neither .npy nor a valid TensorProto",
                    [&] { return take(importer::parse_tensor_proto(bytes_of(contents))); });
}

Tensor read_tensor(const std::string& path) {
  const std::string contents = read_file(path);
  return concerning(path, [&] { return parse_tensor(contents); });
}

}  // namespace sennet::tool
