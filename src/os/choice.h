/* Lets other layers give a name, a flag or a piece of advice for each kind of system. */
#ifndef LUA_GPU_OS_CHOICE_H
#define LUA_GPU_OS_CHOICE_H

/* Each stands for its arguments on that system, and for nothing on the other. */
#ifdef _WIN32
#define ON_POSIX(...)
#define ON_WINDOWS(...) __VA_ARGS__
#else
#define ON_POSIX(...) __VA_ARGS__
#define ON_WINDOWS(...)
#endif

#define BY_SYSTEM(on_posix, on_windows) ON_POSIX(on_posix) ON_WINDOWS(on_windows)

#endif
