#ifndef APP_FRAME_H_
#define APP_FRAME_H_

#include "boost/hana/accessors.hpp"
#include "boost/hana/length.hpp"
#include "scene/emitter.h"
#include "scene/replay.h"
#include "scene/trail.h"

namespace app {

inline int draw_frame() {
  scene::Trail<glm::vec3>();
  return boost::hana::length(boost::hana::accessors<scene::Emitter>());
}

}  // namespace app

#endif  // APP_FRAME_H_
