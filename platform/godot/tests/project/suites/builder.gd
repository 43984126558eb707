extends "../suite.gd"

var _importer := SennetImporter.new()


## Null in a game without the importer, after checking that it says so.
func _worker_of(builder: SennetBuilder) -> SennetWorker:
	var model := _importer.import_builder(builder)
	if OS.has_feature("editor") or OS.has_feature("sennet_importer"):
		return model.create_worker()
	logged("sennet_importer")
	return null


func test_a_policy_is_built_from_arrays() -> void:
	var builder := SennetBuilder.new()
	var genome := PackedFloat32Array([1, 10, 100, -1000])
	var product := builder.add_node("MatMul", [builder.add_input("x", [-1, 2]), builder.add_constant(genome, [2, -1])])
	builder.add_output(builder.add_node("Clip", [product, 0, builder.add_constant(150.0)]), "y")
	genome[0] = 0
	var worker := _worker_of(builder)
	if worker:
		worker.set_input("x", [1, 1, 1, 2])
		worker.run()
		same(worker.get_output("y"), [101.0, -990.0, 150.0, -1990.0])


func test_a_file_is_finished_in_a_script() -> void:
	var builder := SennetBuilder.new()
	var part := builder.add_file(source_path("models/external.onnx"))
	var pixels := builder.add_input("pixels", [4], "uint8")
	builder.connect_input(builder.add_node("Cast", [pixels], {"to": "float32"}), builder.get_input(part))
	builder.add_output(builder.add_node("Neg", [builder.get_output(part)]), "negated")
	builder.add_output(builder.find(part, "y"))
	var worker := _worker_of(builder)
	if worker:
		worker.set_input("pixels", [2, 2, 2, 2])
		worker.run()
		same(worker.get_output("y"), [2.0, 4.0, 6.0, 8.0])
		same(worker.get_output("negated"), [-2.0, -4.0, -6.0, -8.0])


func test_each_kind_of_attribute() -> void:
	var builder := SennetBuilder.new()
	var x := builder.add_input("x", [1, 2])
	builder.begin_subgraph()
	builder.add_output(builder.add_node("LeakyRelu", [x], {"alpha": 0.5}))
	var branch := builder.end_subgraph()
	var steps := builder.add_node("Reshape", [x, builder.add_constant([1, 2, 1])])
	var one := builder.add_constant(1.0, [1, 1, 1])
	var results := {
		builder.add_node("If", [builder.add_constant(true)], {"then_branch": branch, "else_branch": branch}):
		[-2.0, 3.0],
		builder.add_node("ReduceMax", [builder.add_node("Transpose", [x], {"perm": [1, 0]})]): [3.0],
		builder.add_node("Pad", [x, builder.add_constant([0, 1, 0, 0])], {"mode": "edge"}): [-4.0, -4.0, 3.0],
		builder.add_node("ai.onnx.ml.Scaler", [x], {"scale": [2, 0.5]}): [-8.0, 1.5],
		builder.add_node("ConstantOfShape", [builder.add_constant([2])], {"value": {"values": [7.0]}}): [7.0, 7.0],
		builder.add_node("RNN", [steps, one, one], {"activations": ["Relu"]}): [0.0, 3.0],
		builder.add_node_with_outputs(2, "Split", [x], {"axis": 1, "num_outputs": 2})[1]: [3.0],
	}
	for value: int in results:
		builder.add_output(value, str(value))
	var worker := _worker_of(builder)
	if worker:
		worker.set_input("x", [-4, 3])
		worker.run()
		for value: int in results:
			same(worker.get_output(str(value)), results[value])


func _refused(mistake: Callable, text: String) -> void:
	var builder := SennetBuilder.new()
	var x := builder.add_input("x", [2])
	builder.add_output(mistake.call(builder, x))
	check(_importer.import_builder(builder) == null)
	logged(text if OS.has_feature("editor") or OS.has_feature("sennet_importer") else "sennet_importer")


func test_an_error_names_its_call() -> void:
	_refused(func(b: SennetBuilder, x: int) -> int: return b.add_node("Sofmax", [x]), "node('Sofmax')")
	_refused(func(b: SennetBuilder, x: int) -> int: return b.add_node("Clip", [x, 99]), "node('Clip'): input 1")
	_refused(func(b: SennetBuilder, x: int) -> int: return b.add_node("Cast", [x], {"to": "real"}), "no type 'real'")
	_refused(func(b: SennetBuilder, _x: int) -> int: return b.add_constant([1, 2, 3], [2, -1]), "add_constant()")
	_refused(func(b: SennetBuilder, _x: int) -> int: return b.add_file("user://none.onnx"), "add_file('user://none")
	_refused(func(b: SennetBuilder, _x: int) -> int: return b.add_buffer(PackedByteArray()), "add_buffer()")
	check(_importer.import_builder(null) == null)
	logged("expected a SennetBuilder")
