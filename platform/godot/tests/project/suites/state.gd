extends "../suite.gd"


func test_each_row_has_its_own_state() -> void:
	var worker := model_of("counter").create_worker()
	same(_add(worker, [1, 2, 3]), [1, 2, 3])
	worker.reset_state_row(1)
	same(_add(worker, [1, 2, 3]), [2, 2, 6])
	worker.move_state_row(2, 0)
	same(_add(worker, [1, 1]), [7, 3])

	var other := model_of("counter").create_worker()
	other.set_input("obs", [0, 0])
	same(other.write_state_row(1, worker.read_state_row(0)), OK)
	same(_add(other, [1, 1]), [1, 8])
	worker.reset_state()
	same(_add(worker, [1, 1]), [1, 1])
	same(worker.read_state_row(2), [])
	logged("no row 2")


func test_state_is_saved_and_restored() -> void:
	var worker := model_of("counter").create_worker()
	_add(worker, [4, 5])
	var saved := worker.save_state()
	var other := model_of("counter").create_worker()
	same(other.restore_state(saved), OK)
	check(other.restore_state(saved.slice(1)) != OK)
	logged("state")
	same(_add(other, [1, 1]), [5, 6])


func test_a_language_model_remembers_its_tokens() -> void:
	var model: SennetModel = load("res://models/language.sennet")
	var worker := model.create_worker(1, 4)
	same(worker.get_state_capacity(), 4)
	var logits_after := func(tokens: Array) -> PackedFloat32Array:
		worker.set_input("input_ids", tokens)
		return worker.get_output("logits") if worker.run() == OK else PackedFloat32Array()
	logits_after.call([1, 2])
	var third: PackedFloat32Array = logits_after.call([3])
	same(worker.get_state_length(), 3)
	check(logits_after.call([3]) != third)
	same(logits_after.call([3]), [])
	logged("capacity")
	same(worker.truncate_state(2), OK)
	same(logits_after.call([3]), third)


func test_draws_follow_the_seed_and_the_agent() -> void:
	var first := _draw_noise(7, [10, 20])
	same(_draw_noise(7, [20, 10]), first.slice(4) + first.slice(0, 4))
	check(_draw_noise(8, [10, 20]) != first)


func _add(worker: SennetWorker, values: Array) -> PackedInt64Array:
	worker.set_input("obs", values)
	worker.run()
	return worker.get_output_ints("output")


func _draw_noise(generator_seed: int, ids: PackedInt64Array) -> PackedFloat32Array:
	var worker := model_of("noise").create_worker()
	worker.set_seed(generator_seed)
	worker.set_random_streams(ids)
	worker.set_input("x", range(8))
	worker.run()
	return worker.get_output("y")
