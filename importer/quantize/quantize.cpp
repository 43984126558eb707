#include "quantize/quantize.h"

#include <cmath>

#include "quantize/calibration.h"
#include "quantize/insert.h"
#include "quantize/judge.h"

// Chooses the layers that get integers. All that can get them do, unless the options name them or bound the error.
//
// A product's loss is the error at the model's outputs in a trial that rounds only what would be float32 if that
// product were. To meet a bound, products go back to float in the order of their losses.
namespace sennet::importer {
namespace {

// The progress at the end of each part.
constexpr float kProgressOfCalibration = 0.2f;
constexpr float kProgressOfFloatRuns = 0.3f;
constexpr float kProgressOfFirstMeasure = 0.4f;
constexpr float kProgressOfRanking = 0.8f;

// Ranking takes a trial for each product, and is held to seconds where the model allows. It writes about this many
// bytes of assets, and with more products than that leaves trials for, neighbours share one.
constexpr uint64_t kRankingBytes = uint64_t{16} << 30;
constexpr uint64_t kFewestRankingTrials = 16;
constexpr uint64_t kMostRankingTrials = 256;
/// Its runs take about this many operations together, which decides how many samples each trial sees.
constexpr int64_t kRankingFlops = 200'000'000'000;
constexpr int64_t kFewestRankingSamples = 4;
constexpr int64_t kMostRankingSamples = 256;

double worst_of(const std::vector<OutputError>& errors) {
  double worst = 0;
  for (const OutputError& output : errors) worst = std::max(worst, output.largest);
  return worst;
}

class Quantizer {
 public:
  Quantizer(Graph& graph, const Importer& importer)
      : graph_(graph),
        session_(graph.session),
        options_(session_.options.quantize),
        survey_(graph, options_.mode),
        trials_(session_, importer),
        allowed_(survey_.steps.size(), true) {}

  void run() {
    for (const std::string_view name : options_.keep_float) keep_float(name);
    if (options_.mode == QuantizeMode::int8 && !has_failed()) calibrate();
    if (has_failed()) return;
    for (size_t step = 0; step < survey_.steps.size(); ++step) {
      if (survey_.steps[step].kind == StepKind::product) products_.push_back({.step = step});
    }
    if (!options_.samples.empty() && (options_.report || options_.max_error > 0)) measure();
    if (has_failed()) return;

    const StepSet integers = survey_.integer_steps(allowed_, session_);
    if (std::find(integers.begin(), integers.end(), true) == integers.end()) {
      session_.warn("no layer is quantized: each is kept float32, or is not of a kind and size that gains");
    }
    insert_rounding(graph_, survey_, integers, values_of(integers));
    if (options_.report && !has_failed()) report();
  }

 private:
  struct Product {
    size_t step;
    double loss = 0;
  };

  bool has_failed() const { return session_.failed() || graph_.failed(); }

  void keep_float(std::string_view name) {
    // A later pass may fuse more nodes into a layer, and `inspect` then lists them all.
    const auto is_meant = [wanted = std::string(name)](const std::string& own) {
      return lists_name(own, wanted) || lists_name(wanted, own);
    };
    for (size_t step = 0; step < survey_.steps.size(); ++step) {
      if (is_meant(survey_.steps[step].name)) allowed_[step] = false;
    }
    const std::vector<Node*>& nodes = graph_.sweep();
    if (std::none_of(nodes.begin(), nodes.end(), [&](const Node* node) { return is_meant(node->name); })) {
      session_.report(error(ErrorCode::invalid_argument, "cannot keep '{}' float32: no layer has that name", name));
    }
  }

  void calibrate() {
    const StepSet integers = survey_.integer_steps(allowed_, session_);
    calibration_.emplace(graph_, survey_, integers, trials_, kProgressOfCalibration);
    for (size_t index = 0; index < survey_.steps.size() && !has_failed(); ++index) {
      const Step& step = survey_.steps[index];
      const char* obstacle = integers[index] ? calibration_->obstacle(step) : nullptr;
      if (!obstacle) continue;
      allowed_[index] = false;
      if (step.kind != StepKind::product) continue;
      session_.warn(format("node '{}': it stays float32, since the samples {}", step.name, obstacle));
    }
  }

  std::vector<LinkValues> values_of(const StepSet& integers) const {
    return calibration_ ? calibration_->values(integers) : std::vector<LinkValues>();
  }

  /// What is allowed, without these products.
  StepSet without(std::span<const Product> products) const {
    StepSet rest = allowed_;
    for (const Product& product : products) rest[product.step] = false;
    return rest;
  }

  /// Of the asset that these steps would give, on all samples.
  std::vector<OutputError> errors_with(const StepSet& allowed, float progress) const {
    const StepSet integers = survey_.integer_steps(allowed, session_);
    const std::vector<LinkValues> values = values_of(integers);
    const auto change = [&](Graph& trial, Interface&) { insert_rounding(trial, survey_, integers, values); };
    return judge_->errors(trials_.import(trials_.options(), change), trials_.all_samples, progress);
  }

  void measure() {
    judge_.emplace(trials_, kProgressOfFloatRuns);
    errors_ = errors_with(allowed_, kProgressOfFirstMeasure);
    const bool is_too_far = options_.max_error > 0 && worst_of(errors_) > options_.max_error;
    if (is_too_far || options_.report) rank_products();
    if (is_too_far) meet_max_error();
  }

