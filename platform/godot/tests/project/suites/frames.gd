extends "../suite.gd"
## Runs in steps and on threads, which must all give the bits of a plain run.

const SIDE := 160

var _results: Array[Error] = []


func test_a_run_spans_frames() -> void:
	var worker := _painter(0)
	var first_frame := Engine.get_process_frames()
	same(worker.run_across_frames(1), OK)
	check(worker.is_running())
	same(worker.set_input("input", 0), ERR_INVALID_PARAMETER)
	same(worker.run_across_frames(1), ERR_INVALID_PARAMETER)
	same(worker.get_output("output"), [])
	logged("a run is under way")
	same(await worker.finished, OK)
	check(Engine.get_process_frames() > first_frame + 2)
	same(worker.get_progress(), 1.0)
	check(worker.get_output("output") == _plain_result())

	same(worker.run_across_frames(1 << 62), OK)
	await worker.finished
	await get_tree().process_frame
	same(_results, [OK, OK])


func test_steps_keep_to_a_budget_of_work() -> void:
	# Its four convolutions take this many multiply-adds.
	var work := SIDE * SIDE * (2 * 9 * 32 + 32 * 32 + 32 * 16 + 16 * 3)
	var counts: Array[int] = []
	for threads: int in [1, 3]:
		var worker := _painter(threads)
		worker.start()
		var steps := 0
		while worker.is_running():
			var before := worker.get_progress()
			same(worker.step_work(roundi(work / 10.0)), OK)
			check(worker.get_progress() >= before)
			steps += 1
		check(worker.get_output("output") == _plain_result())
		counts.append(steps)
	check(counts[0] >= 5 and counts[0] <= 20, str(counts))
	same(counts[1], counts[0])
	same(_results, [OK, OK])


func test_a_run_ends_once_when_cancelled_or_failed() -> void:
	var worker := _painter(0)
	worker.run_across_frames(1)
	await get_tree().process_frame
	worker.cancel()
	worker.cancel()
	await get_tree().process_frame
	same(_results, [ERR_SKIP])
	same(worker.step(100), ERR_INVALID_PARAMETER)
	logged("call start() first")

	worker = model_of("lookup").create_worker()
	worker.set_input("index", 3)
	worker.run_across_frames(1000)
	same(await worker.finished, ERR_INVALID_DATA)
	logged("3")


func test_a_worker_may_be_freed_in_a_run_or_by_its_listener() -> void:
	var workers: Array[SennetWorker] = [_painter(2)]
	var weak: WeakRef = weakref(workers[0])
	workers[0].run_across_frames(1)
	await get_tree().process_frame
	workers[0] = _painter(2)
	check(weak.get_ref() == null)
	workers[0].finished.connect(func(_error: Error) -> void: workers.clear())
	workers[0].run_across_frames(1000)
	while not workers.is_empty():
		await get_tree().process_frame
	same(_results, [OK])


func test_workers_run_inside_the_pool_too() -> void:
	var workers: Array[SennetWorker] = [_painter(4), _painter(4), _painter(2)]
	var run_often := func(index: int) -> void:
		for i: int in 5:
			workers[index].run()
	WorkerThreadPool.wait_for_group_task_completion(WorkerThreadPool.add_group_task(run_often, workers.size()))
	for worker: SennetWorker in workers:
		check(worker.get_output("output") == _plain_result())


func test_large_runs_give_jobs_to_the_pool() -> void:
	# The pool numbers its tasks in order.
	var tasks_of_run := func(worker: SennetWorker) -> int:
		var before := _run_empty_task()
		worker.run()
		return _run_empty_task() - before - 1
	same(tasks_of_run.call(_painter(1)), 0)
	check(tasks_of_run.call(_painter(5)) > 0)


func _run_empty_task() -> int:
	var task := WorkerThreadPool.add_task(func() -> void: pass)
	WorkerThreadPool.wait_for_task_completion(task)
	return task


func _painter(threads: int) -> SennetWorker:
	var worker := model_of("painter").create_worker(threads)
	var heights := PackedFloat32Array()
	for i: int in 2 * SIDE * SIDE:
		heights.append(sin(i * 0.01))
	worker.set_input("input", heights, [1, 2, SIDE, SIDE])
	worker.finished.connect(func(error: Error) -> void: _results.append(error))
	return worker


func _plain_result() -> PackedFloat32Array:
	var worker := _painter(1)
	same(worker.run(), OK)
	return worker.get_output("output")
