#include "tool/accuracy/sample_files.h"

#include <algorithm>
#include <map>
#include <set>

#include "tool/accuracy/random_inputs.h"
#include "tool/failure.h"
#include "tool/tensor_files/tensor_files.h"
#include "tool/text.h"

namespace sennet::tool {

namespace fs = std::filesystem;

namespace {

/// Numbers in names are compared as if they had this many digits.
constexpr size_t kDigitsOfNumber = 20;

std::string with_padded_numbers(const std::string& name) {
  std::string padded;
  for (size_t first = 0; first < name.size();) {
    const size_t digits = std::min(name.find_first_not_of("0123456789", first), name.size()) - first;
    if (digits > 0) padded.append(kDigitsOfNumber - std::min(digits, kDigitsOfNumber), '0');
    padded.append(name, first, std::max<size_t>(digits, 1));
    first += std::max<size_t>(digits, 1);
  }
  return padded;
}

/// Without what systems and archivers leave behind, such as .DS_Store and ._photo.jpg.
std::vector<fs::path> visible_entries(const fs::path& folder) {
  std::map<std::pair<std::string, std::string>, fs::path> sorted;
  for (const auto& entry : fs::directory_iterator(folder, fs::directory_options::skip_permission_denied)) {
    const std::string name = to_utf8(entry.path().filename());
    if (!name.starts_with('.') && name != "__MACOSX") sorted[{with_padded_numbers(name), name}] = entry.path();
  }
  std::vector<fs::path> entries;
  for (const auto& entry : sorted) entries.push_back(entry.second);
  return entries;
}

std::string extension_of(const fs::path& file) {
  std::string extension = to_utf8(file.extension());
  for (char& letter : extension) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return extension;
}

bool is_named_as_picture(const fs::path& file) {
  const std::string extension = extension_of(file);
  return extension == ".png" || extension == ".jpg" || extension == ".jpeg";
}

bool is_named_as_tensor(const fs::path& file) { return extension_of(file) == ".npy" || extension_of(file) == ".pb"; }

/// The N of PREFIXN.npy.
std::optional<int> number_behind(std::string_view prefix, const fs::path& file) {
  const std::string stem = to_utf8(file.stem());
  return stem.starts_with(prefix) ? parse_number<int>(stem.substr(prefix.size())) : std::nullopt;
}

class SampleFinder {
 public:
  explicit SampleFinder(const Model& model) : model_(model) {
    for (int input = 0; input < model.input_count(); ++input) {
      if (is_drawn(model, input)) needed_.push_back(input);
    }
  }

  /// Links may lead anywhere, so each folder is read once.
  void search(const fs::path& folder) {
    if (!visited_.insert(fs::canonical(folder)).second) return;
    found_.folders.push_back(folder);

    std::vector<fs::path> files;
    std::vector<fs::path> folders;
    for (const fs::path& entry : visible_entries(folder)) {
      std::error_code broken_link;
      if (fs::is_directory(entry, broken_link)) folders.push_back(entry);
      if (fs::is_regular_file(entry, broken_link) && may_hold_input(entry)) files.push_back(entry);
    }

    const std::map<int, fs::path> inputs = files_by_input(files);
    if (needed_.size() == 1 && (!inputs.contains(needed_[0]) || has_further_samples(folder, files, inputs.size()))) {
      for (const fs::path& file : files) add_loose(file);
    } else if (!inputs.empty()) {
      SampleFiles& sample = found_.samples.emplace_back(SampleFiles{.place = folder});
      for (const auto& [input, file] : inputs) sample.files.push_back(named(input, file));
    }
    for (const fs::path& inner : folders) search(inner);
  }

  void add_loose(const fs::path& file) {
    if (needed_.size() != 1) return;
    found_.samples.push_back({.place = file, .files = {named(needed_[0], file)}, .is_loose = true});
  }

