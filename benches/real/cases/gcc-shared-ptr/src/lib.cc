module;
#include <memory>
export module lib;
export template <class T> int run(T) { return *std::make_shared<int>(1); }
