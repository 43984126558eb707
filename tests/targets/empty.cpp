// For targets whose code is all in object libraries.
