#include "boundary/port_options.h"

namespace sennet::importer {
namespace {

std::optional<std::string_view> find_input(std::span<const std::string_view> inputs, std::string_view asked) {
  for (const std::string_view input : inputs) {
    if (is_named(input, asked)) return input;
  }
  return std::nullopt;
}

void check_input_exists(Session& session, std::span<const std::string_view> inputs, std::string_view asked) {
  if (find_input(inputs, asked)) return;
  refuse_input(session, ErrorCode::invalid_argument, asked, "the model has no input of that name");
}

}  // namespace

void refuse_input(Session& session, ErrorCode code, std::string_view name, std::string_view reason) {
  session.report(error(code, "input '{}': {}", name, reason));
}

void refuse_output(Session& session, ErrorCode code, std::string_view name, std::string_view reason) {
  session.report(error(code, "output '{}': {}", name, reason));
}

std::vector<std::string_view> choose_outputs(Session& session, std::span<const std::string_view> declared,
                                             const std::unordered_set<std::string_view>& values) {
  std::vector<std::string_view> chosen;
  for (const std::string_view asked : session.options.outputs) {
    const auto found = find_named_in(values, std::string(asked));
    if (found == values.end() || asked.empty()) {
      refuse_output(session, ErrorCode::invalid_argument, asked, "the model has no value of that name");
    } else {
      chosen.push_back(*found);
    }
  }
  if (session.options.outputs.empty()) {
    for (const std::string_view name : declared) {
      if (values.contains(name) && !name.empty()) {
        chosen.push_back(name);
      } else {
        session.warn(format("output '{}' is dropped, since nothing produces it", name));
      }
    }
  }
  if (chosen.empty() && !session.failed()) session.report({ErrorCode::invalid_model, "the model has no outputs"});
  return chosen;
}

std::unordered_set<std::string_view> choose_kept_inputs(Session& session, std::span<const std::string_view> inputs,
                                                        const std::unordered_set<std::string_view>& initialized) {
  std::unordered_set<std::string_view> kept;
  for (const std::string_view asked : session.options.keep_inputs) {
    const std::optional<std::string_view> input = find_input(inputs, asked);
    const char* problem = nullptr;
    if (!input && initialized.contains(asked)) {
      problem = "it cannot be kept, since the file lists it only as an initializer, and not among the inputs";
    } else if (!input) {
      problem = "it cannot be kept, since the model has no input of that name";
    } else if (!initialized.contains(*input)) {
      problem = "it has no initializer, so it is an input without being kept";
    } else if (option_for(session.options.constants, *input)) {
      problem = "it cannot be both kept as an input and turned into a constant";
    } else {
      kept.insert(*input);
    }
    if (problem) refuse_input(session, ErrorCode::invalid_argument, asked, problem);
  }
  return kept;
}

void check_pinned_names(Session& session, std::span<const std::string_view> inputs) {
  for (const InputShape& shape : session.options.shapes) check_input_exists(session, inputs, shape.name);
  for (const NamedTensor& constant : session.options.constants) check_input_exists(session, inputs, constant.name);
}

}  // namespace sennet::importer
