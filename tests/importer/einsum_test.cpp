#include <doctest/doctest.h>

#include <map>
#include <sstream>

#include "support/models.h"

namespace sennet::test {
namespace {

const std::map<char, int64_t> kSizes = {{'a', 2}, {'b', 3}, {'i', 4}, {'j', 5}, {'k', 3}, {'l', 2}, {'Z', 3}, {'1', 1}};

struct Form {
  std::string equation;
  /// The same with letters for the ellipsis, and 1 for an axis that broadcasts. Empty if it is the equation.
  std::string plain = {};
};

const Form kForms[] = {
    {"ij,jk->ik"},
    {"ij,jk->ki"},
    {"ji,kj->ik"},
    {"bij,bjk->bik"},
    {"ibj,kjb->kbi"},
    {"abij,ijkl->lakb"},
    {"aij,kj->aik"},
    {"ij,j->i"},
    {"i,ij->j"},
    {"bi,bij->bj"},
    {"i,i->"},
    {"i,j->ji"},
    {"ij,ij->ij"},
    {"ij,kl->"},
    {",ij->ji"},
    {",->"},
    {"ij->"},
    {"ijk->kj"},
    {"ii->"},
    {"ii->i"},
    {"iji->ji"},
    {"ijiji->ij"},
    {"iij,jkk->ik"},
    {"ij,kl,jk->il"},
    {"bi,aij,bj->ba"},
    {"i,i,i,i->i"},
    {"i j, j k", "ij,jk->ik"},
    {"ji", "ji->ij"},
    {"aZ", "aZ->Za"},
    {"ii", "ii->"},
    {"...ij,...jk->...ik", "abij,bjk->abik"},
    {"...ij,...jk", "a1ij,1bjk->abik"},
    {"i...j,j->i...", "iabj,j->iab"},
    {"...ii->...i", "aii->ai"},
    {"...i->i", "abi->i"},
    {"...i,...i", "i,i->"},
    {"ij,jk->ik", "i1,jk->ik"},
};

Shape shape_of(const std::string& labels) {
  Shape shape;
  for (const char label : labels) shape.push_back(kSizes.at(label));
  return shape;
}

/// The definition: a sum of products over every choice of indices.
Tensor direct_sum(const std::vector<std::string>& terms, const std::string& result, const Tensors& operands) {
  std::map<char, int64_t> indices;
  std::vector<std::vector<int64_t>> values;
  for (const std::string& term : terms) {
    for (const char label : term) indices[label] = 0;
    values.push_back(operands[values.size()].values<int64_t>());
  }
  const auto position = [&](const std::string& labels) {
    int64_t flat = 0;
    for (const char label : labels) flat = flat * kSizes.at(label) + indices[label];
    return flat;
  };
  const auto advance = [&] {
    for (auto& [label, index] : indices) {
      if (++index < kSizes.at(label)) return true;
      index = 0;
    }
    return false;
  };
  std::vector<int64_t> sums(shape_of(result).count());
  do {
    int64_t product = 1;
    for (size_t i = 0; i < terms.size(); ++i) product *= values[i][position(terms[i])];
    sums[position(result)] += product;
  } while (advance());
  return ints(shape_of(result), sums).cast(operands[0].type);
}

enum class Operands { fixed, dynamic, first_constant, last_constant };

void check_form(const Form& form, DataType type, Operands kind) {
  const std::string& plain = form.plain.empty() ? form.equation : form.plain;
  const size_t arrow = plain.find("->");
  std::vector<std::string> terms;
  std::istringstream text(plain.substr(0, arrow) + ",");
  for (std::string term; std::getline(text, term, ',');) terms.push_back(term);

  Onnx onnx;
  Tensors operands;
  Tensors inputs;
  std::string names;
  for (size_t i = 0; i < terms.size(); ++i) {
    const std::string name = "x" + std::to_string(i);
    names += (i ? ", " : "") + name;
    operands.push_back(random_tensor(shape_of(terms[i]), i, -9, 9).cast(DataType::int32).cast(type));
    if ((kind == Operands::first_constant && i == 0) || (kind == Operands::last_constant && i + 1 == terms.size())) {
      onnx.constant(name, operands[i]);
      continue;
    }
    std::string sizes;
    for (const char label : terms[i]) {
      sizes += (sizes.empty() ? "" : ",") +
               (kind == Operands::dynamic && label != '1' ? "?" : std::to_string(kSizes.at(label)));
    }
    onnx.inputs((type == DataType::float32 ? "float" : std::string(type_name(type))) + "[" + sizes + "] " + name);
    inputs.push_back(operands[i]);
  }
  onnx.outputs("y").nodes("y = Einsum<equation=\"" + form.equation + "\">(" + names + ")");
  CHECK(difference(run(imported(onnx), inputs)[0], direct_sum(terms, plain.substr(arrow + 2), operands), {0, 0}) == "");
}

TEST_CASE("Einsum matches its definition") {
  for (const Form& form : kForms) {
    for (const DataType type : {DataType::float32, DataType::int32}) {
      for (const Operands kind :
           {Operands::fixed, Operands::dynamic, Operands::first_constant, Operands::last_constant}) {
        INFO(form.equation, " on ", type, ", operands of kind ", kind);
        check_form(form, type, kind);
      }
    }
  }
}

TEST_CASE("Einsum with a constant on either side is one Dense") {
  CHECK(layer_types(imported(
            Onnx(R"((float[N,T,6] x) => (y) { y = Einsum<equation="bik,jk->bij">(x, random[5,6]) })"))) == "Dense");
  CHECK(layer_types(imported(Onnx(R"((float[N,6] x) => (y) { y = Einsum<equation="jk,ik->ij">(random[5,6], x) })"))) ==
        "Dense");
}

TEST_CASE("malformed equations are errors") {
  for (const std::string equation :
       {"", "ij", "ij,jk,kl", "ij,jk->ii", "ij,jk->x", "i,jk", "ijk...,jk", "i2,jk", "..j,jk", "......,jk",
        "ij,jk->i->k", "ij,kj", "ii,jk", "...,...", "abcdefghij,jk"}) {
    CAPTURE(equation);
    const Onnx onnx("(float[2,3] a, float[3,4] b) => (y) { y = Einsum<equation=\"" + equation + "\">(a, b) }");
    CHECK(try_import(onnx).status().code() == ErrorCode::invalid_model);
  }
}

}  // namespace
}  // namespace sennet::test
