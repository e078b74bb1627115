module;

#include <boost/core/empty_value.hpp>

export module workspace;

export template <class Scalar> class Buffer {
  Scalar *data_;

 public:
  Buffer() : data_(new Scalar[16]) {}
  ~Buffer() { delete[] data_; }
  Scalar *data() const { return data_; }
};

// Room for the intermediate results of one computation.
export template <class Scalar> struct Workspace : boost::empty_value<Buffer<Scalar>> {
  Scalar &operator[](int index) { return this->get().data()[index]; }
};
