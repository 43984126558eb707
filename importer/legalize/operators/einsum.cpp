#include <algorithm>

#include "legalize/operators.h"

// Einsum, as transposes, sums and matrix products. Each input becomes a term whose axes carry labels. Labels that
// repeat within a term are reduced to a diagonal, and then the terms are multiplied two at a time, summing over each
// label as soon as neither the result nor a later term has it.
namespace sennet::importer {
namespace {

/// A character for each axis: its letter, or for an axis of the ellipsis a digit, with the last of them always '7'.
using Labels = std::string;
constexpr std::string_view kEllipsis = "...";
constexpr std::string_view kEllipsisLabels = "01234567";
static_assert(kEllipsisLabels.size() == kMaxRank);

bool has(const Labels& labels, char label) { return labels.find(label) != Labels::npos; }

/// Those of `labels` that are also in `others`, in their own order.
Labels among(Labels labels, const Labels& others) {
  std::erase_if(labels, [&](char label) { return !has(others, label); });
  return labels;
}

Labels without(Labels labels, const Labels& others) {
  std::erase_if(labels, [&](char label) { return has(others, label); });
  return labels;
}

/// A tensor with labelled axes.
struct Term {
  Expr x;
  Labels labels;

  Axes axes_of(const Labels& some) const {
    Axes axes;
    for (const char label : some) axes.push_back(static_cast<int64_t>(labels.find(label)));
    return axes;
  }
  Expr size(char label) const { return size_of(x, static_cast<int64_t>(labels.find(label))); }
  /// `order` holds each of its labels.
  Expr arranged(const Labels& order) const { return order == labels ? x : transpose(x, axes_of(order)); }
};

/// With `count` labels in place of the ellipsis.
Labels spelled_out(Call& call, std::string text, int count) {
  const size_t dots = text.find(kEllipsis);
  if (dots != text.npos) text.erase(dots, kEllipsis.size());
  const auto is_letter = [](char letter) { return in_range(letter, 'a', 'z') || in_range(letter, 'A', 'Z'); };
  call.require(std::ranges::all_of(text, is_letter),
               "the equation has \"{}\" where only letters and one ellipsis may stand", text);
  if (dots != text.npos) text.insert(dots, kEllipsisLabels.substr(kMaxRank - std::clamp(count, 0, kMaxRank)));
  return text;
}

/// From the left side of the equation, with the inputs.
std::vector<Term> read_terms(Call& call, const std::string& text) {
  std::vector<Term> terms;
  const int64_t count = std::ranges::count(text, ',') + 1;
  if (!call.require(count == call.input_count(), "the equation has {} terms for {} inputs", count,
                    call.input_count())) {
    return terms;
  }
  for (size_t start = 0; start <= text.size() && !call.failed();) {
    const std::string part = text.substr(start, text.find(',', start) - start);
    const Expr x = call.in(static_cast<int>(terms.size()));
    const auto letters = static_cast<int>(std::ssize(part) - std::ranges::count(part, '.'));
    const Labels labels = spelled_out(call, part, has(part, '.') ? call.rank(x) - letters : 0);
    if (call.require(x.has_rank() ? std::ssize(labels) == x.rank() : labels.size() <= kMaxRank,
                     "the term \"{}\" does not fit shape {}", part, x.shape())) {
      terms.push_back({with_rank(x, static_cast<int>(labels.size())), labels});
    }
    start += part.size() + 1;
  }
  return terms;
}

Labels labels_of(const std::vector<Term>& terms) {
  Labels all;
  for (const Term& term : terms) all += term.labels;
  return all;
}

/// Without any text, the ellipsis and then the letters that occur once, in the order of their codes.
Labels read_result(Call& call, const std::optional<std::string>& text, const Labels& all) {
  const Labels ellipsis = among(Labels(kEllipsisLabels), all);
  if (!text) {
    Labels once = without(all, ellipsis);
    std::erase_if(once, [&](char label) { return all.find(label) != all.rfind(label); });
    std::ranges::sort(once);
    return ellipsis + once;
  }
  Labels result = spelled_out(call, *text, static_cast<int>(ellipsis.size()));
  const auto is_valid = [&](char label) { return has(all, label) && result.find(label) == result.rfind(label); };
  call.require(std::ranges::all_of(result, is_valid),
               "the result \"{}\" repeats a letter, or has one that no input has", *text);
  return result;
}

/// Checks the sizes that import knows, and drops each axis of size 1 that broadcasts against another size.
void match_sizes(Call& call, std::vector<Term>& terms) {
  std::map<char, Dim> sizes;
  for (const Term& term : terms) {
    for (int axis = 0; axis < std::ssize(term.labels); ++axis) {
      const Dim size = term.x.size(axis);
      if (size == 1) continue;
      Dim& common = sizes.emplace(term.labels[axis], size).first->second;
      call.require(!size.known() || !common.known() || size == common, "one index has the sizes {} and {}", common,
                   size);
      if (size.known()) common = size;
    }
  }
  for (Term& term : terms) {
    Labels ones;
    for (int axis = 0; axis < std::ssize(term.labels); ++axis) {
      if (term.x.size(axis) == 1 && sizes.contains(term.labels[axis])) ones += term.labels[axis];
    }
    term = {squeeze(term.x, term.axes_of(ones)), without(term.labels, ones)};
  }
}

/// With one axis for each label that repeats.
Term diagonal(Term term) {
  for (int axis = 0; axis < std::ssize(term.labels); ++axis) {
    const char label = term.labels[axis];
    while (term.labels.find(label, axis + 1) != Labels::npos) {
      const size_t other = term.labels.find(label, axis + 1);
      // With both axes merged into one of n x n elements, the diagonal is every (n + 1)th.
      const auto rank = static_cast<int>(term.labels.size());
      const Expr x = transpose(term.x, moving_axis(rank, static_cast<int>(other), axis + 1));
      const Expr n = size_of(x, axis);
      const Expr square = reshape(x, {shape_of(x, 0, axis), n * n, shape_of(x, axis + 2)});
      const Expr stride = n + 1;
      term.x = gather(square, iota(n) * stride, axis);
      term.labels.erase(other, 1);
    }
  }
  return term;
}

/// Sums over the labels that are not `kept`.
Term summed_to(const Term& term, const Labels& kept) {
  const Axes axes = term.axes_of(without(term.labels, kept));
  return axes.empty() ? term : Term{reduce(ReduceParams::sum, term.x, axes, false), among(term.labels, kept)};
}

/// With an axis for each of `labels`, of size 1 where it has none.
Expr aligned(const Term& term, const Labels& labels) {
  return unsqueeze(term.arranged(among(labels, term.labels)),
                   Term{term.x, labels}.axes_of(without(labels, term.labels)));
}

/// As a stack of matrices, whose two axes are each merged from a group of labels.
Expr as_matrices(const Term& term, const Labels& stack, const Labels& rows, const Labels& columns) {
  const Expr x = term.arranged(stack + rows + columns);
  if (rows.size() == 1 && columns.size() == 1) return x;
  std::vector<Entry> shape;
  for (const char label : stack) shape.emplace_back(term.size(label));
  for (const Labels& group : {rows, columns}) {
    Expr size = x.graph().scalar_int(1);
    for (const char label : group) size = size * term.size(label);
    shape.emplace_back(size);
  }
  return reshape(x, shape);
}

/// Multiplies two terms, and sums over the labels that are not `kept`.
Term contract(Term a, Term b, const Labels& kept) {
  a = summed_to(a, kept + b.labels);
  b = summed_to(b, kept + a.labels);
  const Labels shared = among(a.labels, b.labels);
  const Labels stack = among(shared, kept);
  const Labels summed = without(shared, kept);
  const Labels rows = without(a.labels, shared);
  const Labels columns = without(b.labels, shared);
  // Without a sum, or without a matrix on either side, broadcasting does it.
  if (summed.empty() || (rows.empty() && columns.empty())) {
    const Labels all = a.labels + columns;
    const Expr left = aligned(a, all);
    return summed_to({left * aligned(b, all), all}, kept);
  }
  // One matrix on the right serves any number of axes on the left, so those need not be merged.
  const size_t apart = stack.empty() && !rows.empty() ? rows.size() - 1 : 0;
  const Expr left = as_matrices(a, stack + rows.substr(0, apart), rows.substr(apart), summed);
  const Expr product = matmul(left, as_matrices(b, stack, summed, columns));
  if (rows.size() - apart == 1 && columns.size() == 1) return {product, stack + rows + columns};
  std::vector<Entry> shape = {shape_of(product, 0, std::ssize(stack))};
  for (const char label : rows) shape.emplace_back(a.size(label));
  for (const char label : columns) shape.emplace_back(b.size(label));
  return {reshape(product, shape), stack + rows + columns};
}

/// A constant is best on the right, where it is packed once. Otherwise the result's last axis is, which saves a
/// transpose.
bool belongs_right(const Term& term, const Term& other, const Labels& result) {
  if (term.x.is_constant() != other.x.is_constant()) return term.x.is_constant();
  return !result.empty() && has(term.labels, result.back()) && !has(other.labels, result.back());
}

/// About how many elements the product of two of the terms has, once it is summed over what the others do not need.
double product_size(const std::vector<Term>& terms, size_t first, size_t second, Labels kept) {
  // A size that only a run knows is usually a batch or a length.
  constexpr double kGuessedSize = 256;
  for (size_t i = 0; i < terms.size(); ++i) {
    if (i != first && i != second) kept += terms[i].labels;
  }
  double size = 1;
  for (const size_t term : {first, second}) {
    const Labels& labels = terms[term].labels;
    for (int axis = 0; axis < std::ssize(labels); ++axis) {
      const Dim length = terms[term].x.size(axis);
      const bool is_counted = term == second && has(terms[first].labels, labels[axis]);
      if (is_counted || !has(kept, labels[axis])) continue;
      size *= length.known() ? static_cast<double>(length.factor) : kGuessedSize;
    }
  }
  return size;
}

/// Replaces the two terms whose product is the smallest by that product.
void contract_smallest_pair(std::vector<Term>& terms, const Labels& result) {
  // Only the first few are compared, so that an equation with many terms imports quickly.
  constexpr size_t kComparedTerms = 8;
  std::pair<size_t, size_t> best = {0, 1};
  double smallest = product_size(terms, 0, 1, result);
  for (size_t second = 2; second < std::min(terms.size(), kComparedTerms); ++second) {
    for (size_t first = 0; first < second; ++first) {
      const double size = product_size(terms, first, second, result);
      if (size >= smallest) continue;
      smallest = size;
      best = {first, second};
    }
  }
  Term left = terms[best.first];
  Term right = terms[best.second];
  terms.erase(terms.begin() + static_cast<ptrdiff_t>(best.second));
  terms.erase(terms.begin() + static_cast<ptrdiff_t>(best.first));
  if (belongs_right(left, right, result)) std::swap(left, right);
  terms.insert(terms.begin(), contract(left, right, result + labels_of(terms)));
}

void einsum(Call& call) {
  // Choosing the next pair looks at all that are left, so the work grows with the square of their number.
  constexpr int kMostTerms = 64;
  if (call.input_count() > kMostTerms) {
    call.refuse("at most {} inputs are supported", kMostTerms);
    return;
  }
  std::string equation = call.text("equation");
  std::erase(equation, ' ');
  const size_t arrow = equation.find("->");
  std::vector<Term> terms = read_terms(call, equation.substr(0, arrow));
  const Labels result = read_result(
      call, arrow == equation.npos ? std::nullopt : std::optional(equation.substr(arrow + 2)), labels_of(terms));
  if (call.failed()) return;
  for (Term& term : terms) term = diagonal(term);
  match_sizes(call, terms);

  while (terms.size() > 1 && !call.failed()) contract_smallest_pair(terms, result);
  if (!call.failed()) call.out(summed_to(terms.front(), result).arranged(result));
}

constexpr OperatorDef kOperators[] = {
    {"Einsum", 12, einsum, "An index that is summed over broadcasts only where the model declares its size as 1."},
};

}  // namespace

std::span<const OperatorDef> einsum_operators() { return kOperators; }

}  // namespace sennet::importer