  FoundSamples result() && {
    // A picture also fits a matrix. Beside tensor files it is more likely a plot than a sample, though.
    const auto is_loose_picture = [](const SampleFiles& sample) {
      return sample.is_loose && is_named_as_picture(sample.place);
    };
    const bool takes_images = needed_.size() == 1 && model_.input(needed_[0]).shape.rank() == kPictureRank;
    if (!takes_images && !std::all_of(found_.samples.begin(), found_.samples.end(), is_loose_picture)) {
      std::erase_if(found_.samples, is_loose_picture);
    }
    return std::move(found_);
  }

  std::string expectation() const {
    if (needed_.size() == 1) return "expected .npy, .pb, PNG or JPEG files";
    std::vector<std::string> names;
    for (const int input : needed_) names.push_back(in_quotes(model_.input(input).name));
    return "expected folders with a file for each of the inputs " + join(names) +
           ", named as the input or input_0, input_1 and so on";
  }

 private:
  NamedFile named(int input, const fs::path& file) const {
    return {.name = std::string(model_.input(input).name), .path = to_utf8(file)};
  }

  bool may_hold_input(const fs::path& file) const {
    if (!is_named_as_picture(file) && !is_named_as_tensor(file)) return false;
    return !number_behind("output_", file) || model_.find_input(to_utf8(file.stem())) >= 0;
  }

  /// Whether input_0.npy is the first of many samples, and not the first input of one. Beside a sample's inputs, its
  /// own folder may hold such files as labels.npy.
  bool has_further_samples(const fs::path& folder, const std::vector<fs::path>& files, size_t inputs) const {
    if (to_utf8(folder.filename()).starts_with("test_data_set_")) return false;
    const bool is_outermost = found_.folders.size() == 1;
    const auto may_be_sample = [&](const fs::path& file) { return is_outermost || number_behind("input_", file); };
    return static_cast<size_t>(std::count_if(files.begin(), files.end(), may_be_sample)) > inputs;
  }

  /// The first way that finds every needed input, or else the one that finds most.
  std::map<int, fs::path> files_by_input(const std::vector<fs::path>& files) const {
    // Numbers shift when an input is made a constant, so a TensorProto's own name comes first. A file's name comes
    // last, since Keras calls a model's first input "input_1".
    std::map<int, fs::path> by_tensor;
    std::map<int, fs::path> by_number;
    std::map<int, fs::path> by_name;
    const auto add = [&](std::map<int, fs::path>& way, int input, const fs::path& file) {
      if (input >= 0 && input < model_.input_count()) way.emplace(input, file);
    };
    for (const fs::path& file : files) {
      const int number = number_behind("input_", file).value_or(-1);
      const bool is_stored = number >= 0 && extension_of(file) == ".pb";
      if (is_stored) add(by_tensor, model_.find_input(read_tensor(to_utf8(file)).name), file);
      add(by_number, number, file);
      add(by_name, model_.find_input(to_utf8(file.stem())), file);
    }
    for (const std::map<int, fs::path>* way : {&by_tensor, &by_number, &by_name}) {
      const auto is_found = [&](int input) { return way->contains(input); };
      if (!way->empty() && std::all_of(needed_.begin(), needed_.end(), is_found)) return *way;
    }
    return by_name.size() > by_number.size() ? by_name : by_number;
  }

  const Model& model_;
  /// The inputs that every sample must give.
  std::vector<int> needed_;
  std::set<fs::path> visited_;
  FoundSamples found_;
};

}  // namespace

FoundSamples find_samples(const fs::path& place, const Model& model) {
  SampleFinder finder(model);
  if (fs::is_directory(place)) {
    finder.search(place);
  } else if (fs::exists(place)) {
    finder.add_loose(place);
  } else {
    throw Failure(to_utf8(place) + ": no such file or folder");
  }
  const std::string expectation = finder.expectation();
  FoundSamples found = std::move(finder).result();
  if (found.samples.empty()) throw Failure(to_utf8(place) + ": found no sample: " + expectation);
  return found;
}

}  // namespace sennet::tool
