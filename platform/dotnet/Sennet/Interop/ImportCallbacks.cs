#nullable enable
using System;
using System.Runtime.InteropServices;

namespace Sennet.Interop
{
    /// <summary>Leads the importer's callbacks to those of the ImportOptions.</summary>
    internal sealed unsafe class ImportCallbacks
    {
        private static readonly Callback<MessageFunction> MessageCallback = new(OnMessage);
        private static readonly Callback<ProgressFunction> ProgressCallback = new(OnProgress);
        private static readonly Callback<ReadFunction> ReadCallback = new(OnRead);
        private static readonly Callback<ReportFunction> ReportCallback = new(OnReport);

        private readonly ImportOptions options;
        private readonly NativeScope scope;

        private ImportCallbacks(ImportOptions options, NativeScope scope)
        {
            this.options = options;
            this.scope = scope;
        }

        [UnmanagedFunctionPointer(CallingConvention.Cdecl)]
        private delegate void MessageFunction(void* user, Severity severity, byte* text);

        [UnmanagedFunctionPointer(CallingConvention.Cdecl)]
        private delegate int ProgressFunction(void* user, float fraction);

        [UnmanagedFunctionPointer(CallingConvention.Cdecl)]
        private delegate int ReadFunction(void* user, byte* location, void** contents, nuint* size);

        [UnmanagedFunctionPointer(CallingConvention.Cdecl)]
        private delegate void ReportFunction(void* user, sennet_quantize_report* report);

        public static void AddTo(ref sennet_import_options native, ImportOptions options, NativeScope scope)
        {
            native.observer.user = native.external_data.user = native.quantize_user =
                scope.User(new ImportCallbacks(options, scope));
            native.observer.progress = ProgressCallback.Address; // Always, since it is the only way to cancel.
            if (options.OnMessage != null) native.observer.message = MessageCallback.Address;
            if (options.ReadWeights != null) native.external_data.read = ReadCallback.Address;
            if (options.OnQuantized != null) native.quantize_report = ReportCallback.Address;
        }

        /// <summary>For a builder, which has only this callback.</summary>
        public static sennet_external_data ToNative(Func<string, ReadOnlyMemory<byte>>? read, NativeScope scope)
        {
            if (read == null) return default;
            var callbacks = new ImportCallbacks(new ImportOptions { ReadWeights = read }, scope);
            return new sennet_external_data { read = ReadCallback.Address, user = scope.User(callbacks) };
        }

        [MonoPInvokeCallback(typeof(MessageFunction))]
        private static void OnMessage(void* user, Severity severity, byte* text)
        {
            string message = Native.Text(text);
            Guarded(user, self => self.options.OnMessage!(severity, message));
        }

        [MonoPInvokeCallback(typeof(ProgressFunction))]
        private static int OnProgress(void* user, float fraction) => Guarded(user, self =>
        {
            self.options.OnProgress?.Invoke(fraction);
            self.options.Cancellation.ThrowIfCancellationRequested();
        });

        [MonoPInvokeCallback(typeof(ReadFunction))]
        private static int OnRead(void* user, byte* location, void** contents, nuint* size) => Guarded(user, self =>
        {
            ReadOnlyMemory<byte> file = self.options.ReadWeights!(Native.Text(location));
            *contents = self.scope.Pin(file);
            *size = (nuint)file.Length;
        });

        [MonoPInvokeCallback(typeof(ReportFunction))]
        private static void OnReport(void* user, sennet_quantize_report* report) =>
            Guarded(user, self => self.options.OnQuantized!(CopyOf(report)));

        /// <summary>Returns 1, or 0 if this callback or an earlier one has thrown.</summary>
        private static int Guarded(void* user, Action<ImportCallbacks> body)
        {
            try
            {
                if (!Callback.HasFailed) body(Callback.Target<ImportCallbacks>(user));
            }
            catch (Exception exception)
            {
                Callback.Postpone(exception);
            }
            return Callback.HasFailed ? 0 : 1;
        }

        private static QuantizeReport CopyOf(sennet_quantize_report* report)
        {
            var outputs = new (string, double, double)[report->output_count];
            for (int i = 0; i < outputs.Length; ++i)
            {
                sennet_quantize_output output = report->outputs[i];
                outputs[i] = (Native.Text(output.name), output.largest, output.rms);
            }
            var layers = new (string, double, bool)[report->layer_count];
            for (int i = 0; i < layers.Length; ++i)
            {
                sennet_quantize_layer layer = report->layers[i];
                layers[i] = (Native.Text(layer.name), layer.loss, layer.is_quantized != 0);
            }
            return new QuantizeReport(outputs, layers);
        }
    }
}
