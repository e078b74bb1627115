#ifndef SCENE_TRAIL_H_
#define SCENE_TRAIL_H_

#include <list>

#include "glm/vec3.hpp"

namespace scene {

// The latest values of something that moves.
template <class Sample> struct Trail : std::list<Sample> {
  void record(const Sample &sample) {
    this->push_back(sample);
    if (this->size() > 64) this->pop_front();
  }
};

}  // namespace scene

#endif  // SCENE_TRAIL_H_
