version: 1
extends: complete.yaml
name: variant
l2:
  size: 3 MB
sm.clock: 1.41GHz
tensor: {f16_f16: null}
