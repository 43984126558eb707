#if !SENNET_RUNTIME_ONLY
#nullable enable
using System.Collections.Generic;
using Sennet.Interop;

namespace Sennet
{
    public sealed unsafe partial class Builder
    {
        /// <summary>A tensor that the model will compute or be given.</summary>
        public sealed class Value
        {
            internal Value(Builder owner, int number)
            {
                Owner = owner;
                Number = number;
                Name = Native.Text(Native.sennet_builder_value_name(owner.handle, number));
            }

            /// <summary>As its file or its node has it.</summary>
            public string Name { get; }

            internal Builder Owner { get; }

            internal int Number { get; }
        }

        /// <summary>A file that has been added.</summary>
        public sealed class Part
        {
            private readonly Builder owner;
            private readonly int number;

            internal Part(Builder owner, int number)
            {
                this.owner = owner;
                this.number = number;
                sennet_error error;
                var inputs = new Value[Native.sennet_builder_part_input_count(owner.handle, number)];
                for (int i = 0; i < inputs.Length; ++i)
                {
                    Native.Check(Native.sennet_builder_part_input(owner.handle, number, i, out int id, &error), &error);
                    inputs[i] = new Value(owner, id);
                }
                var outputs = new Value[Native.sennet_builder_part_output_count(owner.handle, number)];
                for (int i = 0; i < outputs.Length; ++i)
                {
                    ErrorCode code = Native.sennet_builder_part_output(owner.handle, number, i, out int id, &error);
                    Native.Check(code, &error);
                    outputs[i] = new Value(owner, id);
                }
                Inputs = inputs;
                Outputs = outputs;
            }

            /// <summary>Without those that have an initializer, which Find has.</summary>
            public IReadOnlyList<Value> Inputs { get; }

            public IReadOnlyList<Value> Outputs { get; }

            /// <summary>An input, an output or an inner value, by its name in the file.</summary>
            public Value Find(string name)
            {
                using var scope = new NativeScope();
                sennet_error error;
                byte* text = scope.Text(name);
                Native.Check(Native.sennet_builder_part_find(owner.handle, number, text, out int id, &error), &error);
                return new Value(owner, id);
            }
        }

        /// <summary>A branch or a loop's body.</summary>
        public sealed class Subgraph
        {
            internal Subgraph(Builder owner, int number)
            {
                Owner = owner;
                Number = number;
            }

            internal Builder Owner { get; }

            internal int Number { get; }
        }
    }
}
#endif
