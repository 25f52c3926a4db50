#include "os/system.h"

#ifdef _WIN32

#include "os/machine.h"

#include <windows.h>

/* The mask covers one group of up to 64 processors, and is empty for a process that spans several. */
int machine_cores(void) {
    DWORD_PTR allowed = 0, all = 0;
    int cores = 0;
    (void)GetProcessAffinityMask(GetCurrentProcess(), &allowed, &all);
    for (; allowed != 0; allowed &= allowed - 1)
        cores++;
    if (cores == 0)
        cores = (int)GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
    return cores > 0 ? cores : 1;
}

/* A mask does not tell its group, so it serves only on a machine that has one. */
int machine_allowed_cores(bool *is_allowed, int capacity) {
    DWORD_PTR allowed = 0, all = 0;
    int count = 0;
    if (GetActiveProcessorGroupCount() == 1)
        (void)GetProcessAffinityMask(GetCurrentProcess(), &allowed, &all);
    for (; allowed != 0 && count < capacity; allowed >>= 1)
        is_allowed[count++] = allowed & 1;
    return count;
}

uint64_t machine_memory(void) {
    MEMORYSTATUSEX status = {.dwLength = sizeof status};
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION job = {0};
    (void)GlobalMemoryStatusEx(&status);
    (void)QueryInformationJobObject(NULL, JobObjectExtendedLimitInformation, &job, sizeof job, NULL);
    const DWORD limits = job.BasicLimitInformation.LimitFlags;
    uint64_t bytes = status.ullTotalPhys;
    if ((limits & JOB_OBJECT_LIMIT_JOB_MEMORY) && job.JobMemoryLimit < bytes)
        bytes = job.JobMemoryLimit;
    if ((limits & JOB_OBJECT_LIMIT_PROCESS_MEMORY) && job.ProcessMemoryLimit < bytes)
        bytes = job.ProcessMemoryLimit;
    return bytes;
}

#endif
