// A printed label is an article's code, a colon, and two hexadecimal check digits.
#pragma once

#include <string>

std::string print_label(const std::string &code);

// The code on a label. It is empty if the check digits are wrong.
std::string read_label(const std::string &label);
