"""The numbers of the tuned workloads. Their Lua forms and bench/workloads/constants.h have the same."""

SCALE = 2.5
RATE, VOLATILITY = 0.02, 0.3
STEPS = 256
SOFTENING = 0.01
DIFFUSION = 0.1
BOUNCES, LIFT, FAR = 3, 0.01, 1e9
LIGHT = (-0.48, 0.8, -0.36)
OCTAVES = 4
ROUNDS = 4
SPOT, STRIKE = 100.0, 105.0
BINS = 256
