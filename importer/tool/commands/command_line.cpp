// Every command and flag, with its help. Each flag writes straight into a field of Arguments, and flags that several
// commands share are added in groups. To add a command, write its define_ function and list it in kCommands.
// This is the only file that includes CLI11, which is slow to compile.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <map>
#include <new>

#include "tool/commands/commands.h"
#include "tool/failure.h"
#include "tool/text.h"

namespace sennet::tool {
namespace {

constexpr const char* kImportGroup = "Import (for an .onnx file)";
/// In characters: room for a flag and its form before the help begins.
constexpr size_t kFlagColumnWidth = 38;

/// One value each time that the flag is given, so that it cannot swallow MODEL.
template <class T>
CLI::Option* add_list(CLI::App& command, const char* flag, std::vector<T>& values, const char* form, const char* help) {
  return command.add_option(flag, values, help)->type_name(form)->allow_extra_args(false);
}

/// A switch whose two positions have names.
void add_choice(CLI::App& command, const char* flag, const char* off, const char* on, bool& value, const char* help) {
  const auto choose = [&value, on](const std::string& word) { value = word == on; };
  command.add_option_function<std::string>(flag, choose, help)->check(CLI::IsMember({off, on}));
}

/// A check as CLI11 takes it: the complaint, or nothing.
std::string unless_positive(const std::string& word) {
  return parse_number<int64_t>(word).value_or(0) > 0 ? "" : "expected a whole number above 0, and found " + word;
}

template <class T>
void add_limit(CLI::App& command, const char* flag, T& limit, const char* help) {
  command.add_option(flag, limit, help)->check(unless_positive)->capture_default_str();
}

void add_byte_limit(CLI::App& command, const char* flag, uint64_t& limit, const char* help) {
  command.add_option(flag, limit, help)
      ->transform(CLI::AsSizeValue(false).description(""))
      ->check(unless_positive)
      ->type_name("SIZE")
      ->default_str(bytes_text(limit));
}

void add_weights_flag(CLI::App& command, WeightFormat& format) {
  const std::map<std::string, WeightFormat> formats = {{"f32", WeightFormat::float32},
                                                       {"f16", WeightFormat::float16},
                                                       {"i8", WeightFormat::int8},
                                                       {"i4", WeightFormat::int4}};
  const auto choose = [&format, formats](const std::string& name) { format = formats.at(name); };
  command
      .add_option_function<std::string>("--weights", choose,
                                        "f16, i8 and i4 round them, to 1/2, 1/4 or 1/7 of the size")
      ->check(CLI::IsMember(formats));
}

void add_quantize_flags(CLI::App& command, ImportFlags& flags) {
  QuantizeOptions& options = flags.options.quantize;
  const std::map<std::string, QuantizeMode> modes = {{"int8", QuantizeMode::int8}, {"dynamic", QuantizeMode::dynamic}};
  const auto choose = [&options, modes](const std::string& name) { options.mode = modes.at(name); };
  command.add_option_function<std::string>("--quantize", choose, "Compute in 8-bit integers; int8 needs --calibrate")
      ->check(CLI::IsMember(modes));
  command
      .add_option("--calibrate", flags.calibrate, "Samples: tensor files, images, or folders with one for each input")
      ->type_name("DIR");
  add_list(command, "--keep-float", flags.keep_float, "A,B", "Do not quantize the layers of these nodes");
  const auto unless_share = [](const std::string& word) {
    return parse_number<double>(word).value_or(0) > 0 ? "" : "expected a number above 0, and found " + word;
  };
  command.add_option("--max-error", options.max_error, "Keep layers float until errors are within this share, as 0.02")
      ->check(unless_share)
      ->type_name("E");
}

void add_import_limits(CLI::App& command, ImportLimits& limits) {
  add_byte_limit(command, "--max-file-bytes", limits.max_file_bytes, "Of the model and each weight file");
  add_limit(command, "--max-nodes", limits.max_nodes, "With functions expanded");
  add_limit(command, "--max-depth", limits.max_depth, "Of nested branches, loops and functions");
  add_byte_limit(command, "--max-memory", limits.max_memory, "Of tensors and the asset during import");
  add_limit(command, "--max-bake-work", limits.max_bake_work, "In multiply-adds");
}

void add_import_flags(CLI::App& command, ImportFlags& flags) {
  ImportOptions& options = flags.options;
  command.option_defaults()->group(kImportGroup);
  command.add_flag_callback(
      "--no-optimize", [&options] { options.optimize = false; }, "Leave out fusion and the channels-last pass");
  add_choice(command, "--io", "as-exported", "channels-last", options.channels_last_io,
             "The layout of image inputs and outputs");
  add_choice(command, "--prefer", "speed", "size", options.prefer_size, "Whether speed may make the asset larger");
  add_weights_flag(command, options.weights);
  add_quantize_flags(command, flags);
  add_list(command, "--prepend", flags.prepended, "FILE", "A model whose outputs become MODEL's inputs");
  add_list(command, "--append", flags.appended, "FILE", "A model whose inputs get MODEL's outputs");
  add_list(command, "--connect", flags.connections, "OUT=IN", "Pair those, where names or order do not");
  add_list(command, "--shape", flags.shapes, "NAME=1x3x?x?", "Pin an input's sizes; ? leaves one as it is");
  add_list(command, "--const", flags.constants, "NAME=VALUE", "Pin an input to a number, a list 1,2,3 or a file");
  add_list(command, "--keep-input", flags.keep_inputs, "NAME",
           "Make an input's initializer its default, not a constant");
  add_list(command, "--outputs", flags.outputs, "A,B", "Keep only what these values need");
  add_list(command, "--rename", flags.renames, "OLD=NEW", "Rename an input or an output");
  add_list(command, "--state", flags.states, "OUT=IN|auto", "Feed an output to an input in the next run");
  command.add_flag("--last-logits", options.last_logits, "Compute a language model's logits only for the last token");
  command.add_flag("--any-batch", options.any_batch, "Free a batch that the exporter fixed at 1");
  command.add_flag("--allow-unsupported", options.allow_unsupported, "Skip failing nodes: the results are wrong");
  command.add_flag("--follow-links", options.follow_links, "Let links lead to weight files outside the model's folder");
  command.add_flag("--verbose", flags.verbose, "Say what each pass did");
  add_import_limits(command, options.limits);
}

void add_worker_limits(CLI::App& command, WorkerOptions& options) {
  add_byte_limit(command, "--max-worker-memory", options.max_memory, "Of the arena and all else in a run");
  add_byte_limit(command, "--data-sized-memory", options.data_sized_memory,
                 "Taken ahead for sizes that depend on data; without it, they grow");
  add_limit(command, "--max-loop-iterations", options.max_loop_iterations, "Of all loops in one run");
  add_limit(command, "--max-work", options.max_work, "Of one run, in multiply-adds");
  command.add_option("--capacity", options.state_capacity, "Of state that grows, in tokens")->check(unless_positive);
}

void add_worker_flags(CLI::App& command, WorkerFlags& flags) {
  std::map<std::string, Isa> sets;
  for (const Isa isa : kKernelSets) sets[isa_name(isa)] = isa;
  for (const Isa isa : {Isa::best, Isa::best_unfused}) sets[isa_name(isa)] = isa;
  const auto choose = [&flags, sets](const std::string& name) { flags.options.isa = sets.at(name); };
  command.option_defaults()->group("Running");
  command.add_option_function<std::string>("--isa", choose, "The kernel set")->check(CLI::IsMember(sets));
  command.add_option("--threads", flags.threads, "Counting the calling one")
      ->check(CLI::Range(1, kMaxThreads))
      ->capture_default_str();
  command.add_option("--seed", flags.options.seed, "For random operators")->capture_default_str();
  add_worker_limits(command, flags.options);
}

void add_input_flags(CLI::App& command, InputFlags& flags, const char* group = "Inputs") {
  command.option_defaults()->group(group);
  add_list(command, "-i,--input", flags.files, "[NAME=]FILE", ".npy, .pb, PNG or JPEG; without NAME, in order");
  add_list(command, "--pixel-scale", flags.pixel_scale, "S[,S,S]", "Multiplies pixels, which run from 0 to 1")
      ->delimiter(',');
  add_list(command, "--pixel-bias", flags.pixel_bias, "B[,B,B]", "Is added after the scale")->delimiter(',');
  command.add_flag("--letterbox", flags.letterbox, "Keep an image's aspect ratio when resizing it");
  command.add_flag("--bgr", flags.bgr, "The model's images have blue first");
}

void add_timing_flags(CLI::App& command, Arguments& arguments) {
  command.add_flag("--profile", arguments.profile, "Also time each layer");
  command.add_option("--seconds", arguments.seconds, "For each measurement, which takes at least 5 runs")
      ->check(CLI::Range(0.0, 3600.0).description(""))
      ->capture_default_str();
}

void define_import(CLI::App& command, Arguments& arguments) {
  command.description("Turn an .onnx or .nn file into a .sennet asset");
  command.footer(
      "Examples:\n"
      "  sennet import agent.onnx -o agent.sennet --any-batch --state auto\n"
      "  sennet import style.onnx -o style.sennet --io channels-last --shape image=1x3x256x256\n"
      "  sennet import style.onnx -o style.sennet --weights i8 -i photo.jpg\n"
      "  sennet import style.onnx -o style.sennet --quantize int8 --calibrate photos --max-error 0.05\n"
      "  sennet import agent.onnx -o agent.sennet --embed agent_asset.c --depfile agent.d");
  command.add_option("MODEL", arguments.model, "An .onnx or .nn file")->required();
  command.add_option("-o,--output", arguments.output, "The asset to write")->type_name("FILE")->required();
  command.add_option("--embed", arguments.embed, "Also write C source that defines NAME and NAME_size")
      ->type_name("NAME.c");
  command.add_option("--depfile", arguments.depfile, "List the files that were read, for Make or Ninja")
      ->type_name("FILE");
  add_input_flags(command, arguments.inputs, "Inputs (to measure the error of --weights or --quantize)");
  command.option_defaults()->group("Limits of measuring the arena and that error");
  add_worker_limits(command, arguments.worker.options);
  add_import_flags(command, arguments.import_flags);
}

void define_inspect(CLI::App& command, Arguments& arguments) {
  command.description("List a model's inputs, outputs and layers, and check its hash");
  command.footer(
      "Examples:\n"
      "  sennet inspect agent.onnx\n"
      "  sennet inspect agent.sennet --json\n"
      "  sennet inspect style.onnx --shape image=1x3x256x256 --html style.html --profile");
  command.add_option("MODEL", arguments.model, "An .onnx or a .sennet file")->required();
  command.add_flag("--json", arguments.json, "Print JSON");
  command.add_option("--html", arguments.html, "Write a page with the graph drawn, instead of the table")
      ->type_name("FILE");
  add_timing_flags(command, arguments);
  add_input_flags(command, arguments.inputs);
  add_worker_flags(command, arguments.worker);
  add_import_flags(command, arguments.import_flags);
}

void define_run(CLI::App& command, Arguments& arguments) {
  command.description("Run a model once");
  command.footer(
      "Examples:\n"
      "  sennet run agent.onnx -i obs=obs.npy -i masks=masks.npy\n"
      "  sennet run style.sennet -i photo.jpg -o results --format png");
  command.add_option("MODEL", arguments.model, "An .onnx or a .sennet file")->required();
  command.add_option("-o,--output", arguments.output, "Write output_0.npy and so on, instead of a summary")
      ->type_name("DIR");
  command.add_option("--format", arguments.format, "With png, outputs that are not images are written as .npy")
      ->check(CLI::IsMember({"npy", "pb", "png"}));
  add_list(command, "--png-range", arguments.png_range, "LOW,HIGH", "Black and white: 0,1, or 0,255 for integers")
      ->delimiter(',');
  add_input_flags(command, arguments.inputs);
  add_worker_flags(command, arguments.worker);
  add_import_flags(command, arguments.import_flags);
}

void define_bench(CLI::App& command, Arguments& arguments) {
  command.description("Time loading and running, on made-up inputs where none are given");
  command.footer(
      "Examples:\n"
      "  sennet bench agent.onnx --shape obs=1000x64 --threads 4\n"
      "  sennet bench style.sennet --profile\n"
      "  sennet bench style.sennet --budget-us 500 --json");
  command.add_option("MODEL", arguments.model, "An .onnx or a .sennet file")->required();
  add_timing_flags(command, arguments);
  command.add_option("--budget-us", arguments.budget_us, "Also time runs that are cut into steps of this length")
      ->check(CLI::Range(0.001, 1e9).description(""));
  command.add_flag("--json", arguments.json, "Print JSON");
  add_input_flags(command, arguments.inputs);
  add_worker_flags(command, arguments.worker);
  add_import_flags(command, arguments.import_flags);
}

void define_verify(CLI::App& command, Arguments& arguments) {
  command.description("Compare results with stored ones, or with those of an unoptimized import");
  command.footer(
      "Examples:\n"
      "  sennet verify cases/agent --isa sse4.2\n"
      "  sennet verify /usr/share/libonnx-testdata/data\n"
      "  sennet verify agent.onnx -i obs.npy --tolerance 1e-5");
  command.add_option("CASE", arguments.cases, "A folder laid out as ONNX's test suite is, or an .onnx file")
      ->required();
  command.add_flag("--structure", arguments.structure, "Also check the limits on layers in case.json");
  command.add_option("--tolerance", arguments.tolerance, "Between two imports, as a share of a tensor's largest value")
      ->check(CLI::Range(0.0, 1.0).description(""))
      ->capture_default_str();
  add_input_flags(command, arguments.inputs);
  add_worker_flags(command, arguments.worker);
  add_import_flags(command, arguments.import_flags);
}

void define_parts(CLI::App& command, Arguments& arguments) {
  command.description("Write C source that makes a program link only the layers and kernels of these assets");
  command.footer(
      "Examples:\n"
      "  sennet parts agent.sennet style.sennet -o sennet_parts.c");
  command.add_option("ASSET", arguments.cases, "Each .sennet file that the program will load")->required();
  command.add_option("-o,--output", arguments.output, "The source to write")->type_name("FILE.c")->required();
}

void define_selftest(CLI::App& command, Arguments& arguments) {
  command.description("Check every kernel set that this machine runs against a plain reference");
  command.footer(
      "Examples:\n"
      "  sennet selftest\n"
      "  sennet selftest --json");
  command.add_flag("--json", arguments.json, "Print JSON");
}

struct Command {
  const char* name;
  void (*define)(CLI::App&, Arguments&);
  int (*run)(const Arguments&, const Console&);
};

constexpr Command kCommands[] = {
    {"import", define_import, import_command}, {"inspect", define_inspect, inspect_command},
    {"run", define_run, run_command},          {"bench", define_bench, bench_command},
    {"verify", define_verify, verify_command}, {"selftest", define_selftest, selftest_command},
    {"parts", define_parts, parts_command},
};

void parse_words(CLI::App& parser, std::vector<std::string> words) {
  std::reverse(words.begin(), words.end());  // CLI11 takes them from the back.
  parser.parse(words);
}

/// Leaves `flags.given` as it is if `parser` met no import flag.
void note_given_import_flag(const CLI::App& parser, ImportFlags& flags) {
  for (const CLI::Option* option : parser.parse_order()) {
    if (option->get_group() == kImportGroup) flags.given = option->get_name();
  }
}

int parse_and_run(std::vector<std::string> words, const Console& console) {
  Arguments arguments;
  CLI::App app("Imports ONNX models and runs them on the CPU.", "sennet");
  app.footer("'sennet COMMAND --help' lists a command's flags, with examples.");
  app.get_formatter()->column_width(kFlagColumnWidth);
  app.set_version_flag("--version", std::string("sennet ") + version());
  app.allow_windows_style_options(false);  // They would take a path that starts with a slash for a flag.
  app.require_subcommand(0, 1);
  for (const Command& command : kCommands) command.define(*app.add_subcommand(command.name), arguments);

  try {
    parse_words(app, std::move(words));
  } catch (const CLI::Success& help) {
    return app.exit(help, console.out, console.err);
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what());
  }

