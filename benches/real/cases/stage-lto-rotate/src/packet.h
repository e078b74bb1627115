#pragma once

// The first word of a packet: the caller's options under a fixed version and magic number.
int encode_flags(int options);
