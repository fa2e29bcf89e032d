"""Finding, checking, decoding and framing images."""
