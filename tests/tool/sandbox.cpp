#include "sandbox.h"

#include <random>
#include <sstream>

#include "tool/commands/commands.h"
#include "tool/tensor_files/npy.h"

namespace sennet::tool {
namespace {

namespace fs = std::filesystem;

void write_with_folders(const std::string& path, const std::string& contents) {
  fs::create_directories(fs::absolute(to_path(path)).parent_path());
  write_file(path, contents);
}

proto::Type::TensorType& describe(proto::ValueInfo& value, const std::string& name, DataType type) {
  value.set_name(name);
  value.mutable_type()->mutable_tensor_type()->set_elem_type(static_cast<int>(type));
  return *value.mutable_type()->mutable_tensor_type();
}

}  // namespace

Sandbox::Sandbox() : folder_(previous_ / ("sandbox-" + std::to_string(std::random_device()()))) {
  fs::create_directory(folder_);
  fs::current_path(folder_);
}

Sandbox::~Sandbox() {
  fs::current_path(previous_);
  fs::remove_all(folder_);
}

Outcome Sandbox::sennet(std::vector<std::string> words) {
  std::ostringstream out;
  std::ostringstream err;
  const int status = run_command_line(std::move(words), {out, err});
  return {status, out.str(), err.str()};
}

std::string Sandbox::succeeds(const std::vector<std::string>& words) {
  const Outcome outcome = sennet(words);
  INFO(outcome.out, outcome.err);
  REQUIRE(outcome.status == 0);
  return outcome.out;
}

void Sandbox::fails(int status, const std::vector<std::string>& words, std::initializer_list<const char*> mentions) {
  const Outcome outcome = sennet(words);
  INFO(outcome.err);
  CHECK(outcome.status == status);
  CHECK(outcome.out.empty());
  CHECK(outcome.err.starts_with("error: "));
  CHECK(!holds(outcome.err, "\nerror: "));
  for (const std::string mention : mentions) CHECK_MESSAGE(holds(outcome.err, mention), mention);
}

void Sandbox::write_view(const std::string& path, const TensorView& tensor) {
  const bool npy = path.ends_with(".npy");
  write_with_folders(path, npy ? serialize_npy(tensor) : importer::serialize_tensor_proto("", tensor));
}

OnnxFile::OnnxFile() {
  model.set_ir_version(8);
  model.add_opset_import()->set_version(17);
}

OnnxFile& OnnxFile::input(const std::string& name, const Shape& shape, DataType type) {
  proto::Type::Shape& sizes = *describe(*model.mutable_graph()->add_input(), name, type).mutable_shape();
  for (const int64_t size : shape) {
    if (size == kDynamic) {
      sizes.add_dim()->set_dim_param("batch");
    } else {
      sizes.add_dim()->set_dim_value(size);
    }
  }
  return *this;
}

OnnxFile& OnnxFile::output(const std::string& name, DataType type) {
  describe(*model.mutable_graph()->add_output(), name, type);
  return *this;
}

OnnxFile& OnnxFile::node(const std::string& type, const std::vector<std::string>& inputs, const std::string& output) {
  proto::Node& added = *model.mutable_graph()->add_node();
  added.set_op_type(type);
  added.set_name("make_" + output);
  for (const std::string& name : inputs) added.add_input(name);
  added.add_output(output);
  return *this;
}

void OnnxFile::save(const std::string& path) const { write_with_folders(path, model.SerializeAsString()); }

OnnxFile subtraction() {
  OnnxFile file;
  file.input("a", {kDynamic, 2}).input("b", {kDynamic, 2}).node("Sub", {"a", "b"}, "difference").output("difference");
  return file;
}

}  // namespace sennet::tool
