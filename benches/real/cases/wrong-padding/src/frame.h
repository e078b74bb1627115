// Messages travel masked, in frames of whole blocks. Each byte of the filler holds the filler's length.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

using Bytes = std::vector<unsigned char>;

constexpr std::size_t block_size = 16;

Bytes seal(const std::string &message, unsigned key);

// Gives nothing if the frame is damaged.
std::optional<std::string> unseal(Bytes frame, unsigned key);
