#ifndef SCENE_EMITTER_H_
#define SCENE_EMITTER_H_

#include "boost/hana/define_struct.hpp"
#include "glm/vec3.hpp"
#include "scene/trail.h"

namespace scene {

struct Emitter {
  explicit Emitter(int rate);
  BOOST_HANA_DEFINE_STRUCT(Emitter, (glm::vec3, origin), (Trail<glm::vec3>, path), (int, rate));
};

}  // namespace scene

#endif  // SCENE_EMITTER_H_
