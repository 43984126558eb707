extends "../suite.gd"


func test_every_kind_of_array_is_taken() -> void:
	var worker := model_of("external").create_worker()
	var numbers := [1, 2, 3, 4]
	for values: Variant in [
		numbers,
		[true, 2.0, 3, 4],
		PackedByteArray(numbers),
		PackedInt32Array(numbers),
		PackedInt64Array(numbers),
		PackedFloat32Array(numbers),
		PackedFloat64Array(numbers),
		PackedVector2Array([Vector2(1, 2), Vector2(3, 4)]),
		PackedVector4Array([Vector4(1, 2, 3, 4)]),
		PackedColorArray([Color(1, 2, 3, 4)]),
	]:
		worker.set_input("x", [0, 0, 0, 0])
		same(worker.set_input("x", values), OK)
		worker.run()
		same(worker.get_output("y"), [1.0, 4.0, 9.0, 16.0])


func test_a_free_size_follows_from_the_values() -> void:
	var worker := model_of("echo").create_worker()
	worker.set_input("obs", PackedVector3Array([Vector3(1, 2, 3), Vector3(4, 5, 6)]), [-1, 3])
	worker.set_input("state_ins", [7, 8])
	worker.run()
	same(worker.get_output_shape("output"), [2, 3])
	worker.set_input("obs", [], [0, 3])
	worker.set_input("state_ins", [])
	same(worker.get_output("output"), [1.0, 2.0, 3.0, 4.0, 5.0, 6.0])
	same(worker.run(), OK)
	same(worker.get_output_shape("output"), [0, 3])
	same(worker.set_input("obs", [1, 2]), ERR_INVALID_DATA)
	logged("several free sizes")


func test_integers_stay_exact() -> void:
	var worker := model_of("integers").create_worker()
	worker.set_input("wide", [(1 << 60) + 1])
	worker.set_input("narrow", [-128.0])
	worker.set_input("flag", true)
	worker.run()
	same(worker.get_output_ints("y"), [(1 << 60) + 1])
	for values: Variant in [[128], [0.5], [NAN], PackedByteArray([200])]:
		same(worker.set_input("narrow", values), ERR_INVALID_DATA)
		logged("which int8 cannot hold")
	worker.set_input("flag", false)
	worker.run()
	same(worker.get_output_ints("y"), [-128])


func test_a_refused_input_keeps_the_old_values() -> void:
	var worker := model_of("external").create_worker()
	var values := PackedFloat32Array([1, 1, 1, 1])
	worker.set_input("x", values)
	values.fill(9)
	for refusal: Array in [
		["x", [5, 5, 5], [], "input 'x': 3 numbers do not fit the shape [4]"],
		["x", [5, 5, 5], [4], "3 numbers do not fit"],
		["x", [5, 5, 5, 5], [2, 2], "'x'"],
		["x", [5, 5, 5, 5], [-2, -2], "below -1"],
		["x", [5, 5, 5, 5], [1, 1, 1, 1, 1, 1, 1, 1, 4], "at most 8 sizes"],
		["x", [5, 5, 5, 5], [1 << 62, 4], "do not fit"],
		["x", [5, 5, "5", 5], [], "element 2 is not a number"],
		["x", [[5, 5], [5, 5]], [], "element 0 is not a number"],
		["x", null, [], "expected a number"],
		["z", [5, 5, 5, 5], [], "no input 'z'; it has 'x'"],
	]:
		same(worker.set_input(refusal[0], refusal[1], refusal[2]), ERR_INVALID_DATA)
		check(refusal[3] in worker.get_error_message(), worker.get_error_message())
		logged(refusal[3])
	worker.run()
	same(worker.get_output("y"), [1.0, 2.0, 3.0, 4.0])
	same(worker.get_error_message(), "")


func test_outputs_need_a_run_that_succeeded() -> void:
	var worker := model_of("lookup").create_worker()
	check(worker.run() != OK)
	logged("index")
	worker.set_input("index", [3])
	same(worker.prepare(), OK)
	same(worker.get_output("y"), [])
	logged("has no result")
	same(worker.run(), ERR_INVALID_DATA)
	same(worker.get_output("y"), [])
	logged("has no result")
	worker.set_input("index", [0, -1])
	worker.run()
	same(worker.get_output("y"), [10.0, 30.0])
	same(worker.get_output("x"), [])
	logged("no output 'x'; it has 'y'")
