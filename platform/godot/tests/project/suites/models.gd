extends "../suite.gd"


func test_a_model_describes_itself() -> void:
	var model := model_of("counter")
	same(model.get_input_names(), ["obs", "sum_in"])
	same(model.get_output_names(), ["output", "sum_out"])
	same(model.get_input_shape("obs"), [-1, 1])
	same(model.get_output_shape("output"), [-1, 1])
	same(model_of("integers").get_input_type("narrow"), "int8")
	same(model_of("integers").get_output_type("y"), "int64")
	same([model.is_state("obs"), model.is_state("sum_in")], [false, true])
	same(model.get_metadata()["onnx.opset"], "17")
	same(model.get_warnings(), [])
	same(model.get_constant("nothing"), [])
	same(model_of("catapult").summary, "input target: float32 [-1, 2]\noutput angle: float32 [-1, 1]\n")
	same(model.get_input_shape("ob"), [])
	logged("no input 'ob'; it has 'obs', 'sum_in'")


func test_the_import_dock_sets_options() -> void:
	var worker := model_of("single").create_worker()
	worker.set_input("obs", [1, 2, 3, 4])
	worker.run()
	same(worker.get_output("negated"), [-1.0, -2.0, -3.0, -4.0])
	check(model_of("single").max_work > SennetImporter.new().max_work)


func test_weight_files_are_baked_in() -> void:
	var worker := model_of("external").create_worker()
	worker.set_input("x", [2, 2, 2, 2])
	worker.run()
	same(worker.get_output("y"), [2.0, 4.0, 6.0, 8.0])


func test_a_baked_file_loads() -> void:
	var model: SennetModel = load("res://models/baked.sennet")
	var worker := model.create_worker()
	worker.set_input("target", PackedVector2Array([Vector2(60, 5)]))
	worker.run()
	# The stone leaves at 35 m/s.
	var angle := deg_to_rad(worker.get_output("angle")[0])
	check(absf(60 * tan(angle) - 9.81 / 2 * (60 / (35 * cos(angle))) ** 2 - 5) < 0.5)


func test_a_model_loads_on_a_thread() -> void:
	ResourceLoader.load_threaded_request("res://models/lookup.onnx", "", true, ResourceLoader.CACHE_MODE_IGNORE)
	same(ResourceLoader.load_threaded_get("res://models/lookup.onnx").get_input_names(), ["index"])


func test_a_worker_keeps_its_model() -> void:
	var model: SennetModel = model_of("lookup").duplicate()
	var worker := model.create_worker()
	model.asset = model_of("echo").asset
	same(model.get_input_names(), ["obs", "state_ins"])
	model = null
	worker.set_input("index", 2)
	worker.run()
	same(worker.get_output("y"), [30.0])


func test_a_damaged_asset_changes_nothing() -> void:
	var model: SennetModel = model_of("catapult").duplicate()
	var bytes := model.asset
	bytes[-1] ^= 1
	model.asset = bytes
	logged("hash")
	same(model.asset, model_of("catapult").asset)


func test_empty_objects_refuse_calls() -> void:
	check(SennetModel.new().create_worker() == null)
	logged("empty")
	var worker := SennetWorker.new()
	same(worker.set_input("x", 1), ERR_INVALID_PARAMETER)
	same(worker.run(), ERR_INVALID_PARAMETER)
	same(worker.save_state(), [])
	logged("create_worker()")
