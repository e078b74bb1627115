#include "scene/picking.h"
#include "app/frame.h"
#include "scene/emitter.h"

int run() {
  bool hit = scene::touches(glm::vec3(0.0f), glm::vec3(1.0f));
  scene::Emitter(30);
  return app::draw_frame() + hit;
}