  for (const Command& command : kCommands) {
    if (!app.got_subcommand(command.name)) continue;
    note_given_import_flag(*app.get_subcommand(command.name), arguments.import_flags);
    arguments.import_flags.pictures = arguments.inputs;
    return command.run(arguments, console);
  }
  throw UsageError("expected a command: import, inspect, run, bench, verify, selftest or parts");
}

}  // namespace

ImportFlags with_import_flags(const ImportFlags& flags, std::vector<std::string> words) {
  ImportFlags result = {
      .options = flags.options, .calibrate = flags.calibrate, .pictures = flags.pictures, .given = flags.given};
  CLI::App parser;
  parser.allow_windows_style_options(false);
  parser.set_help_flag();  // Removes --help.
  add_import_flags(parser, result);
  try {
    parse_words(parser, std::move(words));
  } catch (const CLI::ParseError& error) {
    throw Failure(error.what());
  }
  note_given_import_flag(parser, result);

  // Parsing overwrites these, so what `flags` had is added afterwards.
  result.verbose = result.verbose || flags.verbose;
  for (const auto list : {&ImportFlags::shapes, &ImportFlags::constants, &ImportFlags::outputs, &ImportFlags::renames,
                          &ImportFlags::states, &ImportFlags::keep_inputs, &ImportFlags::keep_float,
                          &ImportFlags::prepended, &ImportFlags::appended, &ImportFlags::connections}) {
    (result.*list).insert((result.*list).end(), (flags.*list).begin(), (flags.*list).end());
  }
  return result;
}

int run_command_line(std::vector<std::string> words, const Console& console) {
  try {
    const int status = parse_and_run(std::move(words), console);
    if (!console.out.flush()) throw Failure("cannot write to standard output");
    return status;
  } catch (const UsageError& error) {
    console.err << "error: " << printable(error.what()) << "\nRun with --help for the usage.\n";
    return kExitBadUsage;
  } catch (const std::bad_alloc&) {
    console.err << "error: out of memory\n";
  } catch (const std::exception& error) {
    for (const std::string& line : split(error.what(), '\n')) console.err << "error: " << printable(line) << '\n';
  }
  return kExitFailure;
}

}  // namespace sennet::tool
