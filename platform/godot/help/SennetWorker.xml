<?xml version="1.0" encoding="UTF-8" ?>
<class name="SennetWorker" inherits="RefCounted">
	<brief_description>
		Runs a [SennetModel], at once or across frames.
	</brief_description>
	<description>
		Get one from [method SennetModel.create_worker], set its inputs, run it, and read its outputs. Inputs keep their values until they are set again.
		[codeblock]
		worker.set_input_image("input", picture)
		if worker.run_across_frames(2000) == OK and await worker.finished == OK:
			texture.update(worker.get_output_image("output"))
		[/codeblock]
		A call that fails logs why, and returns an error, an empty array or [code]null[/code]. The worker stays usable. While a run is under way, calls that touch inputs, outputs or state are refused.
		A model with state remembers from one run to the next, separately for each row of the batch, so give each agent a row.
		One thread at a time may use a worker. For a run in the background, pass [method run] to [method WorkerThreadPool.add_task], and leave the worker alone until that task has completed.
	</description>
	<methods>
		<method name="cancel">
			<return type="void" />
			<description>
				Drops the run that is under way, if any, and emits [signal finished] with [constant ERR_SKIP]. The state stays as it was before that run.
			</description>
		</method>
		<method name="get_error_message" qualifiers="const">
			<return type="String" />
			<description>
				Returns why the last call failed, or an empty string if it succeeded.
			</description>
		</method>
		<method name="get_output">
			<return type="PackedFloat32Array" />
			<param index="0" name="name" type="String" />
			<description>
				Returns a copy of an output of the last run, converted to float32, with the last axis changing fastest.
			</description>
		</method>
		<method name="get_output_image">
			<return type="Image" />
			<param index="0" name="name" type="String" />
			<param index="1" name="options" type="SennetImageOptions" default="null" />
			<param index="2" name="row" type="int" default="0" />
			<description>
				Returns one row of an output's batch as an image: [constant Image.FORMAT_L8] for one channel, and [constant Image.FORMAT_RGBA8] for three or four. White is [code]1.0[/code], or [code]255[/code] for an integer output.
			</description>
		</method>
		<method name="get_output_ints">
			<return type="PackedInt64Array" />
			<param index="0" name="name" type="String" />
			<description>
				Like [method get_output], for integers and bools, which it returns exactly.
			</description>
		</method>
		<method name="get_output_shape">
			<return type="PackedInt64Array" />
			<param index="0" name="name" type="String" />
			<description>
				Returns the sizes of an output of the last run.
			</description>
		</method>
		<method name="get_progress" qualifiers="const">
			<return type="float" />
			<description>
				Returns how much of the run is done, from [code]0.0[/code] to [code]1.0[/code].
			</description>
		</method>
		<method name="get_state_capacity" qualifiers="const">
			<return type="int" />
			<description>
				Returns how many tokens a language model can remember, or [code]0[/code] for another model. A run that would pass it fails. See [method SennetModel.create_worker].
			</description>
		</method>
		<method name="get_state_length" qualifiers="const">
			<return type="int" />
			<description>
				Returns how many tokens a language model remembers. Each run adds its own.
			</description>
		</method>
		<method name="is_running" qualifiers="const">
			<return type="bool" />
			<description>
				Returns [code]true[/code] from the start of a run until just before [signal finished].
			</description>
		</method>
		<method name="move_state_row">
			<return type="int" enum="Error" />
			<param index="0" name="from" type="int" />
			<param index="1" name="to" type="int" />
			<description>
				Gives row [param to] the state of row [param from], which starts afresh. To remove an agent, move the last row into its place and shrink the batch.
			</description>
		</method>
		<method name="prepare">
			<return type="int" enum="Error" />
			<description>
				Takes the memory for the inputs that are set, and drops the last outputs. A run does so itself when a shape has changed, so call it only to do that while loading.
			</description>
		</method>
		<method name="read_state_row">
			<return type="PackedByteArray" />
			<param index="0" name="row" type="int" />
			<description>
				Returns one agent's state, for [method write_state_row].
			</description>
		</method>
		<method name="reset_state">
			<return type="int" enum="Error" />
			<description>
				Makes all rows start afresh.
			</description>
		</method>
		<method name="reset_state_row">
			<return type="int" enum="Error" />
			<param index="0" name="row" type="int" />
			<description>
				Makes one agent start afresh.
			</description>
		</method>
		<method name="restore_state">
			<return type="int" enum="Error" />
			<param index="0" name="bytes" type="PackedByteArray" />
			<description>
				Takes what [method save_state] gave, on any worker of the same model and on any machine. It changes nothing if it fails.
			</description>
		</method>
		<method name="run">
			<return type="int" enum="Error" />
			<description>
				Runs the model, and returns when it is done. It does not emit [signal finished].
			</description>
		</method>
		<method name="run_across_frames">
			<return type="int" enum="Error" />
			<param index="0" name="budget_usec" type="int" />
			<description>
				Starts a run that takes about [param budget_usec] microseconds of each frame, at [signal SceneTree.process_frame], also while the game is paused. If it returns [constant OK], [signal finished] follows. Call it on the main thread, and keep a reference to the worker: freeing it drops the run.
			</description>
		</method>
		<method name="save_state">
			<return type="PackedByteArray" />
			<description>
				Returns all state and the random generator, for a saved game or a rollback.
			</description>
		</method>
		<method name="set_input">
			<return type="int" enum="Error" />
			<param index="0" name="name" type="String" />
			<param index="1" name="values" type="Variant" />
			<param index="2" name="shape" type="PackedInt64Array" default="PackedInt64Array()" />
			<description>
				Copies [param values] into an input. They are a number, a flat [Array] of numbers, or a packed array of numbers, vectors or colors, with the last axis changing fastest. They are converted to the input's type. A value that an integer or bool input cannot hold is refused.
				Without [param shape], the model's is used. One size may be [code]-1[/code], and follows from the number of values. Setting a state input sets the state.
			</description>
		</method>
		<method name="set_input_image">
			<return type="int" enum="Error" />
			<param index="0" name="name" type="String" />
			<param index="1" name="image" type="Image" />
			<param index="2" name="options" type="SennetImageOptions" default="null" />
			<description>
				Resizes [param image], of any format, into an input of 1, 3 or 4 channels. They may come before the height or after the width. Free sizes take the image's own. White is [code]1.0[/code], or [code]255[/code] for an integer input, and there is no sRGB decoding.
			</description>
		</method>
		<method name="set_input_images">
			<return type="int" enum="Error" />
			<param index="0" name="name" type="String" />
			<param index="1" name="images" type="Array" />
			<param index="2" name="options" type="SennetImageOptions" default="null" />
			<description>
				Like [method set_input_image], with an [Image] for each row of the batch. Free sizes take those of the first.
			</description>
		</method>
		<method name="set_random_streams">
			<return type="int" enum="Error" />
			<param index="0" name="ids" type="PackedInt64Array" />
			<description>
				Makes each row draw the random numbers of its id, so that an agent keeps its draws when its row changes.
			</description>
		</method>
		<method name="set_seed">
			<return type="int" enum="Error" />
			<param index="0" name="seed" type="int" />
			<description>
				Restarts the generator of the model's random operators. A new worker has the seed [code]0[/code].
			</description>
		</method>
		<method name="start">
			<return type="int" enum="Error" />
			<description>
				Starts a run that [method step] or [method step_work] carries out. If it returns [constant OK], the step that ends the run emits [signal finished].
			</description>
		</method>
		<method name="step">
			<return type="int" enum="Error" />
			<param index="0" name="budget_usec" type="int" />
			<description>
				Continues a started run for about [param budget_usec] microseconds. It always does some work. An error ends the run.
			</description>
		</method>
		<method name="step_work">
			<return type="int" enum="Error" />
			<param index="0" name="units" type="int" />
			<description>
				Like [method step], for about [param units] multiply-adds. A run then takes the same number of steps on every machine, as a lockstep game needs.
			</description>
		</method>
		<method name="truncate_state">
			<return type="int" enum="Error" />
			<param index="0" name="length" type="int" />
			<description>
				Makes a language model forget all but its first [param length] tokens, such as all that came after a prompt.
			</description>
		</method>
		<method name="write_state_row">
			<return type="int" enum="Error" />
			<param index="0" name="row" type="int" />
			<param index="1" name="bytes" type="PackedByteArray" />
			<description>
				Sets one agent's state to what [method read_state_row] gave, on any worker of the same model. For a new row, set the inputs of the larger batch first.
			</description>
		</method>
	</methods>
	<signals>
		<signal name="finished">
			<param index="0" name="error" type="int" enum="Error" />
			<description>
				Emitted once for each run that [method start] or [method run_across_frames] began: with [constant OK] when the outputs are ready, [constant ERR_SKIP] after [method cancel], or another error. A listener may start the next run.
			</description>
		</signal>
	</signals>
</class>