  /// Finds each product's loss, and sorts them from the largest.
  void rank_products() {
    // Those that are float32 already lose nothing, and go last.
    const auto is_allowed = [&](const Product& product) -> bool { return allowed_[product.step]; };
    std::sort(products_.begin(), products_.end(), [&](const Product& a, const Product& b) {
      return std::pair(!is_allowed(a), a.step) < std::pair(!is_allowed(b), b.step);
    });
    const std::span ranked(products_.begin(), std::partition_point(products_.begin(), products_.end(), is_allowed));
    if (ranked.empty() || has_failed()) return;

    const uint64_t most_trials =
        std::clamp<uint64_t>(kRankingBytes / judge_->asset_bytes(), kFewestRankingTrials, kMostRankingTrials);
    const auto trial_count = static_cast<size_t>(std::min<uint64_t>(ranked.size(), most_trials));
    const int64_t affordable = kRankingFlops / static_cast<int64_t>(trial_count) / (judge_->flops() + 1);
    const std::vector<size_t> samples =
        judge_->some_samples(static_cast<size_t>(std::clamp(affordable, kFewestRankingSamples, kMostRankingSamples)));

    const StepSet all = survey_.integer_steps(allowed_, session_);
    const std::vector<LinkValues> values = values_of(all);
    ImportOptions options = trials_.options();
    options.weights = WeightFormat::float32;
    // Winograd takes longer to import than it would save on so few samples.
    options.prefer_size = true;
    for (size_t i = 0; i < trial_count && !has_failed(); ++i) {
      const size_t first = i * ranked.size() / trial_count;
      const std::span<Product> group = ranked.subspan(first, (i + 1) * ranked.size() / trial_count - first);
      const StepSet others = survey_.integer_steps(without(group), session_);
      StepSet own = all;
      for (size_t step = 0; step < own.size(); ++step) own[step] = all[step] && !others[step];

      const auto change = [&](Graph& trial, Interface&) { insert_rounding(trial, survey_, own, values); };
      const float share = static_cast<float>(i + 1) / static_cast<float>(trial_count);
      const float progress = std::lerp(kProgressOfFirstMeasure, kProgressOfRanking, share);
      double squares = 0;
      for (const OutputError& output : judge_->errors(trials_.import(options, change), samples, progress)) {
        squares += output.rms * output.rms;
      }
      for (Product& product : group) product.loss = std::sqrt(squares);
    }
    std::sort(ranked.begin(), ranked.end(),
              [](const Product& a, const Product& b) { return a.loss != b.loss ? a.loss > b.loss : a.step < b.step; });
  }

  /// Bisects the number of products that stay float32. The error need not fall with each, but the number that is taken
  /// has been measured.
  void meet_max_error() {
    size_t too_few = 0;
    std::optional<size_t> enough;
    float progress = kProgressOfRanking;
    while (!has_failed() && too_few + 1 < enough.value_or(products_.size() + 1)) {
      // A few products usually cause most of the error, so the count doubles until it is enough.
      const size_t count = enough ? (too_few + *enough) / 2 : std::clamp<size_t>(2 * too_few, 1, products_.size());
      progress += (1 - progress) / 4;
      const std::vector<OutputError> errors = errors_with(without(std::span(products_).first(count)), progress);
      if (worst_of(errors) <= options_.max_error) {
        enough = count;
        errors_ = errors;
      } else {
        too_few = count;
      }
    }
    if (enough) {
      allowed_ = without(std::span(products_).first(*enough));
    } else if (!has_failed()) {
      session_.report({ErrorCode::invalid_argument,
                       "the error is past max_error with no layer quantized: the rounded weights alone cause it"});
    }
  }

  void report() const {
    std::vector<QuantizeReport::Layer> layers;
    for (const Product& product : products_) {
      layers.push_back(
          {.name = survey_.steps[product.step].name, .loss = product.loss, .is_quantized = allowed_[product.step]});
    }
    options_.report(options_.user, {.outputs = errors_, .layers = layers});
  }

  Graph& graph_;
  Session& session_;
  const QuantizeOptions& options_;
  const Survey survey_;
  Trials trials_;
  /// The steps that nothing keeps float32.
  StepSet allowed_;
  std::vector<Product> products_;
  /// Absent if the run finds the ranges.
  std::optional<Calibration> calibration_;
  std::optional<Judge> judge_;
  /// With the steps that are allowed now.
  std::vector<OutputError> errors_;
};

}  // namespace

Status check_quantize_options(const QuantizeOptions& options) {
  const auto refuse = [](const char* reason) { return Status(ErrorCode::invalid_argument, reason); };
  if (!up_to(options.mode, QuantizeMode::dynamic)) {
    return error(ErrorCode::invalid_argument, "there is no quantize mode {}", static_cast<int>(options.mode));
  }
  if (std::isnan(options.max_error) || options.max_error < 0) return refuse("max_error must be 0 or more");
  const bool has_samples = !options.samples.empty();
  if (options.mode == QuantizeMode::none && (has_samples || !options.keep_float.empty() || options.max_error > 0)) {
    return refuse("samples, keep_float and max_error need a quantize mode");
  }
  if (options.mode == QuantizeMode::int8 && !has_samples) return refuse("quantizing to int8 needs samples");
  if (options.max_error > 0 && !has_samples) return refuse("max_error needs samples to measure the error on");
  return {};
}

void quantize_graph(Graph& graph, const Importer& importer) { Quantizer(graph, importer).run(); }

}  // namespace sennet::importer
