#include <doctest/doctest.h>

#include <cstdlib>
#include <filesystem>
#include <map>

#include "support/all_operators.h"
#include "support/files.h"

namespace sennet::test {
namespace {

using importer::OperatorDef;

/// What follows this line of the page is generated.
constexpr std::string_view kMarker = "<!-- Generated from here on, by tests/importer/operator_page_test.cpp. -->\n";

/// The operators of the default domain that Sennet does not read, up to kNewestOpset.
constexpr std::string_view kRefused[] = {"ImageDecoder",     "RegexFullMatch", "StringConcat",
                                         "StringNormalizer", "StringSplit",    "TfIdfVectorizer"};
constexpr std::string_view kRefusedDomains[] = {"ai.onnx.preview.training"};
constexpr std::string_view kRefusedClassic[] = {"CastMap", "CategoryMapper", "DictVectorizer"};

std::string row(std::initializer_list<std::string_view> cells) {
  std::string text = "|";
  for (const std::string_view cell : cells) text += cell.empty() ? " |" : " " + std::string(cell) + " |";
  return text + "\n";
}

std::string generated_sections() {
  std::string standard;
  std::string others;
  std::string microsoft;
  std::string classic;
  std::string refused;
  for (const OperatorDef* def : all_operators()) {
    if (def->since > 0) {
      const std::string newest = std::to_string(importer::kNewestOpset);
      standard +=
          row({def->name, def->since == importer::kNewestOpset ? newest : std::to_string(def->since) + " to " + newest,
               def->limits});
    } else if (def->domain == importer::kClassic) {
      classic += row({def->name, def->limits});
    } else {
      REQUIRE((def->domain.empty() || def->domain == importer::kMicrosoft));
      (def->domain.empty() ? others : microsoft) += row({def->name, def->limits});
    }
  }
  for (const std::string_view name : kRefused) refused += row({name, importer::refusal_of("", name)});
  for (const std::string_view name : kRefusedClassic) {
    refused += row({name, importer::refusal_of(importer::kClassic, name)});
  }
  for (const std::string_view domain : kRefusedDomains) {
    refused += row({"All of `" + std::string(domain) + "`", importer::refusal_of(domain, "")});
  }
  const std::string head = "| Operator | Notes |\n|---|---|\n";
  return "\n## Standard operators\n\n| Operator | Opsets | Notes |\n|---|---|---|\n" + standard +
         "\n## Outside the standard, in the default domain\n\n" + head + others + "\n## com.microsoft\n\n" + head +
         microsoft + "\n## ai.onnx.ml\n\nOpsets 1 to 5. [Exporting](exporting.md#classic-models) has more.\n\n" + head +
         classic + "\n## Refused\n\n| Operator | Out of scope as one of |\n|---|---|\n" + refused;
}

TEST_CASE("docs/operators.md is up to date") {
  const std::string path = (std::filesystem::path(__FILE__).parent_path() / "../../docs/operators.md").string();
  const std::vector<std::byte> bytes = read_file(path);
  const std::string page(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  const size_t marker = page.find(kMarker);
  REQUIRE(marker != page.npos);
  const std::string wanted = page.substr(0, marker + kMarker.size()) + generated_sections();
  if (std::getenv("SENNET_UPDATE_DOCS")) return write_file(path, std::as_bytes(std::span(wanted)));
  CHECK_MESSAGE((page == wanted), "Run this test with SENNET_UPDATE_DOCS=1 to rewrite the page.");
}

TEST_CASE("each operator is defined once, or refused") {
  std::map<std::pair<std::string_view, std::string_view>, int> definitions;
  for (const OperatorDef* def : all_operators()) {
    CAPTURE(std::string(def->name));
    CHECK(++definitions[{def->domain, def->name}] == 1);
    CHECK(importer::refusal_of(def->domain, def->name).empty());
  }
  for (const std::string_view name : kRefused) CHECK_FALSE(importer::refusal_of("", name).empty());
}

}  // namespace
}  // namespace sennet::test
