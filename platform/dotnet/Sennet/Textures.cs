#nullable enable
using System;
using System.Numerics;
using System.Runtime.InteropServices;
using Sennet.Interop;

namespace Sennet
{
    /// <summary>Channels are named in memory order. A byte stands for 0 to 1, with no sRGB decoding.</summary>
    public enum PixelFormat
    {
        Rgba8 = 0,
        Bgra8 = 1,
        R8 = 2,
        Rgba32F = 3,
        R32F = 4,
    }

    /// <summary>What happens when the two sizes differ. Sampling is bilinear, without antialiasing.</summary>
    public enum Fit
    {
        Stretch = 0,
        /// <summary>Keeps the aspect ratio, centres the picture and fills the rest with the border.</summary>
        Letterbox = 1,
    }

    /// <summary>How pixels lie in memory.</summary>
    public readonly struct TextureLayout
    {
        /// <param name="format">Of each pixel.</param>
        /// <param name="width">In pixels.</param>
        /// <param name="height">In pixels.</param>
        /// <param name="bottomUp">The first row in memory is the bottom one, as in OpenGL and Unity.</param>
        /// <param name="rowPitch">Bytes from one row to the next, or 0 if there are no gaps.</param>
        public TextureLayout(PixelFormat format, int width, int height, bool bottomUp = false, int rowPitch = 0) =>
            Native = new sennet_texture_layout
            {
                format = format,
                width = width,
                height = height,
                bottom_up = bottomUp ? 1 : 0,
                row_pitch = checked((nuint)rowPitch),
            };

        internal sennet_texture_layout Native { get; }
    }

    /// <summary>How one image lies in a float32 tensor, top row first.</summary>
    public readonly struct ImageLayout
    {
        /// <param name="channels">1 for grey, 3 for RGB or 4 for RGBA.</param>
        /// <param name="width">In pixels.</param>
        /// <param name="height">In pixels.</param>
        /// <param name="channelsLast">HWC instead of CHW.</param>
        /// <param name="bgr">The first channel is blue, as in models trained with OpenCV.</param>
        public ImageLayout(int channels, int width, int height, bool channelsLast = false, bool bgr = false) =>
            Native = new sennet_image_layout
            {
                channels = channels,
                width = width,
                height = height,
                channels_last = channelsLast ? 1 : 0,
                bgr = bgr ? 1 : 0,
            };

        internal sennet_image_layout Native { get; }
    }

    public struct TextureOptions
    {
        public Fit Fit { get; set; }

        /// <summary>Each result is `value * Scale + Bias`, by the tensor's channels. Four zeros mean 1.</summary>
        public Vector4 Scale { get; set; }

        public Vector4 Bias { get; set; }

        /// <summary>An RGBA colour from 0 to 1. On the way to a tensor it is scaled like any pixel.</summary>
        public Vector4 Border { get; set; }

        /// <summary>The shares of red, green and blue in grey. Three zeros mean Rec. 601 luma.</summary>
        public Vector3 GreyWeights { get; set; }

        /// <summary>Changes only the speed.</summary>
        public Isa Isa { get; set; }

        internal readonly unsafe sennet_texture_options ToNative()
        {
            sennet_texture_options native = default;
            native.struct_size = (nuint)sizeof(sennet_texture_options);
            native.fit = Fit;
            native.isa = Isa;
            *(Vector4*)native.scale = Scale;
            *(Vector4*)native.bias = Bias;
            *(Vector4*)native.border = Border;
            *(Vector3*)native.grey_weights = GreyWeights;
            return native;
        }
    }

    [StructLayout(LayoutKind.Sequential)]
    public readonly struct PixelRect
    {
        public int X { get; }

        public int Y { get; }

        public int Width { get; }

        public int Height { get; }
    }

    /// <summary>Between a game's pixels and a network's images, on any thread and without allocating.</summary>
    public static unsafe class Textures
    {
        public static void ToTensor(ReadOnlySpan<byte> pixels, TextureLayout texture, Span<float> tensor,
            ImageLayout image, TextureOptions options = default)
        {
            var (from, to, how) = (texture.Native, image.Native, options.ToNative());
            sennet_error error;
            fixed (byte* bytes = &Native.Start(pixels))
            fixed (float* floats = tensor)
            {
                ErrorCode code = Native.sennet_texture_to_tensor(
                    bytes, (nuint)pixels.Length, &from, floats, (nuint)tensor.Length, &to, &how, &error);
                Native.Check(code, &error);
            }
        }

        /// <summary>Bytes are clamped and rounded to the nearest. Float pixels are not clamped.</summary>
        public static void FromTensor(ReadOnlySpan<float> tensor, ImageLayout image, Span<byte> pixels,
            TextureLayout texture, TextureOptions options = default)
        {
            var (from, to, how) = (image.Native, texture.Native, options.ToNative());
            sennet_error error;
            fixed (float* floats = &Native.Start(tensor))
            fixed (byte* bytes = pixels)
            {
                ErrorCode code = Native.sennet_tensor_to_texture(
                    floats, (nuint)tensor.Length, &from, bytes, (nuint)pixels.Length, &to, &how, &error);
                Native.Check(code, &error);
            }
        }

        /// <summary>Where Fit.Letterbox puts the picture. Maps a detector's boxes back to the texture.</summary>
        public static PixelRect LetterboxRect(int sourceWidth, int sourceHeight, int targetWidth, int targetHeight)
        {
            PixelRect rect;
            Native.sennet_letterbox_rect(sourceWidth, sourceHeight, targetWidth, targetHeight, &rect);
            return rect;
        }
    }
}
