#include "import.h"

// Python knows values, parts and subgraphs by number. Each error is raised at its call, so the builder keeps none.
namespace sennet::python {
namespace {

/// `attribute` is a name, a NodeAttribute::Kind, and a value that suits it.
NodeAttribute to_attribute(nb::handle attribute, Storage& storage) {
  using Kind = NodeAttribute::Kind;
  const std::string_view name = storage.text(attribute[0]);
  const nb::object value = attribute[2];
  switch (static_cast<Kind>(nb::cast<int32_t>(attribute[1]))) {
    case Kind::real: return {name, nb::cast<float>(value)};
    case Kind::integer: return {name, nb::cast<int64_t>(value)};
    case Kind::text: return {name, storage.text(value)};
    case Kind::tensor: return {name, storage.tensor(value)};
    case Kind::subgraph: return {name, Subgraph{nb::cast<int32_t>(value)}};
    case Kind::reals: return {name, storage.list(value, [](nb::handle item) { return nb::cast<float>(item); })};
    case Kind::integers: return {name, storage.list(value, [](nb::handle item) { return nb::cast<int64_t>(item); })};
    case Kind::texts: return {name, storage.list(value, [&](nb::handle item) { return storage.text(item); })};
  }
  nb::raise_type_error("there is no such kind of attribute");
}

class BuilderObject {
 public:
  explicit BuilderObject(const nb::dict& given) : builder_(options_from(given)) {}

  /// The part, its inputs and its outputs. The Python object holds `read_weights`, where the collector can see it.
  nb::tuple add_model(nb::handle source, bool is_path, nb::handle read_weights) {
    const Use use(*this);
    read_weights_ = read_weights;
    const Builder::Part part =
        is_path ? builder_.add_model(to_path(source).c_str()) : builder_.add_model(Buffer(source).bytes());
    weight_file_ = {};
    check(builder_.take_error());
    parts_.push_back(part);
    return nb::make_tuple(parts_.size() - 1, list_of(part.input_count(), [&](int i) { return keep(part.input(i)); }),
                          list_of(part.output_count(), [&](int i) { return keep(part.output(i)); }));
  }

  size_t find(size_t part, nb::handle name) {
    const Use use(*this);
    return keep(parts_.at(part).find(Storage().text(name)));
  }

  nb::str name(size_t value) const { return from_text(values_.at(value).name()); }

  void connect(size_t value, size_t input) {
    const Use use(*this);
    builder_.connect(values_.at(value), values_.at(input));
    check(builder_.take_error());
  }

  size_t input(nb::handle name, int32_t type, nb::handle shape) {
    const Use use(*this);
    return keep(builder_.input(Storage().text(name), static_cast<DataType>(type), to_shape(shape)));
  }

  size_t constant(nb::handle tensor) {
    const Use use(*this);
    return keep(builder_.constant(HeldTensor(tensor).view));
  }

  nb::list node(nb::handle op, nb::handle inputs, nb::handle attributes, size_t output_count) {
    const Use use(*this);
    Storage storage;
    std::vector<Builder::Value> outputs(output_count);
    builder_.node(storage.text(op),
                  storage.list(inputs, [&](nb::handle item) { return values_.at(nb::cast<size_t>(item)); }),
                  storage.list(attributes, [&](nb::handle item) { return to_attribute(item, storage); }), outputs);
    check(builder_.take_error());
    return list_of(std::ssize(outputs), [&](int i) { return keep(outputs[i]); });
  }

  void output(size_t value, nb::handle name) {
    const Use use(*this);
    builder_.output(values_.at(value), Storage().text(name));
    check(builder_.take_error());
  }

  void begin_subgraph() {
    const Use use(*this);
    builder_.begin_subgraph();
    check(builder_.take_error());
  }

  int32_t end_subgraph() {
    const Use use(*this);
    const Subgraph subgraph = builder_.end_subgraph();
    check(builder_.take_error());
    return subgraph.id;
  }

  Model build(nb::dict options) {
    const Use use(*this);
    return import_builder(builder_, std::move(options));
  }

 private:
  /// Callbacks and other threads run during some calls, and must not change the builder then.
  class Use {
   public:
    explicit Use(BuilderObject& owner) : is_in_use_(owner.is_in_use_) {
      if (std::exchange(is_in_use_, true))
        check({ErrorCode::invalid_argument, "the builder is in use by another call"});
    }
    Use(const Use&) = delete;
    Use& operator=(const Use&) = delete;
    ~Use() { is_in_use_ = false; }

   private:
    bool& is_in_use_;
  };

  BuilderOptions options_from(const nb::dict& given) {
    BuilderOptions options = {.limits = to_limits(given)};
    read_option(given, "follow_links", options.follow_links);
    if (!given["read_weights"].is_none()) options.external_data = {.read = supply_weights, .user = this};
    return options;
  }

  static bool supply_weights(void* user, const char* location, std::span<const std::byte>* contents) {
    BuilderObject& self = *static_cast<BuilderObject*>(user);
    return call_back([&] {
      self.weight_file_ = Buffer(self.read_weights_(from_text(location)));
      *contents = self.weight_file_.bytes();
    });
  }

  size_t keep(Builder::Value value) {
    check(builder_.take_error());
    values_.push_back(value);
    return values_.size() - 1;
  }

  Builder builder_;
  /// The first leaves an input out.
  std::vector<Builder::Value> values_ = {Builder::Value()};
  std::vector<Builder::Part> parts_;
  // These two serve a call of add_model.
  nb::handle read_weights_;
  Buffer weight_file_;
  bool is_in_use_ = false;
};

}  // namespace

void define_builder(nb::module_& module) {
  nb::class_<BuilderObject>(module, "Builder")
      .def(nb::init<const nb::dict&>())
      .def("add_model", &BuilderObject::add_model, nb::arg(), nb::arg(), nb::arg().none())
      .def("find", &BuilderObject::find)
      .def("name", &BuilderObject::name)
      .def("connect", &BuilderObject::connect)
      .def("input", &BuilderObject::input)
      .def("constant", &BuilderObject::constant)
      .def("node", &BuilderObject::node)
      .def("output", &BuilderObject::output)
      .def("begin_subgraph", &BuilderObject::begin_subgraph)
      .def("end_subgraph", &BuilderObject::end_subgraph)
      .def("build", &BuilderObject::build);
}

}  // namespace sennet::python
