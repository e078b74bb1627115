import calibration;
import tracker;
import filter;

double track() {
  float bias = sensor_bias();
  double speed = Filter(bias).speed();
  return advance({}, {}) ? speed : 0;
}
