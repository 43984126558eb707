#nullable enable
using System;

namespace Sennet
{
    /// <summary>Later releases may append codes.</summary>
    public enum ErrorCode
    {
        Ok = 0,
        /// <summary>A call or an option that makes no sense, or comes at the wrong time.</summary>
        InvalidArgument = 1,
        /// <summary>A file cannot be read or written.</summary>
        IO = 2,
        /// <summary>The bytes are not a well-formed model.</summary>
        InvalidModel = 3,
        /// <summary>A well-formed model, or an option, that this build cannot serve.</summary>
        Unsupported = 4,
        /// <summary>An input's name, type, shape or values do not suit the model.</summary>
        InvalidInput = 5,
        OutOfMemory = 6,
        /// <summary>A limit in the options was reached.</summary>
        LimitExceeded = 7,
        Cancelled = 8,
    }

    /// <summary>A call that Sennet refused or could not finish. Messages may change between releases.</summary>
    public sealed class SennetException : Exception
    {
        public SennetException(ErrorCode code, string message) : base(message) => Code = code;

        public ErrorCode Code { get; }
    }
}
