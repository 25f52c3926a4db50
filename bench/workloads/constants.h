/* The numbers of the tuned workloads, for C and ISPC. Their Lua forms and bench/peers/python/constants.py
 * have the same. */
#ifndef R
#define R(literal) ((real)(literal))
#endif

#define SCALE R(2.5)
#define RATE R(0.02)
#define VOLATILITY R(0.3)
#define STEPS 256
#define SOFTENING R(0.01)
#define DIFFUSION R(0.1)
#define SPHERES 8
#define BOUNCES 3
#define LIFT R(0.01)
#define FAR R(1e9)
#define LIGHT R(-0.48), R(0.8), R(-0.36)
#define OCTAVES 4
#define ROUNDS 4
#define SPOT R(100.0)
#define STRIKE R(105.0)
#define BINS 256
